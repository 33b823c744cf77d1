"""Reads ROS 1 and ROS 2 bags: our own type directly, any other through the adapters."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import combinations, islice
from operator import itemgetter
from pathlib import Path

import zstandard

from fusion_core.adapters.adapter import Converter, TopicReader
from fusion_core.adapters.indexed_recording import (
    EARLIEST_NS,
    EVERYTHING,
    LATEST_NS,
    IndexedRecording,
    Selection,
)
from fusion_core.adapters.receiver import Receiver
from fusion_core.adapters.recording import Arrival, RecordingSetup
from fusion_core.adapters.source_selector import SourceSelector
from fusion_core.bags import parts
from fusion_core.bags.bag import Bag
from fusion_core.bags.bag_files import bag_at, is_bag
from fusion_core.bags.deserializers import Deserializer, defined_types, deserializer
from fusion_core.bags.lead_in import LeadIn
from fusion_core.bags.namespaces import is_output, namespace_of
from fusion_core.bags.notes import FORMAT_KEY, LABEL_KEY, cut_in, notes_in
from fusion_core.bags.retimed_bag import RetimedBag, first_drive
from fusion_core.bags.run_clock import SAMPLES, run_laps
from fusion_core.bags.storage import Channel, Message, unpacked
from fusion_core.clock import SECOND_NS, stamp_of
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.errors import UserError
from fusion_core.profile.profile import Profile
from fusion_core.wire import schema
from fusion_core.wire.envelope import envelope, name_bytes, sensor_filter
from fusion_core.wire.parser import MalformedError

# Searching a chunk for more names than this takes longer than looking at each message.
_MAX_SEARCHED = 4
# No node is started again so often. Numbers that keep going back are those of interleaved laps.
_MAX_RESTARTS = 100

_Converted = list[tuple[TopicReader, DataContainer]]


class BagRecording(IndexedRecording):
    """A bag as a stream of reports, whichever program has written it."""

    description = "a ROS 2 bag (its folder, .mcap or .db3) or a ROS 1 bag (.bag or .mcap)"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return is_bag(path)

    def __init__(self, path: Path, setup: RecordingSetup) -> None:
        first, *later = parts.drives(bag_at(path))
        super().__init__(first, setup)
        self._shared = setup.shared
        bag = Bag(self.path, self.findings)
        self._bag: Bag | RetimedBag = bag
        if later:
            names = later[0].name + (f" to {later[-1].name}" if later[1:] else "")
            self.findings.note(
                f"{bag_at(path)} goes on in its folders {names}. Give each on its own."
            )
        notes = notes_in(self.path)
        self.label, self.cut_from = notes.get(LABEL_KEY, ""), cut_in(notes)
        self._own = {
            each
            for each in bag.channels
            if each.type == schema.MESSAGE_TYPE
            and each.topic != topics.STEPS
            and not namespace_of(each)
            and (setup.outputs or each.topic not in topics.NOT_INPUTS)
        }
        for each in self._own:
            self._check_definition(each)
        self.own_topics = {each.topic for each in self._own}
        self._converters: dict[str, list[tuple[TopicReader, Converter]]] = {}
        self._deserializers: dict[Channel, Deserializer] = {}
        self._offer([e for e in setup.adapters if isinstance(e, TopicReader)], setup.profile)
        self.topic_readers = list(dict.fromkeys(a for e in self._converters.values() for a, _ in e))
        if FORMAT_KEY not in notes and (laps := run_laps(bag, self._foreign_stamps(setup.profile))):
            inputs = [e for e in self._own if e.topic not in topics.NOT_INPUTS]
            self._bag = first_drive(bag, laps, inputs or self._sensor_channels(), self.findings)
        self.first_ns, self.end_ns = self._bag.first_ns, self._bag.last_ns

    def arrivals(self) -> Iterator[Arrival]:
        return self.selected(EVERYTHING)

    def selected(self, selection: Selection) -> Iterator[Arrival]:
        return map(itemgetter(1, 2), self.by_topic(selection))

    def inputs(self) -> Iterator[Arrival]:
        all_topics = {each.topic for each in self._bag.channels}
        return self.selected(Selection(topics=all_topics.difference(topics.NOT_INPUTS)))

    def sensor_names(self) -> set[str]:
        names = set(self._own_sensors)
        if foreign := {each.topic for each in self._deserializers} - self.own_topics:
            with self.findings.uncounted():
                for _, report in self.selected(Selection(topics=foreign)):
                    if len(names) < MAX_SENSORS:
                        names.add(report.sensor)
        return names

    def by_topic(
        self, selection: Selection = EVERYTHING
    ) -> Iterator[tuple[str, int, DataContainer]]:
        """Streams the selected reports, and perhaps some others, with their topics and times."""
        own, foreign = self._own_in(selection), self._foreign_in(selection)
        receivers = {each.topic: _receiver() for each in own}
        self._rewind(self.topic_readers)
        source_selector, time_ns = SourceSelector(self.findings), 0
        given: Counter[Channel] = Counter(dict.fromkeys([*own, *foreign], 0))
        total, failed_reads = sum(channel.count for channel in given), self._bag.failed_reads
        for each in self._bag.channels:
            if (
                each not in self._own
                and each not in self._deserializers
                and each.topic != topics.STEPS
            ):
                self.findings.leave(f"topic {each.topic} of type {each.type}", each.count)
        # What is out of order counts as having arrived later.
        first_ns = selection.first_ns - self._bag.disorder_ns
        last_ns = selection.last_ns + self._bag.disorder_ns
        if foreign and first_ns > self._bag.first_ns:
            self._lead_up_to(first_ns, foreign, source_selector)
        messages = self._messages(given, first_ns, last_ns, selection.sensors)
        for number, (channel, time_ns, data) in enumerate(messages, 1):
            self.progress = number / total
            given[channel] += 1
            topic = channel.topic
            if channel in own:
                for report in receivers[topic].receive((data,)):
                    yield topic, time_ns, report
                continue
            for adapter, report in self._convert(channel, data):
                if self._admits(source_selector, adapter, time_ns, report):
                    yield topic, time_ns, report
        if foreign and (held := self._finish_by(last_ns)):
            time_ns = time_ns if selection == EVERYTHING else self._last_used_ns
            for adapter, report in held:
                if self._admits(source_selector, adapter, time_ns, report):
                    yield topics.DATA, time_ns, report
        if selection == EVERYTHING and isinstance(self._bag, Bag):
            self._count_missing(given)
        else:
            self._count_failed_reads(failed_reads)
        self._count_losses(receivers, selection)

    def undecoded(self, selection: Selection) -> Iterator[tuple[str, int, DataContainer, bytes]]:
        """Streams the selected messages of our own type, each as its envelope and its bytes."""
        own, failed_reads = self._own_in(selection), self._bag.failed_reads
        receivers = {each.topic: _receiver(envelope) for each in own}
        span_ns = selection.first_ns, selection.last_ns
        for channel, time_ns, data in self._messages(own, *span_ns, selection.sensors):
            for report in receivers[channel.topic].receive((data,)):
                yield channel.topic, time_ns, report, data
        self._count_failed_reads(failed_reads)
        self._count_losses(receivers, selection)

    def _own_in(self, selection: Selection) -> set[Channel]:
        return {e for e in self._own if selection.topics is None or e.topic in selection.topics}

    def _foreign_in(self, selection: Selection) -> list[Channel]:
        def bears_on_sensors(topic: str) -> bool:
            sensors = [adapter.sensors_on(topic) for adapter, _ in self._converters[topic]]
            return selection.sensors is None or any(
                each is None or not set(each).isdisjoint(selection.sensors) for each in sensors
            )

        return [
            each
            for each in self._deserializers
            if (selection.topics is None or each.topic in selection.topics)
            and bears_on_sensors(each.topic)
        ]

    def _lead_up_to(
        self, first_ns: int, channels: list[Channel], source_selector: SourceSelector
    ) -> None:
        """Brings the adapters into the state that all earlier messages would leave them in."""
        has_rivals = self._has_rival_adapters()

        def memory_s(channel: Channel) -> float:
            own = max(each.memory_s(channel.topic) for each, _ in self._converters[channel.topic])
            return math.inf if has_rivals else own

        rewind = partial(self._rewind, self.topic_readers)
        lead_in = LeadIn(self._messages, memory_s, rewind, self.findings)
        span_ns = self._bag.first_ns, min(first_ns - 1, self.end_ns)
        with self.findings.uncounted():
            for channel, time_ns, data in lead_in.messages(channels, *span_ns):
                for adapter, report in self._convert(channel, data):
                    self._admits(source_selector, adapter, time_ns, report)

    def _has_rival_adapters(self) -> bool:
        """Whether two may give one sensor. Which of them does then depends on all that has come."""
        offers = [(a, a.sensors_on(t)) for t, row in self._converters.items() for a, _ in row]
        return any(
            one is not other and (ours is None or theirs is None or set(ours) & set(theirs))
            for (one, ours), (other, theirs) in combinations(offers, 2)
        )

    def _finish_by(self, last_ns: int) -> _Converted:
        """What the adapters still hold, if no message that is used comes after this time."""
        if last_ns < self.end_ns and last_ns < self._last_used_ns:
            return []
        try:
            return [(adapter, each) for adapter in self.topic_readers for each in adapter.finish()]
        except UserError as error:
            raise UserError(f"{self.path}: {error}") from None

    @cached_property
    def _last_used_ns(self) -> int:
        """When the last message arrived that is not of an unused topic."""
        used, back_ns = [*self._own, *self._deserializers], SECOND_NS
        while True:
            times_ns = [ns for _, ns, _ in self._bag.messages(used, self.end_ns - back_ns)]
            if times_ns or self.end_ns - back_ns < self._bag.first_ns:
                return max(times_ns, default=self.end_ns)
            back_ns *= 4

    def _sensor_channels(self) -> list[Channel]:
        """Without tf, which a robot's model publishes also while there is no input."""
        return [
            each for each in self._deserializers if not each.type.lower().endswith("/tfmessage")
        ]

    def _foreign_stamps(self, profile: Profile) -> Iterator[tuple[int, int]]:
        """When the sensors' first messages were received, and their stamps if those count."""
        trusted = [
            each
            for each in self._sensor_channels()
            for adapter, _ in self._converters[each.topic]
            if not any(map(profile.stamps_on_arrival, adapter.sensors_on(each.topic) or [""]))
        ]
        for channel, received_ns, data in islice(self._messages(trusted), SAMPLES):
            stamp_ns = 0
            with suppress(Exception):  # It has no header, or is damaged and will be counted so.
                stamp_ns = stamp_of(self._deserializers[channel](data).header.stamp)
            if stamp_ns:
                yield received_ns, stamp_ns

    def _offer(self, adapters: list[TopicReader], profile: Profile) -> None:
        """Finds out which topics the adapters want. No other's definition is looked at."""
        counts: Counter[tuple[str, str]] = Counter()
        for each in self._bag.channels:
            if not is_output(each.topic) or _is_named(each.topic, profile):
                counts[each.topic, each.type] += each.count
        # Of a topic with several types, the commonest is offered and the others are unused.
        types: dict[str, str] = {}
        for topic, name in counts:
            if counts[topic, name] > counts[topic, types.get(topic, "")]:
                types[topic] = name
        for adapter in adapters:
            for topic, converter in adapter.converters(types).items():
                self._converters.setdefault(topic, []).append((adapter, converter))
        for topic in self._converters:
            name = types[topic]
            channels = [c for c in self._bag.channels if (c.topic, c.type) == (topic, name)]
            try:
                self._deserializers |= {c: deserializer(c, counts[topic, name]) for c in channels}
            except ValueError as error:
                # A replay refuses, and the other topics can still be looked at.
                self.findings.doubt(f"{self.path}: {topic}, a {name}, cannot be read: {error}")

    def _rewind(self, adapters: Iterable[TopicReader]) -> None:
        """Once for all bags of a pass, so that none wipes out what another has told an adapter."""
        fed_by = self._shared.setdefault(BagRecording, {})
        for adapter in adapters:
            if adapter not in fed_by or self in fed_by[adapter]:
                adapter.rewind()
                fed_by[adapter] = set()
            fed_by[adapter].add(self)

    def _messages(
        self,
        wanted: Collection[Channel],
        first_ns: int = EARLIEST_NS,
        last_ns: int = LATEST_NS,
        sensors: Collection[str] | None = None,
    ) -> Iterator[Message]:
        """The channels' messages, and of our own type only those of `sensors`."""
        is_wanted, own = None if sensors is None else sensor_filter(sensors), self._own
        names = []
        if sensors and len(sensors) <= _MAX_SEARCHED and own.issuperset(wanted) and self._is_plain:
            names = list(map(name_bytes, sensors))
        for message in self._bag.messages(wanted, first_ns, last_ns, names):
            channel, time_ns, data = message
            if data[:4] == zstandard.FRAME_HEADER:
                data = unpacked(channel, data)
                message = channel, time_ns, data
            if is_wanted is None or channel not in own or is_wanted(data):
                yield message

    @cached_property
    def _is_plain(self) -> bool:
        """Whether its messages are not compressed one by one, which holds for all or for none."""
        first = next(self._bag.messages(self._own), None)
        return first is not None and not first[2].startswith(zstandard.FRAME_HEADER)

    def _convert(self, channel: Channel, data: bytes) -> _Converted:
        try:
            message = self._deserializers[channel](data)
            return [
                (adapter, each)
                for adapter, convert in self._converters[channel.topic]
                for each in convert(message)
            ]
        except UserError as error:
            raise UserError(f"{self.path}: {error}") from None
        except Exception as error:  # What a damaged message raises depends on where it is damaged.
            self.findings.skip(f"malformed messages on {channel.topic}", str(error))
            return []

    def _admits(
        self,
        source_selector: SourceSelector,
        adapter: TopicReader,
        time_ns: int,
        report: DataContainer,
    ) -> bool:
        sensor = report.sensor
        # `ros2 bag record -a` of a live run has each report twice: as sent, and as converted.
        if sensor in self._own_sensors:
            self.findings.leave(f"messages for '{sensor}', whose reports are on {topics.DATA} too")
            return False
        return source_selector.admits(sensor, adapter.name, time_ns)

    def _count_missing(self, given: Counter[Channel]) -> None:
        for channel, count in given.items():
            if count < channel.count:
                what = f"messages on {channel.topic} in damaged parts of {self.path}"
                self.findings.skip(what, count=channel.count - count)

    def _count_failed_reads(self, before: int) -> None:
        """For a part of the bag, of which it is not known how many messages it should have."""
        if count := self._bag.failed_reads - before:
            self.findings.skip(f"damaged parts of {self.path}", count=count)

    def _count_losses(self, receivers: dict[str, Receiver], selection: Selection) -> None:
        for topic, receiver in receivers.items():
            if receiver.malformed:
                what = f"malformed messages on {topic}"
                self.findings.skip(what, receiver.last_fault, receiver.malformed)
            if receiver.restarts > _MAX_RESTARTS and topic == topics.DATA:
                self.findings.note(
                    f"{self.path} seems to mix several laps, as `ros2 bag record --use-sim-time` "
                    "does when the clock goes back. Record without that option, or with record:=."
                )
            elif selection.sensors is not None:
                for sensor, lost in receiver.lost_by_sensor.items():
                    self.findings.note(f"{self.path} lacks {lost:,} reports of '{sensor}'.")
            elif receiver.lost:
                self.findings.note(f"{self.path} lacks {receiver.lost:,} reports sent on {topic}.")

    @cached_property
    def _own_sensors(self) -> set[str]:
        names: set[str] = set()
        for _, _, data in self._messages(self._own):
            with suppress(MalformedError):
                names.add(envelope(data).sensor)
        return names

    def _check_definition(self, channel: Channel) -> None:
        ours = schema.typestore()
        with suppress(ValueError):
            theirs = defined_types(channel) or ours
            is_same = theirs.hash_rihs01(channel.type) == ours.hash_rihs01(channel.type)
            if is_same and channel.encoding == "cdr":
                return
        raise UserError(
            f"{self.path} holds a {schema.MESSAGE_TYPE} with other fields than this release's. "
            "Read it with the release that wrote it, or a later one."
        )


def _is_named(topic: str, profile: Profile) -> bool:
    """Whether the profile asks for this very topic. Another program may call itself fusion too."""
    entries = *profile.sensors.values(), *profile.adapters.values()
    named = (str(value) for each in entries for value in (each.model_extra or {}).values())
    return any(each.lstrip("/") == topic.lstrip("/") for each in named)


def _receiver(decode: Callable[[bytes], DataContainer] | None = None) -> Receiver:
    """What was sent before the first message that is read is not lost."""
    return Receiver(is_missed=lambda run_id: False, decode=decode)
