"""Reads the logs of `candump -l`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from fusion_core.clock import SECOND_NS
from fusion_core.inputs.findings import Findings
from rtmaps_bridge.can.frame import Frame

_LINE = re.compile(
    r"\s*\((\d{1,12})\.(\d{1,9})\)\s+(\S+)\s+([0-9A-F]{3}|[0-9A-F]{8})"
    r"#(?:(R)\d?|(?:#[0-9A-F])?((?:[0-9A-F]{2}){0,64}))(?:_[0-9A-F])?(?:\s+[RT])?\s*",
    re.IGNORECASE | re.ASCII,
)
# Set in the id of the frames by which a controller reports trouble on the bus.
_ERROR_FLAG = 0x20000000
# Far more than a CAN FD frame takes. A longer line is read in pieces, and skipped.
_LONGEST_LINE = 4096
_LINES_BETWEEN_PROGRESS = 4096


class Candump:
    def __init__(self, path: Path, findings: Findings) -> None:
        self._path = path
        self._findings = findings
        self.line = 0
        self.progress = 0.0

    def __iter__(self) -> Iterator[Frame]:
        size, skip = self._path.stat().st_size, self._findings.skip
        with self._path.open(encoding="utf-8-sig", errors="replace") as file:
            for self.line, text in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
                if self.line % _LINES_BETWEEN_PROGRESS == 0:
                    self.progress = os.lseek(file.fileno(), 0, os.SEEK_CUR) / size
                match = _LINE.fullmatch(text)
                if not match:
                    if text.strip() and not text.startswith("#"):
                        example = f"line {self.line}: {text.strip()[:60]!r}"
                        skip(
                            f"lines of {self._path.name} that are no candump frame in UTF-8",
                            example,
                        )
                    continue
                seconds, fraction, channel, digits, remote, data = match.groups()
                frame_id = int(digits, 16)
                if frame_id & _ERROR_FLAG:
                    skip(f"error frames on {channel}", f"{self._path.name}, line {self.line}")
                elif remote:
                    self._findings.leave(f"remote frames on {channel}")
                else:
                    stamp_ns = int(seconds) * SECOND_NS + int(fraction.ljust(9, "0"))
                    yield Frame(stamp_ns, channel, frame_id, len(digits) > 3, bytes.fromhex(data))
        self.progress = 1.0
