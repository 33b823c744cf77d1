"""Parses the lines and the binary side files of an RTMaps recording."""

import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fusion_core import UserError
from fusion_core.adapters import MAX_REPORT_BYTES

METHODS = ("tabbed_text", "txt", "numeric_binary")

_TIME = r"((?:\d{1,6}:)?\d{1,6}:\d\d\.\d{6})"
_SAMPLE = re.compile(
    rf"{_TIME} / ([^#]{{1,256}})#(\d{{1,18}})[A-Za-z]*(?:@{_TIME}\w*)?(?:=(.*))?", re.S
)
_DECLARATION = re.compile(
    rf"{_TIME} @ Record ([^(]{{1,256}})"
    r"\(.{0,1000}\[0x([0-9a-fA-F]+),.{0,1000}\]\) as (\w{1,64})\s*"
)
_LAUNCH = re.compile(r"(\d\d:\d\d:\d\d\.\d{3}) \((\d\d/\d\d/\d{4})\)")
_ELEMENT_TYPES = {0x2: "i4", 0x4: "f8", 0x10000: "f4"}
_VECTOR_FLAG = 1 << 63
_MAX_HEADER_LINES = 30


class Declaration(NamedTuple):
    """A line that says how a stream was recorded."""

    stream: str
    method: str
    element_type: str | None


class Sample(NamedTuple):
    """A line with one sample of a stream. A binary stream's payload is in its side files."""

    issue_us: int
    stream: str
    number: int
    stamp_us: int
    payload: str | None


class Damaged(NamedTuple):
    """The start of a line that cannot be parsed."""

    text: str


class RecFile:
    """Iterates over a .rec file's declarations, samples and damaged lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.line = 0
        self.launch_us = 0
        self.is_local_time = False
        self.offset = "0"

    def __iter__(self) -> Iterator[Declaration | Sample | Damaged]:
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = enumerate(iter(lambda: file.readline(MAX_REPORT_BYTES), ""), 1)
            self._header(lines)
            for self.line, text in lines:
                if not text.strip():
                    continue
                # RTMaps ends every line, so one without an end may have lost digits.
                if (sample := _SAMPLE.fullmatch(text[:-1])) and text[-1] == "\n":
                    issue, stream, number, stamp, payload = sample.groups()
                    yield Sample(_us(issue), stream, int(number), _us(stamp or issue), payload)
                elif declared := _DECLARATION.fullmatch(text):
                    element_type = _ELEMENT_TYPES.get(int(declared[3], 16) & ~_VECTOR_FLAG)
                    yield Declaration(declared[2], declared[4], element_type)
                else:
                    yield Damaged(text.strip()[:60])

    def _header(self, lines: Iterator[tuple[int, str]]) -> None:
        for self.line, text in lines:
            if text.strip() == "[Data]":
                return
            if text.startswith("Offset (sec)"):
                self.offset = text.partition(":")[2].strip()
            # Where a second time follows the first, it is UTC.
            if text.startswith("Launched at") and (times := _LAUNCH.findall(text)):
                try:
                    launch = datetime.strptime(" ".join(times[-1]), "%H:%M:%S.%f %d/%m/%Y")
                except ValueError:
                    raise UserError(f"{self.path}, line {self.line}: that is no date.") from None
                self.is_local_time = len(times) == 1
                self.launch_us = (
                    round(launch.replace(tzinfo=timezone.utc).timestamp() * 1000) * 1000
                )
            if self.line > _MAX_HEADER_LINES:
                break
        raise UserError(f"{self.path} has no [Data] line, so it is no RTMaps recording in UTF-8.")


def _us(text: str) -> int:
    whole, _, fraction = text.partition(".")
    seconds = 0
    for part in whole.split(":"):
        seconds = seconds * 60 + int(part)
    return seconds * 10**6 + int(fraction)


class BinaryStream:
    """Reads the side files of a `numeric_binary` stream. Raises ValueError."""

    def __init__(self, rec: Path, declaration: Declaration, files: ExitStack) -> None:
        if declaration.element_type is None:
            raise ValueError("its elements are of an unknown type")
        name = declaration.stream.replace(".", "_")
        if Path(name).name != name:
            raise ValueError("its name is no file's")
        candidates = [folder / f"{rec.stem}_{name}" for folder in (rec.parent, rec.parent / name)]
        try:
            stem = next(
                (each for each in candidates if Path(f"{each}.bin").is_file()), candidates[0]
            )
            self._data = files.enter_context(open(f"{stem}.bin", "rb"))  # noqa: SIM115
            self._offsets = files.enter_context(open(f"{stem}.idx", "rb"))  # noqa: SIM115
            info = Path(f"{stem}.inf")
            is_big = info.is_file() and info.read_bytes().startswith(b"BE")
        except FileNotFoundError as error:
            raise ValueError(f"{error.filename} is missing") from None
        except OSError as error:
            raise ValueError(f"{error.filename} cannot be read: {error.strerror}") from None
        self._type = np.dtype((">" if is_big else "<") + declaration.element_type)

    def read(self, number: int, *, is_last: bool) -> list[Any]:
        """Returns the elements of the sample with this number."""
        self._offsets.seek(min(8 * number, 2**40))
        entries = self._offsets.read(16)
        # A recorder that was stopped may not have written the last sample's end.
        if len(entries) < (8 if is_last else 16):
            raise ValueError("its .idx file ends before it")
        size = self._data.seek(0, 2)
        start, end = (
            struct.unpack("<QQ", entries)
            if len(entries) == 16
            else (*struct.unpack("<Q", entries[:8]), size)
        )
        if not start <= end <= min(size, start + MAX_REPORT_BYTES):
            raise ValueError("its .bin file ends before it")
        self._data.seek(start)
        elements: list[Any] = np.frombuffer(self._data.read(end - start), self._type).tolist()
        return elements
