"""Reads candump's output: the layout of `-l`, and that of its screen."""

import re
from datetime import datetime, timezone
from itertools import islice, pairwise
from pathlib import Path

from fusion_core import UserError
from fusion_core.adapters import SECOND_NS, BoundedCache, Findings
from rtmaps_bridge.can.frame import Frame, count_error_frame, count_remote_frame, frame_of
from rtmaps_bridge.can.logs.log import TextLog, decimal_ns, hex_bytes

_FLAGS = re.IGNORECASE | re.ASCII
_TIME = r"\((?:(\d{4}-\d\d-\d\d \d\d:\d\d:)(?=\d\d\.))?(-?\d{1,12}\.\d{1,9})\)\s+"
_ID = r"([0-9A-F]{3}|[0-9A-F]{8})"
_LOG = re.compile(
    _TIME
    + rf"(\S+)\s+{_ID}#(?:(R)\d?|(?:#[0-9A-F])?((?:[0-9A-F]{{2}}){{0,64}}))(?:_\w)?(?:\s+[RT])?",
    _FLAGS,
)
# Nearly every line of `-l`. Its bus and id repeat, so they are parsed once.
_USUAL = re.compile(r"\((\d{1,12})\.(\d{6})\) (\S+ [0-9A-F]+)#([0-9A-F]{0,16})", re.ASCII)
_MAX_IDS = 10_000
_from_hex = bytes.fromhex
_SCREEN_FRAME = rf"(\S+)\s+(?:[RT]X [B-] [E-]\s+)?{_ID}\s+[\[{{](\d\d?)[\]}}](.*)"
_SCREEN = re.compile(_TIME + _SCREEN_FRAME, _FLAGS)
_UNTIMED = re.compile(_SCREEN_FRAME, _FLAGS)
# Set in the id of the frames by which a controller reports trouble on the bus.
_ERROR_FLAG = 0x20000000
_LINES_TO_JUDGE_TIMES = 200


class Candump(TextLog):
    """A log of can-utils' candump, with absolute times, dates or the pauses between frames."""

    def __init__(self, path: Path, findings: Findings) -> None:
        super().__init__(path, findings)
        self._ids: BoundedCache[str, tuple[str, int, bool]] = BoundedCache(_MAX_IDS)
        lines = list(islice(self.lines(), _LINES_TO_JUDGE_TIMES))
        if lines and lines[0].startswith("***BUSMASTER"):
            raise UserError(f"{path} is BusMaster's own log. Export it as .asc with its converter.")
        times = [decimal_ns(m[2]) for line in lines if (m := _SCREEN.fullmatch(line)) and not m[1]]
        if not times and any(_UNTIMED.fullmatch(line) for line in lines):
            raise UserError(f"{path} has no times. Record with `candump -l` or `candump -ta`.")
        # `-tz` and `-td` both start at zero. Only pauses between frames keep going up and down.
        falls = sum(after <= before for before, after in pairwise(times))
        self._elapsed_ns = 0 if times[:1] == [0] and falls > len(times) / 5 else None

    def parse(self, line: str) -> Frame | None:
        if self._elapsed_ns is not None or not (usual := _USUAL.fullmatch(line)):
            return self._parse_any(line)
        seconds, microseconds, name, text = usual.groups()
        if known := self._ids.get(name):
            channel, frame_id, is_extended = known
            stamp_ns = int(seconds + microseconds) * 1000
            return frame_of((stamp_ns, channel, frame_id, is_extended, _from_hex(text)))
        if frame := self._parse_any(line):
            self._ids.keep(name, (frame.channel, frame.id, frame.is_extended))
        return frame

    def _parse_any(self, line: str) -> Frame | None:
        if match := _LOG.fullmatch(line):
            date, seconds, channel, digits, remote, text = match.groups()
            data = b"" if remote else bytes.fromhex(text)
        elif match := _SCREEN.fullmatch(line):
            date, seconds, channel, digits, length, rest = match.groups()
            remote = "remote" in rest[:12]
            data = b"" if remote else hex_bytes(rest.split(), int(length))
        elif line.startswith(("#", "DROPCOUNT")):
            return None
        else:
            raise ValueError(line)
        stamp_ns, frame_id = self._stamp(date, seconds), int(digits, 16)
        if frame_id & _ERROR_FLAG:
            count_error_frame(self.findings, channel, self.location)
        elif remote:
            count_remote_frame(self.findings, channel)
        else:
            return Frame(stamp_ns, channel, frame_id, len(digits) > 3, data)
        return None

    def _stamp(self, date: str | None, seconds: str) -> int:
        stamp_ns = decimal_ns(seconds)
        if date:
            self.is_local_time = True
            minute = datetime.fromisoformat(date + "00").replace(tzinfo=timezone.utc)
            return int(minute.timestamp()) * SECOND_NS + stamp_ns
        if self._elapsed_ns is not None:
            stamp_ns = self._elapsed_ns = self._elapsed_ns + stamp_ns
        return stamp_ns
