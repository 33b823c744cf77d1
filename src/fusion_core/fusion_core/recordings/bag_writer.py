"""Writes reports as a ROS 2 bag: MCAP with compressed chunks, which rosbag2 plays as it is."""

from pathlib import Path
from types import TracebackType

from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from fusion_core.data.container import DataContainer
from fusion_core.data.origin import OriginFields
from fusion_core.wire import schema
from fusion_core.wire.codec import Codec

# Stands in the bag's metadata. A change to the messages or topics needs a new one.
FORMAT_KEY = "fusion_format"
FORMAT_VERSION = "1"
# What users should know of the data, such as that it is simulated. A replay passes it on.
LABEL_KEY = "label"


class BagWriter:
    """`folder` must not exist. `notes` go into the bag's metadata."""

    def __init__(self, folder: Path, notes: dict[str, str]) -> None:
        self._writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        for key, note in {FORMAT_KEY: FORMAT_VERSION, **notes}.items():
            self._writer.set_custom_data(key, note)
        self._connections: dict[str, Connection] = {}
        self._codec = Codec()

    def __enter__(self) -> "BagWriter":
        self._writer.open()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._writer.__exit__(kind, error, traceback)

    def write(
        self, topic: str, arrival_ns: int, report: DataContainer, origin: OriginFields | None = None
    ) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, schema.MESSAGE_TYPE, typestore=schema.typestore()
            )
        self._writer.write(self._connections[topic], arrival_ns, self._codec.encode(report, origin))
