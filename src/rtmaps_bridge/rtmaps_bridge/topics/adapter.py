"""The `ros_topic` adapter: decides which topic feeds which sensor."""

from collections.abc import Container, Iterator, Mapping
from functools import partial
from importlib.util import find_spec
from typing import Annotated, Any

from pydantic import AfterValidator

from fusion_core import DataContainer
from fusion_core.errors import choices
from fusion_core.inputs.adapter import AdapterSetup, Converter, Feed, TopicReader, UnavailableError
from fusion_core.profile.fields import Settings
from fusion_core.profile.model import Sensor
from rtmaps_bridge.topics.reader import Reader
from rtmaps_bridge.topics.standard_types import AUTOMATIC_ROLES, READERS, STAND_INS

# For these a wrong choice of topic gives a wrong route, so a replay refuses to go without one.
_MOTION_ROLES = ("wheels", "imu", "gnss")


def _absolute(topic: str) -> str:
    # ROS 1 bags, and people, leave out the first slash.
    return "/" + topic.lstrip("/")


class TopicSettings(Settings):
    topic: Annotated[str, AfterValidator(_absolute)] | None = None


class TopicAdapter(TopicReader):
    """Without a `topic`, it also feeds each role that the profile gives no other source."""

    def __init__(self, setup: AdapterSetup) -> None:
        super().__init__(setup)
        profile = setup.profile
        own_topic = setup.settings(TopicSettings).topic
        # Each sensor, and its topic if the profile names one.
        self._sensors = [(s, keys.topic or own_topic) for s, keys in setup.sensors(TopicSettings)]
        for sensor, _ in self._sensors:
            if sensor.role not in READERS:
                raise profile.document.error(
                    ("sensors", sensor.name),
                    f"a standard ROS type can feed the roles {', '.join(READERS)}; give one",
                )
        self._renamed_roles = []
        if own_topic is None:
            for role in AUTOMATIC_ROLES:
                declared = profile.with_role(role)
                if declared and role not in profile.sensors:
                    self._renamed_roles.append(role)
                elif role not in profile.sensors:
                    declared = [Sensor.model_validate({"name": role})]
                self._sensors += [(sensor, None) for sensor in declared if sensor.adapter is None]
        self._chosen: dict[str, str] = {}
        self._readers: dict[tuple[str, str, str], Reader] = {}
        self._listener: Any = None

    def converters(self, topics: Mapping[str, str]) -> Mapping[str, Converter]:
        types = {_absolute(topic): type_name for topic, type_name in topics.items()}
        readers: dict[str, list[Reader]] = {}
        for sensor, named in self._sensors:
            topic = self._named(sensor, named, types) if named else self._choose(sensor, types)
            if topic is not None:
                readers.setdefault(topic, []).append(self._reader(sensor, topic, types[topic]))
        self._note_left_over(types, readers.keys())
        return {
            topic: partial(_convert, readers[_absolute(topic)])
            for topic in topics
            if _absolute(topic) in readers
        }

    def start(self, feed: Feed) -> None:
        if not find_spec("rclpy"):
            raise UnavailableError("it needs ROS 2, and none is sourced")
        from rtmaps_bridge.ros.topic_listener import TopicListener

        self._listener = TopicListener(self, feed)

    def stop(self) -> None:
        self._listener.stop()

    def _note_left_over(self, types: Mapping[str, str], read: Container[str]) -> None:
        for role in self._renamed_roles:
            for topic, type_name in types.items():
                fits = type_name in READERS[role] and (role, type_name) not in STAND_INS
                if fits and topic not in read and _is_measured(topic):
                    self.findings.note(
                        f"{topic} is not read, as the profile gives the role '{role}' to other "
                        f"sensors. To read it too, add 'sensors: {{{role}: {{}}}}'."
                    )

    def _reader(self, sensor: Sensor, topic: str, type_name: str) -> Reader:
        key = (sensor.name, topic, type_name)
        if key not in self._readers:
            self._readers[key] = READERS[str(sensor.role)][type_name](sensor, self.findings)
        return self._readers[key]

    def _named(self, sensor: Sensor, topic: str, types: Mapping[str, str]) -> str | None:
        readable = READERS[str(sensor.role)]
        if types.get(topic) in readable:
            return topic
        if topic in types:
            self.findings.doubt(
                f"The sensor '{sensor.name}' cannot be read from {topic}, which is a "
                f"{types[topic]}. Its role takes: {', '.join(readable)}."
            )
        elif others := [other for other, type_name in types.items() if type_name in readable]:
            self.findings.note(f"No topic {topic} for '{sensor.name}'. {choices(topic, others)}")
        return None

    def _choose(self, sensor: Sensor, types: Mapping[str, str]) -> str | None:
        peers = [(other, named) for other, named in self._sensors if other.role == sensor.role]
        taken = {named for _, named in peers}
        fitting = [
            topic
            for topic, type_name in sorted(types.items())
            if type_name in READERS[str(sensor.role)] and topic not in taken and _is_measured(topic)
        ]
        best = [
            topic for topic in fitting if (sensor.role, types[topic]) not in STAND_INS
        ] or fitting
        if not best:
            return None
        if len(best) == 1 and sum(named is None for _, named in peers) == 1:
            self._chosen[sensor.name] = best[0]
            return best[0]
        problem = (
            f"It is unclear which topic is '{sensor.name}': {', '.join(best)}. Name it in a "
            f"profile: 'sensors: {{{sensor.name}: {{from: {self.name}, topic: {best[0]}}}}}'."
        )
        # A topic that appears in a running truck does not take a working sensor away.
        if (chosen := self._chosen.get(sensor.name)) in best:
            self.findings.note(f"{problem} Until then it stays {chosen}.")
            return chosen
        (self.findings.doubt if sensor.role in _MOTION_ROLES else self.findings.note)(problem)
        return None


def _is_measured(topic: str) -> bool:
    """Not a command such as /cmd_vel, which has a speed's type, nor our own output."""
    words = topic.replace("_", "/").split("/")
    return not topic.startswith("/fusion/") and not {"cmd", "command"} & set(words)


def _convert(readers: list[Reader], message: Any) -> Iterator[DataContainer]:
    for reader in readers:
        if report := reader.report(message):
            yield report
