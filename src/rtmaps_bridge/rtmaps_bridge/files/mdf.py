"""Opens an MF4 file through asammdf, so that it can be read in chunks."""

import gc
import shutil
import sys
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import numpy as np

from fusion_core import UserError
from fusion_core.adapters import Findings
from rtmaps_bridge.files.compression import is_gzipped, unpacked

FRAME_KINDS = ("CAN_DataFrame", "CAN_ErrorFrame", "CAN_RemoteFrame")

# asammdf unpacks a whole block of some megabytes for each chunk, so small chunks are slow.
_MAX_RECORDS = 16_384
_MAX_BYTES = 8 * 2**20
# A logger that lost its power leaves these flags of the file's first block set.
_UNFINALISED_FLAGS = slice(60, 62)
_LOCAL_TIME_FLAG = 1


class MdfFile:
    """An open MF4 file, which closes when it is no longer in use. Raises UserError."""

    def __init__(self, path: Path, findings: Findings) -> None:
        if not find_spec("asammdf"):
            raise UserError(f"{path} needs the library asammdf: pip install asammdf")
        self.path = path
        files = ExitStack()
        weakref.finalize(self, files.close)
        self.mdf = _opened(path, files.enter_context(_seekable(path, findings)))
        files.callback(self.mdf.close)
        if not self.mdf.version.startswith("4"):
            raise UserError(f"{path} is of MDF {self.mdf.version}. Convert it to version 4.")
        self.start_ns: int = self.mdf.header.abs_time
        self.is_local_time = bool(self.start_ns and self.mdf.header.time_flags & _LOCAL_TIME_FLAG)
        self.frame_groups: dict[int, str] = {
            index: channel.name
            for index, group in enumerate(self.mdf.groups)
            for channel in group.channels
            if channel.name in FRAME_KINDS
        }
        """The groups of raw CAN frames, each with its kind."""

    def count(self, group: int) -> int:
        """Returns the number of records in a channel group."""
        return int(self.mdf.groups[group].channel_group.cycles_nr)

    def chunks(self, group: int) -> Iterator[dict[str, int]]:
        """Yields asammdf's arguments for each chunk of a group's records."""
        record_bytes = self.mdf.groups[group].channel_group.samples_byte_nr or 1
        step, count = max(1, min(_MAX_RECORDS, _MAX_BYTES // record_bytes)), self.count(group)
        for offset in range(0, count, step):
            yield {"record_offset": offset, "record_count": min(step, count - offset)}

    def stamps_ns(self, seconds: Any) -> list[int]:
        """Converts the file's times to stamps, in whole microseconds: a float holds no more."""
        start_us, rest_ns = divmod(self.start_ns, 1000)
        # A time that is no number becomes an outlier.
        micros = np.nan_to_num(seconds * 1e6 + rest_ns / 1000, nan=2.0**62).clip(
            -(2.0**62), 2.0**62
        )
        return [(start_us + each) * 1000 for each in np.rint(micros).astype(np.int64).tolist()]


@contextmanager
def _seekable(path: Path, findings: Findings) -> Iterator[BinaryIO]:
    """Given a name instead, asammdf would map the whole file into memory."""
    with path.open("rb") as file:
        if not is_gzipped(path) and not any(file.read(64)[_UNFINALISED_FLAGS]):
            yield file
            return
    # asammdf finalises a file by writing to it.
    with TemporaryFile() as copy:
        with unpacked(path, findings) as (content, _):
            shutil.copyfileobj(content, copy)
        yield getattr(copy, "file", copy)  # Windows wraps it.


def _opened(path: Path, file: BinaryIO) -> Any:
    from asammdf import MDF

    # asammdf's half-made object would print a traceback of its own when it is collected.
    hook, sys.unraisablehook = sys.unraisablehook, lambda unraisable: None
    try:
        try:
            return MDF(file, process_bus_logging=False)
        except Exception as error:  # What a damaged file raises depends on where it is damaged.
            problem = str(error).replace(str(file), path.name).partition(". From_FileLike")[0]
        gc.collect()
    finally:
        sys.unraisablehook = hook
    raise UserError(f"{path} is damaged, or no MF4 file: {problem}. Copy or export it again.")
