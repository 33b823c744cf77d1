"""Subscribes to the topics that an adapter wants, as they appear and whatever their QoS."""

import logging
import math
import threading
import time
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from fusion_core.adapters import KEYS_PREFIX, Converter, Feed, TopicReader
from fusion_core.nodes import BatchReader
from rtmaps_bridge.ros.side_node import SideNode, message_class
from rtmaps_bridge.topics.live import is_latched

log = logging.getLogger("fusion")

# rclpy cannot wait for a change of the graph, so it is read this often.
_LOOK_EVERY_S = 0.1
_DEPTH = 1000


class _Subscribed(NamedTuple):
    """A topic that an adapter wants, with its subscription."""

    subscription: Any
    type_name: str
    is_reliable: bool


class _Graph:
    """One look at it serves all listeners of a process."""

    def __init__(self) -> None:
        self._look: tuple[float, dict[str, str]] = -math.inf, {}

    def published(self, node: Any) -> dict[str, str]:
        """Our own subscription keeps a topic in the graph, so only those with a publisher count."""
        now = time.monotonic()
        if now >= self._look[0] + _LOOK_EVERY_S:
            self._look = (
                now,
                {
                    topic: types[0]
                    for topic, types in node.get_topic_names_and_types()
                    if not topic.startswith(KEYS_PREFIX) and node.count_publishers(topic)
                },
            )
        return self._look[1]

    def next_look_at(self) -> float:
        return self._look[0] + _LOOK_EVERY_S


_GRAPH = _Graph()


class TopicListener:
    """Subscribes to the topics that an adapter wants as they appear, and converts messages."""

    def __init__(self, adapter: TopicReader, feed: Feed) -> None:
        self._adapter = adapter
        self._feed = feed
        self._side = SideNode(f"listener_{adapter.name}")
        self._node = self._side.node
        self._batch_reader = BatchReader(self._node)
        self._topics: dict[str, str] = {}
        self._converters: Mapping[str, Converter] = {}
        self._subscribed: dict[str, _Subscribed] = {}
        self._stopping = False
        self._thread = threading.Thread(target=self._listen, name=adapter.name, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._batch_reader.wake()
        self._thread.join()
        self._batch_reader.close()
        self._side.close()

    def _listen(self) -> None:
        while not self._stopping:
            with self._adapter.findings.surviving("a topic that cannot be subscribed"):
                self._look()
            look_at = max(_GRAPH.next_look_at(), time.monotonic() + _LOOK_EVERY_S / 2)
            while not self._stopping and (left_s := look_at - time.monotonic()) > 0:
                self._batch_reader.spin_once(left_s)

    def _look(self) -> None:
        topics = _GRAPH.published(self._node)
        if topics != self._topics:
            self._topics = topics
            converters = self._adapter.converters(topics)
            self._adapter.findings.tell_doubts()
            # What a publisher sent before it left is still wanted.
            self._batch_reader.spin_once(0.0)
            self._converters = converters
        for topic in self._subscribed.keys() - self._converters.keys():
            self._batch_reader.unsubscribe(self._subscribed.pop(topic).subscription)
        for topic in self._converters:
            self._subscribe(topic, topics[topic])

    def _subscribe(self, topic: str, type_name: str) -> None:
        # Best effort hears anybody, but drops more; so reliable where every publisher offers it.
        is_reliable = all(
            each.qos_profile.reliability == ReliabilityPolicy.RELIABLE
            for each in self._node.get_publishers_info_by_topic(topic)
        )
        if old := self._subscribed.get(topic):
            if old.type_name == type_name and (is_reliable or not old.is_reliable):
                return
            self._batch_reader.unsubscribe(self._subscribed.pop(topic).subscription)
        try:
            cls = message_class(type_name)
        except ValueError as error:
            self._adapter.findings.note(f"{topic} is not read: {error}.")
            return
        reliability = ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=_DEPTH, reliability=reliability)
        if is_latched(topic) and is_reliable:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        subscription = self._batch_reader.subscribe(
            cls, topic, qos, partial(self._take, topic), raw=False
        )
        self._subscribed[topic] = _Subscribed(subscription, type_name, is_reliable)
        log.info("Reading %s (%s).", topic, type_name)

    def _take(self, topic: str, messages: list[Any]) -> None:
        for message in messages:
            with self._adapter.findings.surviving(f"messages on {topic} that make no report"):
                for report in self._converters[topic](message):
                    self._feed(report)
        self._adapter.findings.tell_doubts()
