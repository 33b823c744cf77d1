"""Writes reports as a ROS 2 bag: MCAP with compressed chunks, which rosbag2 plays as it is."""

import sys
from collections.abc import Mapping
from io import StringIO
from pathlib import Path

from ruamel.yaml import YAML

from fusion_core.bags.bag_files import METADATA
from fusion_core.bags.mcap_file import McapFile
from fusion_core.bags.notes import FORMAT_KEY, FORMAT_VERSION
from fusion_core.data.container import DataContainer
from fusion_core.data.origin import OriginFields
from fusion_core.wire import schema
from fusion_core.wire.codec import Codec

# Jazzy's; later distributions read it too.
_ROSBAG2_VERSION = 8


class BagWriter:
    """Writes reports and other messages into a new bag, with `notes` in its metadata.

    What has been flushed outlasts a kill. metadata.yaml is written on closing.
    """

    def __init__(self, folder: Path, notes: Mapping[str, str], suffix: str = "") -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"{folder.resolve().name}{suffix}.mcap"
        self._notes = {FORMAT_KEY: FORMAT_VERSION, **notes}
        self._stream = self._path.open("xb")
        self._writer = McapFile(self._stream, "ros2", "truck-fusion")
        self._writer.add_metadata(FORMAT_KEY, self._notes)
        self._schemas: dict[str, int] = {}
        self._types: dict[str, str] = {}
        self._channels: dict[str, int] = {}
        self._codec = Codec()

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(
        self, topic: str, arrival_ns: int, report: DataContainer, origin: OriginFields | None = None
    ) -> None:
        """Adds a report, with its own origin unless another is given."""
        self.write_bytes(topic, schema.MESSAGE_TYPE, arrival_ns, self._codec.encode(report, origin))

    def write_bytes(self, topic: str, message_type: str, arrival_ns: int, data: bytes) -> None:
        """Adds a message of any standard type that is already serialised in CDR."""
        if topic not in self._channels:
            self._add_topic(topic, message_type)
        self._writer.add_message(self._channels[topic], arrival_ns, data)

    def flush(self) -> None:
        """Ends the chunk and hands it to the operating system, so that it outlasts a kill."""
        self._writer.flush()

    def close(self) -> None:
        with self._stream:
            self.flush()
            self._writer.add_metadata("rosbag2", {"serialized_metadata": _yaml(self._metadata())})
            self._writer.finish()
        text = _yaml({"rosbag2_bagfile_information": self._metadata()})
        draft = self._path.with_name(f"{METADATA}.new")
        draft.write_text(text, encoding="utf-8")
        draft.replace(self._path.with_name(METADATA))

    def _add_topic(self, topic: str, message_type: str) -> None:
        if message_type not in self._schemas:
            definition, _ = schema.typestore().generate_msgdef(message_type, ros_version=2)
            self._schemas[message_type] = self._writer.add_schema(
                message_type, "ros2msg", definition.encode()
            )
        self._types[topic] = message_type
        self._channels[topic] = self._writer.add_channel(
            topic, "cdr", self._schemas[message_type], {"offered_qos_profiles": ""}
        )

    def _metadata(self) -> dict[str, object]:
        counts, last_ns = self._writer.counts, self._writer.last_ns
        first_ns = min(self._writer.first_ns, last_ns)

        def span() -> dict[str, object]:
            return {
                "starting_time": {"nanoseconds_since_epoch": first_ns},
                "duration": {"nanoseconds": last_ns - first_ns},
                "message_count": counts.total(),
            }

        def topic(name: str) -> dict[str, object]:
            return {
                "name": name,
                "type": self._types[name],
                "serialization_format": "cdr",
                "offered_qos_profiles": "",
                "type_description_hash": schema.typestore().hash_rihs01(self._types[name]),
            }

        return {
            "version": _ROSBAG2_VERSION,
            "storage_identifier": "mcap",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name, **span()}],
            "topics_with_message_count": [
                {"topic_metadata": topic(name), "message_count": counts[channel]}
                for name, channel in self._channels.items()
            ],
            "compression_format": "",
            "compression_mode": "",
            "custom_data": self._notes,
            "ros_distro": "",
            **span(),
        }


def _yaml(tree: object) -> str:
    yaml, text = YAML(typ="safe"), StringIO()
    yaml.default_flow_style = False
    # A carried profile stays one line.
    yaml.width = sys.maxsize
    yaml.dump(tree, text)
    return text.getvalue()
