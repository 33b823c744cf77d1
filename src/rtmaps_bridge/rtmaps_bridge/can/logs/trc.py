"""Reads PEAK's .trc logs. python-can's reader takes a line that is cut short for a whole frame."""

from fusion_core import UserError
from fusion_core.adapters import SECOND_NS
from rtmaps_bridge.can.frame import Frame, count_error_frame, count_remote_frame
from rtmaps_bridge.can.logs.log import TextLog, decimal_ns, hex_bytes, unsigned

# In PEAK's letters: number, offset, bus, type, id, reserved, length code or length, data.
_COLUMNS = {"1.0": "NOILD", "1.1": "NOTILD", "1.2": "NOBTILD", "1.3": "NOBTIRLD", "2.0": "NOTIdlD"}
_DATA_TYPES = ("Rx", "Tx", "DT", "FD", "FB", "FE", "BI")
_ERROR_TYPES = ("Error", "Warng", "ER")
# Statuses, counters and events.
_OTHER_TYPES = ("ST", "EC", "EV", "PE", "OF", "EN")
_FD_LENGTHS = (*range(9), 12, 16, 20, 24, 32, 48, 64)
# The start time counts days from the end of 1899.
_DAY_NS = 86_400 * SECOND_NS
_DAYS_TO_1970 = 25_569
_MILLISECOND_NS = 1_000_000


class Trc(TextLog):
    """A PEAK trace of version 1.0 to 2.0, or a later one with a $COLUMNS line."""

    _start_ns = 0
    _columns: str | None = _COLUMNS["1.0"]

    def parse(self, line: str) -> Frame | None:
        if line.startswith(";"):
            self._header(*line.partition("=")[::2])
            return None
        if self._columns is None:
            raise UserError(f"{self.location}: a trace of this version needs a $COLUMNS line.")
        words = line.split()
        cells = dict(zip(self._columns, words, strict=False))
        kind, channel = cells.get("T", "Rx"), cells.get("B", "1")
        data = words[len(self._columns) - 1 :]
        if kind in _ERROR_TYPES or cells.get("I") == "FFFFFFFF":
            count_error_frame(self.findings, channel, self.location)
        elif kind == "RR" or data[:1] == ["RTR"]:
            count_remote_frame(self.findings, channel)
        elif kind in _DATA_TYPES:
            if len(words) < len(self._columns) - 1:
                raise ValueError(line)
            length = unsigned(cells["l"]) if "l" in cells else _FD_LENGTHS[unsigned(cells["L"])]
            stamp_ns = self._start_ns + decimal_ns(cells["O"], _MILLISECOND_NS)
            frame_id, is_extended = unsigned(cells["I"], 16), len(cells["I"]) > 4
            return Frame(stamp_ns, channel, frame_id, is_extended, hex_bytes(data, length))
        elif kind in _OTHER_TYPES:
            self.count_event()
        else:
            raise ValueError(line)
        return None

    def _header(self, name: str, value: str) -> None:
        if name == ";$FILEVERSION":
            self._columns = _COLUMNS.get(value)
        elif name == ";$COLUMNS":
            self._columns = value.replace(",", "")
            before_data = {*self._columns[:-1]} if self._columns.endswith("D") else set()
            if not {*"OI"} <= before_data or not {*"lL"} & before_data:
                raise UserError(f"{self.location}: the columns lack time, id, length or data.")
        elif name == ";$STARTTIME":
            start_ns = decimal_ns(value, _DAY_NS) - _DAYS_TO_1970 * _DAY_NS
            self._start_ns = max(round(start_ns, -3), 0)
            self.is_local_time = bool(self._start_ns)
