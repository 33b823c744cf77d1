"""Reads Vector's .asc logs. python-can's adds up no relative times, and ends at a cut line."""

import re
from datetime import datetime, timezone

from fusion_core import UserError
from fusion_core.clock import SECOND_NS
from rtmaps_bridge.can.frame import Frame, count_error_frame, count_remote_frame
from rtmaps_bridge.can.logs.log import TextLog, decimal_ns, fits_id, hex_bytes, unsigned

_DATE = re.compile(
    r"(?:date|begin triggerblock)\s+\S+\s+(\S+)\s+(\d+)\s+"
    r"(\d+):(\d+):([\d.]+)\s*([ap]m)?\s+(\d{4})",
    re.IGNORECASE,
)
_BASE = re.compile(r"base\s+(hex|dec)(?:\s+timestamps\s+(absolute|relative))?")
# CANoe writes its dates in English or German.
_MONTHS = (
    "jan",
    "feb",
    "mar|m.r|mrz",
    "apr",
    "ma[yi]",
    "jun",
    "jul",
    "aug",
    "sep",
    "o[ck]t",
    "nov",
    "de[cz]",
)
_HEADER_STARTS = ("date", "base", "internal", "no internal", "begin", "end", "//")
_DIRECTIONS = ("Rx", "Tx")


class Asc(TextLog):
    _start_ns = 0
    _base = 16
    _is_relative = False
    _elapsed_ns = 0
    _has_frames = False

    def parse(self, line: str) -> Frame | None:
        words = line.split()
        if not line[0].isdecimal():
            self._header(line, words)
            return None
        # In a relative log each event counts from the one before it, whatever their kinds.
        self._elapsed_ns = decimal_ns(words[0]) + (self._elapsed_ns if self._is_relative else 0)
        self._has_frames = True
        if words[1] == "CANFD":
            return self._fd_frame(words[2], words[3:])
        return self._classic_frame(words[1], words[2:]) if words[1].isdecimal() else None

    def _header(self, line: str, words: list[str]) -> None:
        if not line.lower().startswith(_HEADER_STARTS):
            raise ValueError(line)
        if words[0].lower() == "base":
            if not (base := _BASE.fullmatch(line.lower())):
                raise UserError(
                    f"{self.place}: this should read like 'base hex timestamps absolute'."
                )
            self._base = 10 if base[1] == "dec" else 16
            self._is_relative = base[2] == "relative"
        # Times count from the start of the measurement, also in later trigger blocks.
        elif not self._has_frames and (date := _DATE.match(line)):
            name, day, hour, minute, seconds, half, year = date.groups()
            months = [n for n, each in enumerate(_MONTHS, 1) if re.fullmatch(each, name.lower())]
            if not months:
                raise UserError(f"{self.place}: '{name}' is no English or German month.")
            hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
            start = datetime(
                int(year), months[0], int(day), hours, int(minute), tzinfo=timezone.utc
            )
            self._start_ns = int(start.timestamp()) * SECOND_NS + decimal_ns(seconds)
        elif not self._has_frames and words[0].lower() == "date":
            raise ValueError(line)

    def _classic_frame(self, channel: str, words: list[str]) -> Frame | None:
        if words[0].lower() == "errorframe":
            count_error_frame(self.findings, channel, self.place)
        elif words[0].endswith(":") or words[1] not in _DIRECTIONS:
            return None  # Statistics, a status, or a request to send.
        elif words[2].lower() == "r":
            count_remote_frame(self.findings, channel)
        else:
            return self._frame(channel, words[0], words[4:], min(unsigned(words[3], self._base), 8))
        return None

    def _fd_frame(self, channel: str, words: list[str]) -> Frame | None:
        if words[1].lower() == "errorframe":
            count_error_frame(self.findings, channel, self.place)
            return None
        # The message's name may stand between the id and the two flags.
        rest = words[2:] if words[2] in ("0", "1") else words[3:]
        if words[0] not in _DIRECTIONS:
            return None
        return self._frame(channel, words[1], rest[4:], unsigned(rest[3]))

    def _frame(self, channel: str, name: str, data: list[str], length: int) -> Frame:
        # A decimal number at the end of a line that is cut may have lost digits.
        whole, base = data[:-1] if self.may_be_cut else data, self._base
        if base == 16:
            content = hex_bytes(data, length)
        elif len(content := bytes(unsigned(word) for word in whole[:length])) < length:
            raise ValueError(data)
        # A log with messages' names gives the id behind the data, in decimal.
        if "ID" in data and not _is_id(name, base):
            name, base = whole[data.index("ID") + 2], 10
        frame_id, is_extended = unsigned(name.rstrip("xX"), base), name[-1] in "xX"
        return Frame(self._start_ns + self._elapsed_ns, channel, frame_id, is_extended, content)


def _is_id(name: str, base: int) -> bool:
    """Names such as EEC1 and ACC are hexadecimal too, but too large."""
    try:
        return fits_id(unsigned(name.rstrip("xX"), base), name[-1] in "xX")
    except ValueError:
        return False
