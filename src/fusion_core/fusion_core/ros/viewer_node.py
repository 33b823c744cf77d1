"""The viewer node: standard messages for rviz and rqt, made only while somebody listens."""

import logging
from contextlib import closing
from importlib import import_module
from typing import Any

from fusion_msgs.msg import KeyValue
from fusion_msgs.srv import GetLatest, GetRange, ListSensors
from rclpy.serialization import deserialize_message, serialize_message

from fusion_core.analysis.views.standard_messages import (
    GRID,
    KEY_TYPE,
    MAX_KEY_TOPICS,
    TF,
    TYPES,
    StandardMessages,
    key_topic,
)
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.ros import qos
from fusion_core.ros.engine_node import EngineNode
from fusion_core.ros.names import relative, truck_namespace
from fusion_core.ros.process import Process, run_node
from fusion_core.wire.codec import Codec

log = logging.getLogger("fusion")

_NUMBERS = (KeyValue.FLOAT, KeyValue.INT, KeyValue.BOOL)
_ASK_EVERY_S = 3.0
# Discovery is given this many seconds to bring the transforms of other nodes.
_LOOKS_BEFORE_TF = 2
_BEFORE_GRID_NS = 400_000_000


class Viewer:
    """Advertises the standard topics, and fills those that somebody listens to."""

    def __init__(self, node: EngineNode) -> None:
        self._process, self._subscriptions = node.process, node.subscriptions
        process, profile = node.process, node.engine.profile
        node.engine.add_consumer(self._show, topics.SHOWN)
        # Replaced, never changed, so that another thread can go through it.
        self._publishers: dict[str, Any] = {}
        self._wanted: set[str] = set()
        # With a tf topic to itself, as Nav2 has it, a truck's frames need no prefix.
        prefix = truck_namespace(process.node) if process.resolve(TF) == TF else ""
        self._standard = StandardMessages(profile, lambda topic: topic in self._wanted, prefix)
        for topic, message_type in TYPES.items():
            self._advertise(topic, message_type)
        # What truck.perspective plots must be there when rqt opens. rqt_window awaits the last.
        decided = [(topics.ACTUATOR_PREFIX + name, "value") for name in profile.actuators]
        for sensor, key in (*decided, (profile.main_sensor("wheels"), "speed"), ("lead", "gap")):
            self._advertise(key_topic(sensor, key), KEY_TYPE)
        self._looks, self._wheels = 0, profile.main_sensor("wheels")
        self._range = process.node.create_client(GetRange, relative(topics.GET_RANGE))
        self._latest = process.node.create_client(GetLatest, relative(topics.GET_LATEST))
        if TF in self._publishers:
            self._watch_tf()
        process.start_thread("keys", self._find_keys)

    def look(self) -> None:
        """Finds out who listens. While nobody does, it does not even take the reports."""
        # It listens to tf itself, and at first only listens.
        self._looks, before = self._looks + 1, self._wanted
        self._wanted = {
            topic
            for topic, each in self._publishers.items()
            if each.get_subscription_count() > (topic == TF)
        } - ({TF} if self._looks < _LOOKS_BEFORE_TF else set())
        if GRID in self._wanted - before:
            self._show_last_grid()
        for topic in topics.SHOWN:
            if self._wanted and topic not in self._subscriptions:
                self._subscriptions.take(topic, qos.VIEWED, can_wait=True)
            elif not self._wanted and topic in self._subscriptions:
                self._subscriptions.drop(topic)

    def _watch_tf(self) -> None:
        tf_message = self._publishers[TF].msg_type

        def take(batch: list[bytes]) -> None:
            for data in batch:
                if topics.OWN_TF_MARK.encode() not in data:
                    for each in deserialize_message(data, tf_message).transforms:
                        self._standard.frames.note_given(each.child_frame_id)

        for topic, quality in ((TF, qos.TF_IN), (f"{TF}_static", qos.STATIC_TF_IN)):
            self._subscriptions.reader.subscribe(tf_message, topic, quality, take, can_wait=True)

    def _show_last_grid(self) -> None:
        """A latched topic owes its first listener the past, of which nothing was made."""
        grids = self._ask(self._latest, GetLatest.Request(sensor="occupancy"))
        for grid in grids:
            start_ns, end_ns = grid.stamp_ns - _BEFORE_GRID_NS, grid.stamp_ns + 1
            for sensor in (self._wheels, "dead_reckoning"):
                request = GetRange.Request(sensor=sensor, start_ns=start_ns, end_ns=end_ns)
                for each in self._ask(self._range, request)[-1:]:
                    self._standard.remember(each)
            self._show(topics.RESULTS, grid)

    def _ask(self, client: Any, request: Any) -> list[DataContainer]:
        answer = self._process.call(client, request)
        return (
            [Codec().decode(serialize_message(each)) for each in answer.reports] if answer else []
        )

    def _show(self, topic: str, report: DataContainer) -> None:
        for shown_on, _, data in self._standard.messages(report):
            self._publishers[shown_on].publish(data)

    def _find_keys(self) -> None:
        """rqt_plot subscribes only to a topic that is there, so each number gets one beforehand."""
        process, seen = self._process, set[tuple[str, str]]()
        listing = process.node.create_client(ListSensors, relative(topics.LIST_SENSORS))
        while not process.stop.wait(_ASK_EVERY_S) and len(seen) < MAX_KEY_TOPICS:
            listed = process.call(listing, ListSensors.Request())
            for info in listed.sensors if listed else ():
                if all((info.sensor, key) in seen for key in info.keys):
                    continue
                answer = process.call(self._latest, GetLatest.Request(sensor=info.sensor))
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
            quality = qos.LATCHED if topic == GRID else qos.VIEWS
            publisher = self._process.node.create_publisher(cls, relative(topic), quality)
            self._publishers = {**self._publishers, topic: publisher}


def serve(process: Process) -> None:
    with closing(EngineNode(process, stores=False)) as node:
        viewer = Viewer(node)
        node.say_ready()
        node.serve(viewer.look)


def main() -> None:
    run_node("viewer", serve)
