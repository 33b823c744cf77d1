"""Reads ROS 1 and ROS 2 bags: our own type directly, any other through the adapters."""

from collections.abc import Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Reader

from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError
from fusion_core.inputs.adapter import Converter, TopicReader
from fusion_core.inputs.one_source import OneSource
from fusion_core.recordings.mending import METADATA, STORAGE_SUFFIXES, readable_parts
from fusion_core.recordings.notes import LABEL_KEY, notes_in
from fusion_core.recordings.recording import Arrival, Recording, RecordingSetup
from fusion_core.wire import schema, topics
from fusion_core.wire.receiver import Receiver


class BagRecording(Recording):
    description = "a ROS 2 bag (its folder, .mcap or .db3) or a ROS 1 bag (.bag)"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        if path.is_dir():
            return (path / METADATA).exists() or any(
                file.suffix in STORAGE_SUFFIXES for file in path.iterdir()
            )
        return path.suffix in (*STORAGE_SUFFIXES, ".bag", ".active") or path.name == METADATA

    def __init__(self, path: Path, setup: RecordingSetup) -> None:
        path = path.parent if path.name == METADATA else path
        super().__init__(path, setup)
        self.own_topics: set[str] = set()
        self._converters: dict[str, list[tuple[TopicReader, Converter]]] = {}
        # Holds the mended copy of a bag that was cut off, and goes when this object does.
        self._scratch = TemporaryDirectory(prefix="fusion-")
        self._parts = readable_parts(path, Path(self._scratch.name), self.findings)
        with self._opened() as bag:
            self.label = _label(bag) or notes_in(path).get(LABEL_KEY, "")
            used = [connection for connection in bag.connections if connection.msgcount]
            types = {each.topic: each.msgtype for each in used}
            for topic, name in types.items():
                if name == schema.MESSAGE_TYPE and (setup.outputs or topic not in topics.OUTPUTS):
                    self._check_definition(bag)
                    self.own_topics.add(topic)
            for adapter in setup.adapters:
                if isinstance(adapter, TopicReader):
                    for topic, converter in adapter.converters(types).items():
                        if types[topic] not in bag.typestore.types:
                            raise UserError(
                                f"{path} does not hold the definition of {types[topic]}, the type "
                                f"of {topic}. `ros2 bag convert` from Iron on adds it."
                            )
                        self._converters.setdefault(topic, []).append((adapter, converter))
            # `ros2 bag record -a` of a live run has each report twice: as sent, and as converted.
            self._converted = self._own_sensors(bag) if self._converters else set()

    def arrivals(self) -> Iterator[Arrival]:
        return map(itemgetter(1, 2), self.by_topic())

    def by_topic(self) -> Iterator[tuple[str, int, DataContainer]]:
        receivers = {topic: Receiver(is_missed=lambda run_id: False) for topic in self.own_topics}
        adapters = dict.fromkeys(a for each in self._converters.values() for a, _ in each)
        for adapter in adapters:
            adapter.rewind()
        one_source, time_ns = OneSource(self.findings), 0
        with self._opened() as bag:
            wanted = []
            for each in bag.connections:
                if each.topic in receivers or each.topic in self._converters:
                    wanted.append(each)
                elif each.msgcount:
                    self.findings.leave(f"topic {each.topic} of type {each.msgtype}", each.msgcount)
            total = sum(each.msgcount for each in wanted)
            for number, (each, time_ns, data) in enumerate(bag.messages(wanted) if wanted else ()):
                self.progress = (number + 1) / total
                if each.topic in receivers:
                    reports = receivers[each.topic].receive((bytes(data),))
                    for report in reports:
                        yield each.topic, time_ns, report
                    continue
                for adapter, report in self._convert(bag, each, data):
                    sensor = report._shape.sensor
                    if sensor in self._converted:
                        also = f"whose reports are on {topics.DATA} too"
                        self.findings.leave(f"topic {each.topic}, {also}")
                    elif one_source.admits(sensor, adapter.name, time_ns):
                        yield each.topic, time_ns, report
        for adapter in adapters:
            yield from ((topics.DATA, time_ns, report) for report in adapter.finish())
        for topic, receiver in receivers.items():
            if receiver.malformed:
                what = f"malformed messages on {topic}"
                self.findings.skip(what, receiver.last_fault, receiver.malformed)
            if receiver.lost:
                self.findings.note(f"{self.path} lacks {receiver.lost:,} reports sent on {topic}.")

    def _convert(
        self, bag: AnyReader, connection: Any, data: bytes
    ) -> list[tuple[TopicReader, DataContainer]]:
        topic, types = connection.topic, bag.typestore
        read = types.deserialize_cdr if bag.is2 else types.deserialize_ros1
        try:
            message = read(data, connection.msgtype)
            return [
                (adapter, each)
                for adapter, convert in self._converters[topic]
                for each in convert(message)
            ]
        except UserError as error:
            raise UserError(f"{self.path}: {error}") from None
        except Exception as error:  # What a damaged message raises depends on where it is damaged.
            self.findings.skip(f"malformed messages on {topic}", str(error))
            return []

    def _own_sensors(self, bag: AnyReader) -> set[str]:
        own = [each for each in bag.connections if each.topic in self.own_topics]
        messages = (bytes(data) for _, _, data in bag.messages(own)) if own else ()
        receiver = Receiver()
        return {report.sensor for data in messages for report in receiver.receive((data,))}

    def _check_definition(self, bag: AnyReader) -> None:
        ours = schema.typestore().hash_rihs01(schema.MESSAGE_TYPE)
        if not bag.is2 or bag.typestore.hash_rihs01(schema.MESSAGE_TYPE) != ours:
            raise UserError(
                f"{self.path} holds a {schema.MESSAGE_TYPE} with other fields than this release's. "
                "Read it with the release that wrote it, or a later one."
            )

    @contextmanager
    def _opened(self) -> Iterator[AnyReader]:
        try:
            if self.path.suffix == ".active":
                raise ValueError("it was never closed")
            with AnyReader(self._parts, default_typestore=schema.typestore()) as bag:
                yield bag
        except UserError:
            raise
        except Exception as error:  # Each of the decompressors and databases has errors of its own.
            raise UserError(
                f"{self.path} cannot be read as a bag: {str(error).rstrip('.')}. If it is a ROS 1 "
                "bag whose recorder was killed, `rosbag reindex` mends it."
            ) from error


def _label(bag: AnyReader) -> str:
    reader = bag.readers[0]
    notes = (reader.storage.metadata.custom if isinstance(reader, Reader) else None) or {}
    return str(notes.get(LABEL_KEY, ""))
