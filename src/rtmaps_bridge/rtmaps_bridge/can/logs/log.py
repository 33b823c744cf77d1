"""The base classes of the CAN log readers, and the parsing that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from io import TextIOWrapper
from pathlib import Path

from fusion_core import UserError
from fusion_core.adapters import SECOND_NS, Findings
from rtmaps_bridge.can.frame import Frame
from rtmaps_bridge.files.compression import unpacked

# Far more than a CAN FD frame takes. A longer line is read in pieces, and skipped.
_MAX_LINE_LENGTH = 4096
_LINES_BETWEEN_PROGRESS = 4096
_MAX_DATA_BYTES = 64
# How many standard ids there are, and how many extended ones.
_IDS = 2**11, 2**29


class Log(ABC):
    """Iterates once over the frames of one log file."""

    unit = "frame"
    # Both are known by the first frame.
    is_local_time = False
    """Its times count from a date that has no time zone."""
    counts_from_zero = False
    """It calls the first bus 0, where most formats call it 1."""

    def __init__(self, path: Path, findings: Findings) -> None:
        self.path = path
        self.findings = findings
        self.number = 0
        """Of the line or frame that was read last."""
        self.progress = 0.0

    @property
    def location(self) -> str:
        """The file and the line or frame that was read last, for error messages."""
        return self.location_of(self.number)

    def location_of(self, number: int) -> str:
        return f"{self.path}, {self.unit} {number}"

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...


class BinaryLog(Log):
    """A log that a library reads. If it is damaged, the frames before the damage are kept."""

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Yields the frames. It may raise whatever the format's library does."""

    def __iter__(self) -> Iterator[Frame]:
        try:
            yield from self.frames()
        except UserError:
            raise
        except Exception as error:  # What a damaged file raises depends on where it is damaged.
            if not self.number:
                raise UserError(
                    f"{self.path} is damaged, or no log of its kind: {error!r}"
                ) from None
            self.note_cut()

    def note_cut(self) -> None:
        self.findings.note(f"{self.path} is cut off or damaged after frame {self.number:,}.")


class TextLog(Log):
    """A log with a frame on each line. Damaged lines are counted and skipped."""

    unit = "line"
    _text = "\n"

    @property
    def may_be_cut(self) -> bool:
        """Whether the line that was read last has no end."""
        return not self._text[-1].isspace()

    @abstractmethod
    def parse(self, line: str) -> Frame | None:
        """Returns a line's data frame, or None if it has none. Raises ValueError if damaged."""

    def __iter__(self) -> Iterator[Frame]:
        parse = self.parse
        for line in self.lines():
            try:
                if (frame := parse(line)) is None:
                    continue
                if frame.id >= _IDS[frame.is_extended] or len(frame.data) > _MAX_DATA_BYTES:
                    raise ValueError(line)
            except (ValueError, IndexError, OverflowError):
                what = f"lines of {self.path.name} that are damaged, or not UTF-8"
                self.findings.skip(what, f"line {self.number}: {line[:60]!r}")
                continue
            yield frame

    def count_event(self) -> None:
        self.findings.leave("events that are no CAN frames, such as statistics")

    def lines(self) -> Iterator[str]:
        """Yields the stripped lines that are not empty, and updates `number` and `progress`."""
        with (
            unpacked(self.path, self.findings) as (content, progress),
            TextIOWrapper(content, encoding="utf-8-sig", errors="replace") as file,
        ):
            for self.number, text in enumerate(
                iter(partial(file.readline, _MAX_LINE_LENGTH), ""), 1
            ):
                if self.number % _LINES_BETWEEN_PROGRESS == 0:
                    self.progress = progress()
                if line := text.strip():
                    self._text = text
                    yield line


def fits_id(frame_id: int, is_extended: bool) -> bool:
    return frame_id < _IDS[is_extended]


def unsigned(text: str, base: int = 10) -> int:
    """Parses digits alone, where `int` would also take a sign or an underscore."""
    if not text.isalnum():
        raise ValueError(text)
    return int(text, base)


def decimal_ns(text: str, unit_ns: int = SECOND_NS) -> int:
    """Parses a decimal time into exact nanoseconds, which a float cannot hold.

    A comma may stand for the point.
    """
    whole, _, fraction = text.replace(",", ".").partition(".")
    if not (whole + fraction).isdecimal() or len(whole) > 15:
        if text.startswith("-") and text[1:2].isdecimal():  # From before a trigger.
            return -decimal_ns(text[1:], unit_ns)
        raise ValueError(text)
    return int(whole + fraction) * unit_ns // int(10 ** len(fraction))


def hex_bytes(words: list[str], count: int) -> bytes:
    """Parses `count` hex bytes. Raises ValueError if the line is cut, even in its last byte."""
    if len(words) < count or any(len(word) != 2 for word in words[:count]):
        raise ValueError(words)
    return bytes.fromhex("".join(words[:count]))
