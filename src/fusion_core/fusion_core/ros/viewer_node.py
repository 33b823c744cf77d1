"""The viewer node: standard messages for rviz and rqt, made only while somebody listens."""

import logging
from contextlib import closing
from importlib import import_module
from typing import Any

from fusion_msgs.msg import KeyValue
from fusion_msgs.srv import GetLatest, ListSensors

from fusion_core.analysis.views.standard_messages import (
    KEY_TYPE,
    MAX_KEY_TOPICS,
    TYPES,
    StandardMessages,
    key_topic,
)
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.ros import qos
from fusion_core.ros.engine_node import EngineNode
from fusion_core.ros.process import Process, run_node

log = logging.getLogger("fusion")

_NUMBERS = (KeyValue.FLOAT, KeyValue.INT, KeyValue.BOOL)
_ASK_EVERY_S = 3.0


class Viewer:
    """Advertises the standard topics, and fills those that somebody listens to."""

    def __init__(self, node: EngineNode) -> None:
        self._process, self._subscriptions = node.process, node.subscriptions
        process, profile = node.process, node.engine.profile
        node.engine.add_consumer(self._show, topics.SHOWN)
        # Replaced, never changed, so that another thread can go through it.
        self._publishers: dict[str, Any] = {}
        self._wanted: set[str] = set()
        self._standard = StandardMessages(profile, lambda topic: topic in self._wanted)
        for topic, message_type in TYPES.items():
            self._advertise(topic, message_type)
        # What truck.perspective plots must be there when rqt opens. rqt_window awaits the last.
        decided = [(topics.ACTUATOR_PREFIX + name, "value") for name in profile.actuators]
        for sensor, key in (*decided, (profile.main_sensor("wheels"), "speed"), ("lead", "gap")):
            self._advertise(key_topic(sensor, key), KEY_TYPE)
        process.start_thread("keys", self._find_keys)

    def look(self) -> None:
        """Finds out who listens. While nobody does, it does not even take the reports."""
        self._wanted = {t for t, each in self._publishers.items() if each.get_subscription_count()}
        for topic in topics.SHOWN:
            if self._wanted and topic not in self._subscriptions:
                self._subscriptions.take(topic, qos.VIEWED, can_wait=True)
            elif not self._wanted and topic in self._subscriptions:
                self._subscriptions.drop(topic)

    def _show(self, topic: str, report: DataContainer) -> None:
        for shown_on, _, data in self._standard.messages(report):
            self._publishers[shown_on].publish(data)

    def _find_keys(self) -> None:
        """rqt_plot subscribes only to a topic that is there, so each number gets one beforehand."""
        process, seen = self._process, set[tuple[str, str]]()
        listing = process.node.create_client(ListSensors, topics.LIST_SENSORS)
        latest = process.node.create_client(GetLatest, topics.GET_LATEST)
        while not process.stop.wait(_ASK_EVERY_S) and len(seen) < MAX_KEY_TOPICS:
            listed = process.call(listing, ListSensors.Request())
            for info in listed.sensors if listed else ():
                if all((info.sensor, key) in seen for key in info.keys):
                    continue
                answer = process.call(latest, GetLatest.Request(sensor=info.sensor))
                for value in answer.reports[0].values if answer and answer.reports else ():
                    seen.add((info.sensor, value.key))
                    if value.type in _NUMBERS and len(seen) <= MAX_KEY_TOPICS:
                        self._advertise(key_topic(info.sensor, value.key), KEY_TYPE)

    def _advertise(self, topic: str, message_type: str) -> None:
        package, _, name = message_type.split("/")
        try:
            cls = getattr(import_module(f"{package}.msg"), name)
        except ImportError:
            log.warning("%s is not installed, so there is no %s.", package, topic)
            return
        if topic not in self._publishers:
            publisher = self._process.node.create_publisher(cls, topic, qos.VIEWS)
            self._publishers = {**self._publishers, topic: publisher}


def serve(process: Process) -> None:
    with closing(EngineNode(process, stores=False)) as node:
        viewer = Viewer(node)
        node.say_ready()
        node.serve(viewer.look)


def main() -> None:
    run_node("viewer", serve)
