"""The `ros_topic` adapter: decides which topic feeds which sensor."""

from collections.abc import Container, Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any

from fusion_core import DataContainer
from fusion_core.errors import choices
from fusion_core.inputs.adapter import AdapterSetup, Converter, Feed, TopicReader
from fusion_core.profile.fields import Settings
from fusion_core.profile.model import Sensor
from fusion_core.profile.profile import Profile
from fusion_core.wire.topics import KEYS_PREFIX, NAMESPACE
from rtmaps_bridge.topics.live import absolute, listen
from rtmaps_bridge.topics.mapped import MappedReader, SensorSettings, Topic
from rtmaps_bridge.topics.output import OutputSettings, TopicOutput
from rtmaps_bridge.topics.reader import Reader
from rtmaps_bridge.topics.standard_types import AUTOMATIC_ROLES, READERS, STAND_INS

# For these a wrong choice of topic gives a wrong route, so a replay refuses to go without one.
_MOTION_ROLES = ("wheels", "imu", "gnss")


class TopicSettings(Settings):
    topic: Topic | None = None


class TopicAdapter(TopicReader):
    """Without a `topic`, it also feeds each role that the profile gives no other source."""

    def __init__(self, setup: AdapterSetup) -> None:
        super().__init__(setup)
        own_topic = setup.settings(TopicSettings).topic
        # Each sensor of a standard type, and its topic if the profile names one.
        self._sensors: list[tuple[Sensor, str | None]] = []
        self._mapped: list[tuple[str, str, MappedReader]] = []
        for sensor, settings in setup.sensors(SensorSettings):
            try:
                self._add(sensor, settings, settings.topic or own_topic)
            except ValueError as error:
                raise setup.error(("sensors", sensor.name), error) from None
        roles = AUTOMATIC_ROLES if own_topic is None else ()
        self._sensors += [(sensor, None) for role in roles for sensor in setup.unclaimed(role)]
        declared = setup.profile.sensors
        self._renamed_roles = [r for r in roles if setup.profile.with_role(r) and r not in declared]
        self._chosen: dict[str, str] = {}
        self._readers: dict[tuple[str, str, str], Reader] = {}
        self._listener: Any = None
        self._add_outputs(setup)

    def _add(self, sensor: Sensor, settings: SensorSettings, topic: str | None) -> None:
        if topic and absolute(topic).startswith(KEYS_PREFIX):
            raise ValueError(f"{topic} is made of a sensor that plugins can read as it is")
        if settings.keys:
            if topic is None:
                raise ValueError("with 'keys', it needs a 'topic'")
            self._mapped.append((sensor.name, topic, MappedReader(sensor, settings, self.findings)))
        elif sensor.role in READERS and not (settings.when or settings.stamp):
            self._sensors.append((sensor, topic))
        else:
            raise ValueError(
                "needs 'keys', each with a field's path. Without them, and without 'when' and "
                f"'stamp', a standard type can feed the roles {', '.join(READERS)}"
            )

    def _add_outputs(self, setup: AdapterSetup) -> None:
        profile, at = setup.profile, ("", "")
        by_topic: dict[str, TopicOutput] = {}
        try:
            for name, actuator in setup.actuators().items():
                at, settings = ("actuators", name), setup.actuator(name, OutputSettings)
                self._refuse_rivals(profile, absolute(settings.topic))
                output = by_topic.setdefault(absolute(settings.topic), TopicOutput(name, settings))
                output.add(name, settings, actuator.keys)
                self.actuator_outputs[name] = output
            for name, settings in setup.results(OutputSettings):
                at, output = ("results", name), TopicOutput(name, settings)
                output.add(name, settings, None)
                self.result_outputs[name] = output
        except ValueError as error:
            raise setup.error(at, error) from None
        self._own_topics = set(
            map(_topic_of, (*profile.actuators.values(), *profile.results.values()))
        )

    def _refuse_rivals(self, profile: Profile, topic: str) -> None:
        """Whatever else is published on an actuator's topic would pass for a command."""
        elsewhere = {n: each for n, each in profile.actuators.items() if each.adapter != self.name}
        for name, other in (*elsewhere.items(), *profile.results.items()):
            if _topic_of(other) == topic:
                raise ValueError(
                    f"'{name}' is published on {topic} too, and each would cancel the other. Only "
                    "actuators that go 'to' one adapter can share a topic"
                )

    def converters(self, topics: Mapping[str, str]) -> Mapping[str, Converter]:
        types = {absolute(topic): type_name for topic, type_name in topics.items()}
        readers: dict[str, list[Reader | MappedReader]] = {}
        for name, topic, mapped in self._mapped:
            if topic in types:
                readers.setdefault(topic, []).append(mapped)
            elif get_close_matches(topic, types, cutoff=0.8):
                self.findings.note(f"No topic {topic} for '{name}'. {choices(topic, types)}")
        # What the profile maps by hand, or publishes itself, is no candidate for a role.
        taken = readers.keys() | self._own_topics
        free = {topic: type_name for topic, type_name in types.items() if topic not in taken}
        for sensor, named in self._sensors:
            found = self._named(sensor, named, types) if named else self._choose(sensor, free)
            if found is not None:
                readers.setdefault(found, []).append(self._reader(sensor, found, types[found]))
        self._note_left_over(free, readers.keys())
        return {
            topic: partial(_convert, readers[absolute(topic)])
            for topic in topics
            if absolute(topic) in readers
        }

    def start(self, feed: Feed) -> None:
        self._listener = listen(self, feed)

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


def _topic_of(entry: Settings) -> str:
    return absolute(str((entry.model_extra or {}).get("topic", "")))


def _is_measured(topic: str) -> bool:
    """Not a command such as /cmd_vel, which has a speed's type, nor our own output."""
    words = topic.replace("_", "/").split("/")
    return not topic.startswith(f"{NAMESPACE}/") and not {"cmd", "command"} & set(words)


def _convert(readers: list[Reader | MappedReader], message: Any) -> Iterator[DataContainer]:
    for reader in readers:
        if (report := reader.report(message)) is not None:
            yield report
