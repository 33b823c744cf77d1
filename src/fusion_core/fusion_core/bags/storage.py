"""Defines the interface of the readers of a bag's files, which leave messages serialised."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import zstandard


@dataclass(eq=False)
class Channel:
    """A topic as one file declares it. The encodings have MCAP's names, in any kind of file."""

    topic: str
    type: str
    encoding: str
    definition_encoding: str = ""
    definition: bytes = b""
    count: int = 0

    def __post_init__(self) -> None:
        # ROS 1 and early ROS 2 leave the middle out.
        if self.type.count("/") == 1:
            self.type = self.type.replace("/", "/msg/")


# Its channel, when it was recorded, and its bytes.
Message = tuple[Channel, int, bytes]


def unpacked(channel: Channel, data: bytes) -> bytes:
    """rosbag2 can compress each message, and a killed bag has no metadata to say so."""
    if data[:4] == zstandard.FRAME_HEADER and channel.encoding == "cdr":
        # One that stays packed is counted as malformed.
        with suppress(zstandard.ZstdError, MemoryError):
            return zstandard.decompress(data)
    return data


class Storage(ABC):
    """The base of the readers of one storage file.

    A reader counts the file's messages when it is made, and keeps no file open.
    """

    def __init__(self, file: Path) -> None:
        self.file = file
        self.channels: list[Channel] = []
        self.first_ns, self.last_ns = 2**63 - 1, 0
        self.is_cut_off = False
        self.damaged = 0
        """How many messages, at least, it holds beyond its channels' counts and cannot give."""
        self.failed_reads = 0
        """How often reading has met damage that the index did not show."""

    @property
    def count(self) -> int:
        return sum(channel.count for channel in self.channels)

    @abstractmethod
    def messages(
        self,
        wanted: Collection[Channel],
        first_ns: int,
        last_ns: int,
        containing: Collection[bytes],
    ) -> Iterator[Message]:
        """Yields the wanted channels' messages in order of time, leaving out damaged ones.

        It seeks to `first_ns`. Both ends are included. If `containing` is not empty, it may also
        leave out messages that hold none of those bytes.
        """
