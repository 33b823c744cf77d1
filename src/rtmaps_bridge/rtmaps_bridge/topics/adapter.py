"""The `ros_topic` adapter: decides which topic feeds which sensor."""

import math
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any

from fusion_core import DataContainer
from fusion_core.adapters import (
    KEYS_PREFIX,
    NAMESPACE,
    OBJECT_ROLES,
    SENSOR_LIKE_VIEWS,
    AdapterSetup,
    Converter,
    Feed,
    Profile,
    Sensor,
    Settings,
    TopicReader,
    choices,
)
from rtmaps_bridge.topics.frame_resolver import FrameResolver, SensorReader
from rtmaps_bridge.topics.live import absolute, is_latched, listen
from rtmaps_bridge.topics.mapped import MappedReader, SensorSettings, Topic
from rtmaps_bridge.topics.output import OutputSettings, TopicOutput
from rtmaps_bridge.topics.standard_types import AUTOMATIC, DECLARED, READERS
from rtmaps_bridge.topics.transforms import TransformBuffer

# For these a wrong choice of topic gives a wrong route, so a replay refuses to go without one.
_MOTION_ROLES = ("wheels", "imu", "gnss")
# These roles have axes or a place, which tf may give.
_TF_ROLES = (*_MOTION_ROLES, "laser", *OBJECT_ROLES)
_TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")

# How long a sensor's messages wait for tf or count towards a doubt, and how long tf is kept; both
# with some to spare.
_SENSOR_MEMORY_S, _TF_MEMORY_S = 10.0, 25.0


class TopicSettings(Settings):
    """The default topic for the adapter's sensors."""

    topic: Topic | None = None


class TopicAdapter(TopicReader):
    """Reads sensors from ROS topics, and publishes commands and results on them.

    Without a `topic`, it also feeds each role that the profile gives no other source.
    """

    def __init__(self, setup: AdapterSetup) -> None:
        super().__init__(setup)
        own_topic = setup.settings(TopicSettings).topic
        # Each sensor of a standard type, and its topic if the profile names one.
        self._sensors: list[tuple[Sensor, str | None]] = []
        self._mapped: list[tuple[str, MappedReader]] = []
        for sensor, settings in setup.sensors(SensorSettings):
            try:
                self._add(sensor, settings, settings.topic or own_topic)
            except ValueError as error:
                raise setup.error(("sensors", sensor.name), error) from None
        roles = tuple(AUTOMATIC) if own_topic is None else ()
        self._sensors += [(sensor, None) for role in roles for sensor in setup.unclaimed(role)]
        declared = setup.profile.sensors
        self._renamed_roles = [r for r in roles if setup.profile.with_role(r) and r not in declared]
        self._chosen: dict[str, str] = {}
        self._resolvers: dict[tuple[str, str, str], FrameResolver] = {}
        self._transforms = TransformBuffer()
        self._listener: Any = None
        self._add_outputs(setup)

    def _add(self, sensor: Sensor, settings: SensorSettings, topic: str | None) -> None:
        if topic and absolute(topic).startswith(KEYS_PREFIX):
            raise ValueError(f"{topic} is made of a sensor that plugins can read as it is")
        if settings.keys:
            if topic is None:
                raise ValueError("with 'keys', it needs a 'topic'")
            self._mapped.append((topic, MappedReader(sensor, settings, self.findings)))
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
                self._refuse_shared_topic(profile, absolute(settings.topic))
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

    def _refuse_shared_topic(self, profile: Profile, topic: str) -> None:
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
        resolvers: dict[str, list[FrameResolver]] = {}
        for topic, mapped in self._mapped:
            if topic in types:
                resolvers.setdefault(topic, []).append(self._resolver(mapped, topic, types[topic]))
            elif get_close_matches(topic, types, cutoff=0.8):
                name = mapped.sensor.name
                self.findings.note(f"No topic {topic} for '{name}'. {choices(topic, types)}")
        # What the profile maps by hand, or publishes itself, is no candidate for a role.
        taken = resolvers.keys() | self._own_topics
        free = {topic: type_name for topic, type_name in types.items() if topic not in taken}
        for sensor, named in self._sensors:
            found = self._named(sensor, named, types) if named else self._choose(sensor, free)
            if found is not None:
                reader = READERS[str(sensor.role)][types[found]](sensor, self.findings)
                resolvers.setdefault(found, []).append(self._resolver(reader, found, types[found]))
        self._note_left_over(free, resolvers.keys())
        converters: dict[str, Converter] = {
            topic: partial(_convert, each) for topic, each in resolvers.items()
        }
        if any(each.sensor.role in _TF_ROLES for row in resolvers.values() for each in row):
            tf_topics = _tf_topics(types)
            converters |= {topic: partial(self._take_tf, topic) for topic in tf_topics}
            for resolver in self._resolvers.values():
                resolver.expects_tf = bool(tf_topics)
        return {t: converters[absolute(t)] for t in topics if absolute(t) in converters}

    def enter(self, namespace: str, is_remapped: Callable[[str], bool]) -> Collection[str]:
        """A remap of a sensor's own name, such as /imu, names its topic."""
        self._sensors = [
            (sensor, named or next(filter(is_remapped, [f"/{sensor.name}"]), None))
            for sensor, named in self._sensors
        ]
        self._transforms.prefix = namespace.lstrip("/")
        return [each for each, _ in self._mapped] + [named for _, named in self._sensors if named]

    def rewind(self) -> None:
        self._transforms = TransformBuffer()
        for resolver in self._resolvers.values():
            resolver.start(self._transforms)

    def finish(self) -> Iterator[DataContainer]:
        for resolver in self._resolvers.values():
            yield from resolver.release(is_over=True)

    def sensors_on(self, topic: str) -> Collection[str]:
        return {each.sensor.name for each in self._resolvers_on(topic) or self._resolvers.values()}

    def memory_s(self, topic: str) -> float:
        if resolvers := self._resolvers_on(topic):
            return math.inf if any(each.is_learning for each in resolvers) else _SENSOR_MEMORY_S
        is_lost = any(each.is_unplaced for each in self._resolvers.values())
        if is_latched(absolute(topic)) or is_lost or self._transforms.has_rare_link():
            return math.inf
        return _TF_MEMORY_S

    def _resolvers_on(self, topic: str) -> list[FrameResolver]:
        """There are none on a topic of tf."""
        return [each for (_, on, _), each in self._resolvers.items() if on == absolute(topic)]

    def _take_tf(self, topic: str, message: Any) -> Iterator[DataContainer]:
        self._transforms.add(message, is_static=is_latched(topic))
        for resolver in self._resolvers.values():
            yield from resolver.release()

    def start(self, feed: Feed) -> None:
        self._listener = listen(self, feed)

    def stop(self) -> None:
        self._listener.stop()

    def _note_left_over(self, types: Mapping[str, str], read: Container[str]) -> None:
        for role in self._renamed_roles:
            for topic, type_name in types.items():
                if type_name in AUTOMATIC[role][0] and topic not in read and _is_measured(topic):
                    self.findings.note(
                        f"{topic} is not read, as the profile gives the role '{role}' to other "
                        f"sensors. To read it too, add 'sensors: {{{role}: {{}}}}'."
                    )

    def _resolver(self, reader: SensorReader, topic: str, type_name: str) -> FrameResolver:
        """Returns the resolver for a sensor and topic. An existing one keeps its state."""
        key = (reader.sensor.name, topic, type_name)
        if key not in self._resolvers:
            self._resolvers[key] = FrameResolver(reader, topic, self._transforms, self.findings)
        return self._resolvers[key]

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
        # One list of objects is not two sensors, as a camera's and as `objects` too.
        roles = OBJECT_ROLES if sensor.role in OBJECT_ROLES else (sensor.role,)
        taken = {named for other, named in self._sensors if other.role in roles}
        taken |= {
            self._chosen.get(o.name)
            for o, _ in self._sensors
            if o.role in roles and o.role != sensor.role
        }
        free = [topic for topic in sorted(types) if topic not in taken and _is_measured(topic)]
        groups = (DECLARED if sensor.adapter else AUTOMATIC)[str(sensor.role)]
        fitting = ([topic for topic in free if types[topic] in group] for group in groups)
        best = next(filter(None, fitting), [])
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
    is_ours = topic.startswith(f"{NAMESPACE}/") or topic.endswith(SENSOR_LIKE_VIEWS)
    return not is_ours and not {"cmd", "command"} & set(words)


def _tf_topics(types: Mapping[str, str]) -> list[str]:
    """Those of a namespace count only where there is one tree in all."""
    found = [t for t, type_name in types.items() if type_name in _TF_TYPES]
    found = [t for t in found if t.rpartition("/")[2] in ("tf", "tf_static")]
    spaces = {topic.rpartition("/")[0] for topic in found}
    return [t for t in found if t.count("/") == 1 or len(spaces - {""}) == 1]


def _convert(resolvers: list[FrameResolver], message: Any) -> Iterator[DataContainer]:
    for resolver in resolvers:
        yield from resolver.take(message)
