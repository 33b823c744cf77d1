"""A CAN log as a recording: each frame goes to the profile's CAN adapters."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from fusion_core import DataContainer
from fusion_core.adapters import BoundedCache, Findings, Recording, RecordingSetup, SourceSelector
from rtmaps_bridge.can.adapter import CanAdapter
from rtmaps_bridge.can.frame import Frame, bus_name
from rtmaps_bridge.can.logs.buses import BusConflictCheck, is_for
from rtmaps_bridge.can.logs.formats import FORMATS, is_log, open_log
from rtmaps_bridge.can.logs.log import Log
from rtmaps_bridge.files.compression import format_suffix
from rtmaps_bridge.files.stamp_outliers import StampOutlierFilter

# An MF4 file may hold decoded signals too, so it is a recording of its own kind.
_SUFFIXES = [suffix for suffix in FORMATS if suffix != ".mf4"]
# Far more than any logger has. A damaged log can make up names without end.
_MAX_BUSES, _MAX_IDS = 256, 10_000


class _Decoding:
    """The decoders that the logs of one drive share.

    One bus's gear gives the sign to another's speed, and a scan goes on in the next file.
    """

    def __init__(self, adapters: list[CanAdapter], findings: Findings) -> None:
        self.decoders = {each: each.new_decoder() for each in adapters}
        self.source_selector = SourceSelector(findings)
        self.unfinished: set[Recording] = set()
        self.conflict_checks = {each: BusConflictCheck(each.name, findings) for each in adapters}


class CanLogRecording(Recording):
    """Routes each frame of a log to the adapters of its bus, and yields their reports."""

    description = f"a CAN log ({', '.join(_SUFFIXES)}, each also as .gz)"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return is_log(path) and format_suffix(path) in _SUFFIXES

    def __init__(
        self, path: Path, setup: RecordingSetup, new_log: Callable[[], Log] | None = None
    ) -> None:
        super().__init__(path, setup)
        self._adapters = [adapter for adapter in setup.adapters if isinstance(adapter, CanAdapter)]
        self._shared = setup.shared
        self._new_log = new_log or partial(open_log, path, self.findings)
        self._location: Callable[[], str] = lambda: str(path)

    @property
    def location(self) -> str:
        return self._location()

    def arrivals(self) -> Iterator[tuple[int, DataContainer | None]]:
        if CanLogRecording not in self._shared:
            self._shared[CanLogRecording] = _Decoding(self._adapters, self.findings)
        shared: _Decoding = self._shared[CanLogRecording]
        shared.unfinished.add(self)
        decoders, admits, conflict_checks = (
            shared.decoders,
            shared.source_selector.admits,
            shared.conflict_checks,
        )
        log = self._new_log()
        owners: BoundedCache[str, list[CanAdapter]] = BoundedCache(_MAX_BUSES)
        # By bus and id. Most of a truck's frames are of no use, and are only counted.
        unused: BoundedCache[tuple[object, ...], str] = BoundedCache(_MAX_IDS)
        leave = self.findings.leave
        stamp_ns: int | None = None
        for frame in self._valid_frames(log):
            if label := unused.get(name := frame[1:4]):
                leave(label)
                continue
            channel = frame.channel
            if (adapters := owners.get(channel)) is None:
                self.local_clock = format_suffix(self.path) if log.is_local_time else ""
                own = [each for each in decoders if is_for(each, channel, log.counts_from_zero)]
                adapters = owners.keep(channel, own)
            uses = [
                (adapter, reports)
                for adapter in adapters
                if (reports := decoders[adapter].decode(frame)) is not None
            ]
            if not uses:
                leave(frame.label)
                if not any(each.sees_every_frame for each in decoders.values()):
                    unused.keep(name, frame.label)
                continue
            stamp_ns, self.progress = frame.stamp_ns, log.progress
            yield stamp_ns, None
            for adapter, reports in uses:
                if conflict_checks[adapter].only_bus != channel:
                    conflict_checks[adapter].take(frame, bool(reports))
                for report in reports:
                    if admits(report.sensor, adapter.name, stamp_ns):
                        yield stamp_ns, report
        shared.unfinished.remove(self)
        self.progress = 1.0
        if stamp_ns is None:
            self._note_foreign_buses(owners)
            return
        for adapter, decoder in () if shared.unfinished else decoders.items():
            for report in decoder.finish():
                if admits(report.sensor, adapter.name, stamp_ns):
                    yield stamp_ns, report

    def narrow(self, sensors: Collection[str]) -> None:
        for decoder in self._shared[CanLogRecording].decoders.values():
            decoder.narrow(sensors)

    def _valid_frames(self, log: Log) -> StampOutlierFilter[Frame]:
        def on_outlier(number: int) -> None:
            self.findings.skip("frames with a damaged time", log.location_of(number))

        frames = StampOutlierFilter(log, lambda: log.number, on_outlier)
        self._location = lambda: log.location_of(frames.position)
        return frames

    def _note_foreign_buses(self, owners: dict[str, list[CanAdapter]]) -> None:
        if self._adapters and (foreign := [bus for bus, own in owners.items() if not own]):
            self.findings.note(
                f"No adapter is for {', '.join(map(bus_name, foreign))} of {self.path}. If one "
                f"should be, give it `log_channel: {foreign[0]}`."
            )
