"""Reads ROS 1 and ROS 2 bags: our own type directly, any other through the adapters."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from operator import itemgetter
from pathlib import Path

import zstandard

from fusion_core.adapters.adapter import Converter, TopicReader
from fusion_core.adapters.receiver import Receiver
from fusion_core.adapters.recording import Arrival, Recording, RecordingSetup
from fusion_core.adapters.source_selector import SourceSelector
from fusion_core.bags.bag import Bag
from fusion_core.bags.bag_files import bag_at, is_bag
from fusion_core.bags.deserializers import Deserializer, defined_types, deserializer
from fusion_core.bags.notes import LABEL_KEY, cut_in, notes_in
from fusion_core.bags.storage import Channel, Message
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError
from fusion_core.wire import schema

_Converted = list[tuple[TopicReader, DataContainer]]


class BagRecording(Recording):
    """A bag as a stream of reports, whichever program has written it."""

    description = "a ROS 2 bag (its folder, .mcap or .db3) or a ROS 1 bag (.bag or .mcap)"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return is_bag(path)

    def __init__(self, path: Path, setup: RecordingSetup) -> None:
        super().__init__(bag_at(path), setup)
        self._shared = setup.shared
        self._bag = bag = Bag(self.path, self.findings)
        notes = notes_in(self.path)
        self.label, self.cut_from = notes.get(LABEL_KEY, ""), cut_in(notes)
        self._own = {
            each
            for each in bag.channels
            if each.type == schema.MESSAGE_TYPE
            and each.topic != topics.STEPS
            and (setup.outputs or each.topic not in topics.OUTPUTS)
        }
        for each in self._own:
            self._check_definition(each)
        self.own_topics = {each.topic for each in self._own}
        self._converters: dict[str, list[tuple[TopicReader, Converter]]] = {}
        self._deserializers: dict[Channel, Deserializer] = {}
        self._offer([each for each in setup.adapters if isinstance(each, TopicReader)])
        # `ros2 bag record -a` of a live run has each report twice: as sent, and as converted.
        self._converted = self._own_sensors() if self._deserializers else set()

    def arrivals(self) -> Iterator[Arrival]:
        return map(itemgetter(1, 2), self.by_topic())

    def by_topic(self) -> Iterator[tuple[str, int, DataContainer]]:
        receivers = {topic: Receiver(is_missed=lambda run_id: False) for topic in self.own_topics}
        adapters = list(dict.fromkeys(a for each in self._converters.values() for a, _ in each))
        self._rewind(adapters)
        source_selector, time_ns, own = SourceSelector(self.findings), 0, self._own
        given: Counter[Channel] = Counter(dict.fromkeys([*own, *self._deserializers], 0))
        total = sum(channel.count for channel in given)
        for each in self._bag.channels:
            if each not in given and each.topic != topics.STEPS:
                self.findings.leave(f"topic {each.topic} of type {each.type}", each.count)
        for number, (channel, time_ns, data) in enumerate(self._messages(given), 1):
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
        for adapter, report in self._finish(adapters):
            if self._admits(source_selector, adapter, time_ns, report):
                yield topics.DATA, time_ns, report
        self._count_losses(given, receivers)

    def _offer(self, adapters: list[TopicReader]) -> None:
        """Finds out which topics the adapters want. No other's definition is looked at."""
        counts: Counter[tuple[str, str]] = Counter()
        for each in self._bag.channels:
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

    def _messages(self, wanted: Collection[Channel]) -> Iterator[Message]:
        """rosbag2 can compress each message, and a killed bag has no metadata to say so."""
        for message in self._bag.messages(wanted):
            channel, time_ns, data = message
            if data[:4] == zstandard.FRAME_HEADER and channel.encoding == "cdr":
                # One that stays packed is counted as malformed.
                with suppress(zstandard.ZstdError, MemoryError):
                    message = channel, time_ns, zstandard.decompress(data)
            yield message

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

    def _finish(self, adapters: Iterable[TopicReader]) -> _Converted:
        try:
            return [(adapter, each) for adapter in adapters for each in adapter.finish()]
        except UserError as error:
            raise UserError(f"{self.path}: {error}") from None

    def _admits(
        self,
        source_selector: SourceSelector,
        adapter: TopicReader,
        time_ns: int,
        report: DataContainer,
    ) -> bool:
        sensor = report.sensor
        if sensor in self._converted:
            self.findings.leave(f"messages for '{sensor}', whose reports are on {topics.DATA} too")
            return False
        return source_selector.admits(sensor, adapter.name, time_ns)

    def _count_losses(self, given: Counter[Channel], receivers: dict[str, Receiver]) -> None:
        for channel, count in given.items():
            if count < channel.count:
                what = f"messages on {channel.topic} in damaged parts of {self.path}"
                self.findings.skip(what, count=channel.count - count)
        for topic, receiver in receivers.items():
            if receiver.malformed:
                what = f"malformed messages on {topic}"
                self.findings.skip(what, receiver.last_fault, receiver.malformed)
            if receiver.lost:
                self.findings.note(f"{self.path} lacks {receiver.lost:,} reports sent on {topic}.")

    def _own_sensors(self) -> set[str]:
        receiver, messages = Receiver(), self._messages(self._own)
        return {report.sensor for _, _, data in messages for report in receiver.receive((data,))}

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
