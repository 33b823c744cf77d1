"""Reads Vector's .asc logs. python-can's adds up no relative times, and ends at a cut line."""

import re
from itertools import islice, pairwise

from fusion_core import UserError
from fusion_core.adapters import SECOND_NS
from rtmaps_bridge.can.frame import Frame, count_error_frame, count_remote_frame
from rtmaps_bridge.can.logs.asc_date import date_ns
from rtmaps_bridge.can.logs.log import TextLog, decimal_ns, fits_id, hex_bytes, unsigned

# BusMaster does not say what its times are, and goes on with the next line's words.
_BASE = re.compile(
    r"base\s+(hex|dec)(?:\s+timestamps\s+(absolute|relative))?"
    r"(?:\s+(?:no\s+)?internal\s+events\s+logged)?\s*(?://.*)?"
)
_TIME = re.compile(r"-?\d{1,15}[.,]\d+(?=\s)")
_HEADER_STARTS = ("date", "base", "internal", "no internal", "begin", "end", "//")
_DIRECTIONS = {"Rx", "Tx", "RX", "TX", "rx", "tx"}
_LINES_TO_JUDGE_TIMES = 200
_DAY_NS = 86_400 * SECOND_NS
# A bus may be silent for this long after logging has started.
_MAX_WAIT_NS = 600 * SECOND_NS


class Asc(TextLog):
    """A Vector ASCII log: classic and FD frames, hex or decimal, absolute or relative times."""

    _start_ns = 0
    _base = 16
    _is_relative = False
    _names_its_times = False
    _elapsed_ns = 0
    _has_frames = False

    def parse(self, line: str) -> Frame | None:
        words = line.split()
        if not line[0].isdecimal() and line[0] != "-":
            self._header(line, words)
            return None
        # In a relative log each event counts from the one before it, whatever their kinds.
        self._elapsed_ns = decimal_ns(words[0]) + (self._elapsed_ns if self._is_relative else 0)
        if not self._has_frames:
            self._has_frames = True
            if not self._names_its_times:
                self._judge_times()
        if words[1].isdecimal():
            return self._classic_frame(words[1], words[2:])
        if words[1] == "CANFD" and words[2].isdecimal():
            return self._fd_frame(words[2], words[3:])
        self.count_event()
        return None

    def _header(self, line: str, words: list[str]) -> None:
        lower = line.lower()
        if not lower.startswith(_HEADER_STARTS):
            raise ValueError(line)
        if words[0].lower() == "base":
            if not (base := _BASE.fullmatch(lower)):
                raise UserError(
                    f"{self.location}: this should read like 'base hex timestamps absolute'."
                )
            self._base = 10 if base[1] == "dec" else 16
            self._is_relative, self._names_its_times = base[2] == "relative", bool(base[2])
        # Times count from the start of the measurement, also in later trigger blocks.
        elif not self._has_frames and lower.startswith(("date", "begin")):
            if (start_ns := date_ns(lower)) is not None:
                self._start_ns, self.is_local_time = start_ns, True
            elif lower.startswith("date"):
                self.findings.note(
                    f"{self.location}: {line[:60]!r} is not read as a date, as it is not like "
                    "'date Tue Nov 14 22:13:20 2023'. Without one, times count from zero."
                )

    def _judge_times(self) -> None:
        """Works out what the times count from, for a header that does not say."""
        lines = islice(Asc(self.path, self.findings).lines(), _LINES_TO_JUDGE_TIMES)
        times = [decimal_ns(match[0]) for line in lines if (match := _TIME.match(line))]
        # Only the pauses between frames keep going up and down, or stay the same throughout.
        falls = sum(after < before for before, after in pairwise(times))
        if falls > max(2, len(times) / 10) or (len(times) > 3 and len({*times[1:]}) == 1):
            raise UserError(
                f"{self.path} does not say what its times are, and they do not rise. If each "
                "counts from the one before, its header needs 'base hex timestamps relative'."
            )
        # BusMaster can write the time of day, and then its first is that of the header.
        time_of_day_ns = self._start_ns % _DAY_NS
        if -SECOND_NS < self._elapsed_ns - time_of_day_ns < min(_MAX_WAIT_NS, time_of_day_ns):
            self._start_ns -= time_of_day_ns

    def _classic_frame(self, channel: str, words: list[str]) -> Frame | None:
        if words[0].lower() == "errorframe":
            count_error_frame(self.findings, channel, self.location)
        elif words[0].endswith(":") or words[1] not in _DIRECTIONS:
            self.count_event()  # Statistics, a status, or a request to send.
        elif words[2].lower() == "r":
            count_remote_frame(self.findings, channel)
        else:
            return self._frame(channel, words[0], words[4:], min(unsigned(words[3], self._base), 8))
        return None

    def _fd_frame(self, channel: str, words: list[str]) -> Frame | None:
        if words[1].lower() == "errorframe":
            count_error_frame(self.findings, channel, self.location)
            return None
        if words[0] not in _DIRECTIONS:
            self.count_event()
            return None
        # The message's name may stand between the id and the two flags.
        rest = words[2:] if words[2] in ("0", "1") else words[3:]
        length = unsigned(rest[3])
        if not length and unsigned(rest[2], 16):  # It has a length code, and no data.
            count_remote_frame(self.findings, channel)
            return None
        return self._frame(channel, words[1], rest[4:], length)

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
