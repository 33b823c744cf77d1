"""Subscribes to the topics that an adapter wants, as they appear and whatever their QoS."""

import logging
import math
import threading
import time
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from fusion_core.adapters import KEYS_PREFIX, NAMESPACE, Converter, Feed, TopicReader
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
    name: str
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
                    if KEYS_PREFIX not in topic and node.count_publishers(topic)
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
        self._published: dict[str, str] = {}
        # For each topic as the adapter knows it: the name to subscribe to, and the type.
        self._topics: dict[str, tuple[str, str]] = {}
        self._named = adapter.enter(self._side.namespace, self._side.names.is_remapped)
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
        published = _GRAPH.published(self._node)
        if published != self._published:
            self._published, resolve = published, self._side.resolve
            names = self._side.names.to_read(published, self._named)
            self._topics = {
                topic: (name, published[resolve(name)])
                for topic, name in names.items()
                if not self._is_own_output(name)
            }
            converters = self._adapter.converters({t: each[1] for t, each in self._topics.items()})
            self._adapter.findings.tell_doubts()
            # What a publisher sent before it left is still wanted.
            self._batch_reader.spin_once(0.0)
            self._converters = converters
        for topic in self._subscribed.keys() - self._converters.keys():
            self._batch_reader.unsubscribe(self._subscribed.pop(topic).subscription)
        for topic in self._converters:
            self._subscribe(topic, *self._topics[topic])

    def _is_own_output(self, name: str) -> bool:
        """The viewer may have remaps that this node does not know of."""
        publishers = self._node.get_publishers_info_by_topic(name)
        return not name.endswith("/tf") and any(
            each.node_name == "viewer" and each.node_namespace.endswith(NAMESPACE)
            for each in publishers
        )

    def _subscribe(self, topic: str, name: str, type_name: str) -> None:
        # Best effort hears anybody, but drops more; so reliable where every publisher offers it.
        is_reliable = all(
            each.qos_profile.reliability == ReliabilityPolicy.RELIABLE
            for each in self._node.get_publishers_info_by_topic(name)
        )
        if old := self._subscribed.get(topic):
            if (old.name, old.type_name) == (name, type_name) and (
                is_reliable or not old.is_reliable
            ):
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
            cls, name, qos, partial(self._take, topic), raw=False
        )
        self._subscribed[topic] = _Subscribed(subscription, name, type_name, is_reliable)
        log.info("Reading %s (%s).", subscription.topic_name, type_name)

    def _take(self, topic: str, messages: list[Any]) -> None:
        for message in messages:
            with self._adapter.findings.surviving(f"messages on {topic} that make no report"):
                for report in self._converters[topic](message):
                    self._feed(report)
        self._adapter.findings.tell_doubts()
