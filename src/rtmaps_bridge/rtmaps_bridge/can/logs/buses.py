"""Gives each bus of a log to its adapters, and keeps two buses from passing for one."""

from fusion_core import UserError
from fusion_core.adapters import Findings
from rtmaps_bridge.can import pgn
from rtmaps_bridge.can.adapter import CanAdapter
from rtmaps_bridge.can.frame import Frame, bus_name

# A gateway's copy equals the frame before it. It may lag, but not by this many in a row.
_MAX_CONTRADICTIONS = 10


def is_for(adapter: CanAdapter, channel: str, counts_from_zero: bool) -> bool:
    """Returns whether the bus that a log calls `channel` is this adapter's."""
    settings = adapter.settings
    if counts_from_zero and settings.channel and not settings.log_channel:
        return settings.channel in (channel, f"can{channel}", f"vcan{channel}")
    return adapter.is_own(channel)


class BusConflictCheck:
    """Detects one J1939 sender on two buses, for an adapter that has no `channel`."""

    def __init__(self, adapter: str, findings: Findings) -> None:
        self._advice = (
            f"Give the adapter '{adapter}' a 'channel', and any other bus its own adapter."
        )
        self._findings = findings
        self.only_bus: str | None = None
        """While all frames are of this bus, there is no need to `take` them."""
        self._has_reported = False
        self._first_buses: dict[int, str] = {}
        self._noted: set[str] = set()
        self._latest: dict[tuple[int, int], tuple[Frame, int]] = {}

    def take(self, frame: Frame, made_report: bool) -> None:
        """Checks a frame. Raises UserError if its sender keeps disagreeing across two buses."""
        # Until a report has been made, there is none that could be of the wrong bus.
        if self._has_reported or made_report:
            self.only_bus = None if self._has_reported else frame.channel
            self._has_reported = True
            self._check(frame)

    def _check(self, frame: Frame) -> None:
        if not frame.is_extended:
            return
        group = pgn.pgn_of(frame.id)
        first = self._first_buses.setdefault(group, frame.channel)
        if first != frame.channel and frame.channel not in self._noted:
            self._noted.add(frame.channel)
            self._findings.note(
                f"PGN {group} is on both {bus_name(first)} and {bus_name(frame.channel)}. Only one "
                f"sender is used: the lowest address, on the first bus by name. {self._advice}"
            )
        sender = (group, pgn.sender_of(frame.id))
        last, contradictions = self._latest.get(sender, (frame, 0))
        if last.channel != frame.channel:
            contradictions = 0 if last.data == frame.data else contradictions + 1
        if contradictions > _MAX_CONTRADICTIONS:
            buses = " and ".join(map(bus_name, sorted((last.channel, frame.channel))))
            raise UserError(
                f"The id 0x{frame.id:08X} is on both {buses}, with different data. {self._advice}"
            )
        self._latest[sender] = (frame, contradictions)
