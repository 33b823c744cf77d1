"""The bases of the log readers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from fusion_core.clock import SECOND_NS
from fusion_core.inputs.findings import Findings
from rtmaps_bridge.can.frame import Frame

# Far more than a CAN FD frame takes. A longer line is read in pieces, and skipped.
_LONGEST_LINE = 4096
_LINES_BETWEEN_PROGRESS = 4096
_MOST_DATA_BYTES = 64


class Log(ABC):
    """One pass through one file."""

    unit = "frame"

    def __init__(self, path: Path, findings: Findings) -> None:
        self.path = path
        self.findings = findings
        self.number = 0
        """Of the line or frame that was read last."""
        self.progress = 0.0

    @property
    def place(self) -> str:
        return f"{self.path}, {self.unit} {self.number}"

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...


class TextLog(Log):
    unit = "line"
    may_be_cut = False
    """The line that was read last has no end."""

    @abstractmethod
    def parse(self, line: str) -> Frame | None:
        """None for a line that holds no data frame. Raises ValueError for a damaged one."""

    def __iter__(self) -> Iterator[Frame]:
        for line in self.lines():
            try:
                frame = self.parse(line)
                if frame and not _is_possible(frame):
                    raise ValueError(line)
            except (ValueError, IndexError, OverflowError):
                what = f"lines of {self.path.name} that are damaged, or not UTF-8"
                self.findings.skip(what, f"line {self.number}: {line[:60]!r}")
                continue
            if frame:
                yield frame

    def lines(self) -> Iterator[str]:
        size = self.path.stat().st_size
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            for self.number, text in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
                if self.number % _LINES_BETWEEN_PROGRESS == 0:
                    self.progress = os.lseek(file.fileno(), 0, os.SEEK_CUR) / size
                if line := text.strip():
                    self.may_be_cut = not text[-1].isspace()
                    yield line


def fits_id(frame_id: int, is_extended: bool) -> bool:
    return frame_id < (2**29 if is_extended else 2**11)


def _is_possible(frame: Frame) -> bool:
    return fits_id(frame.id, frame.is_extended) and len(frame.data) <= _MOST_DATA_BYTES


def unsigned(text: str, base: int = 10) -> int:
    """`int` alone would take a sign or an underscore."""
    if not text.isalnum():
        raise ValueError(text)
    return int(text, base)


def decimal_ns(text: str, unit_ns: int = SECOND_NS) -> int:
    """Exact, which a float is not at today's dates. A comma may stand for the point."""
    whole, _, fraction = text.replace(",", ".").partition(".")
    if not (whole + fraction).isdecimal() or len(whole) > 15:
        raise ValueError(text)
    return int(whole + fraction) * unit_ns // int(10 ** len(fraction))


def hex_bytes(words: list[str], count: int) -> bytes:
    """Refuses a line that is cut short, even within its last byte."""
    if len(words) < count or any(len(word) != 2 for word in words[:count]):
        raise ValueError(words)
    return bytes.fromhex("".join(words[:count]))
