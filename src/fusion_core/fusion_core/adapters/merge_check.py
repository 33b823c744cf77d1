"""Checks that several recordings make one drive: on one clock, and with no sensor twice."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from fusion_core.adapters.indexed_recording import IndexedRecording
from fusion_core.adapters.recording import Recording
from fusion_core.clock import SECOND_NS
from fusion_core.data.bounded_cache import BoundedCache
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.errors import UserError

# Even files that continue one another are of different drives if they are further apart.
_MAX_GAP_NS = 3600 * SECOND_NS
# The end of one file and the start of the next may share a few reports of a sensor.
_MAX_FILE_SWITCHES = 10
_HOUR_NS = 3600 * SECOND_NS
_MAX_ZONE_HOURS = 14


@dataclass
class _Span:
    """The time and the sensors that one recording has covered so far."""

    recording: Recording
    start_ns: int
    end_ns: int
    sensors: set[str] = field(default_factory=set)


class MergeCheck:
    """Watches merged recordings for a gap between them, or a sensor that two of them give.

    `ends_ns` has the ends of those that seek, and so show only their start and what is wanted.
    """

    def __init__(self, ends_ns: Mapping[Recording, int]) -> None:
        self._ends_ns = ends_ns
        self._spans: dict[Recording, _Span] = {}
        self._last: BoundedCache[tuple[str, str], Recording] = BoundedCache(16 * MAX_SENSORS)
        self._changes: Counter[tuple[str, Recording]] = Counter()

    def add(self, arrival_ns: int, report: DataContainer | None, recording: Recording) -> None:
        """Takes the next arrival of the merged stream. Raises UserError."""
        span = self._spans.get(recording)
        if span is None:
            span = _Span(recording, arrival_ns, self._ends_ns.get(recording, arrival_ns))
            latest = max(self._spans.values(), key=lambda each: each.end_ns, default=None)
            if latest and arrival_ns - latest.end_ns > _MAX_GAP_NS:
                raise _gap_error(latest, span)
            self._spans[recording] = span
        if arrival_ns > span.end_ns:
            span.end_ns = arrival_ns
        if report is None:
            return
        if len(span.sensors) < MAX_SENSORS:
            span.sensors.add(report.sensor)
        what = (report.sensor, next(iter(report), ""))
        last = self._last.get(what) or self._last.keep(what, recording)
        if last is not recording:
            self._last[what] = recording
            self._changes[report.sensor, recording] += 1
            if self._changes[report.sensor, recording] > _MAX_FILE_SWITCHES:
                raise UserError(
                    f"Both {last.path} and {recording.path} give '{report.sensor}' at the same "
                    "time. Leave one out, or say in the profile which adapter it is 'from'."
                )

    def check_one_drive(self) -> None:
        """Raises UserError unless each recording overlaps or continues an earlier one."""
        spans = list(self._spans.values())
        for position, span in enumerate(spans[1:], 1):
            earlier = spans[:position]
            if any(e.end_ns >= span.start_ns or e.sensors & span.sensors for e in earlier):
                continue
            sensors = self._all_sensors(span)
            if not any(sensors & self._all_sensors(each) for each in reversed(earlier)):
                raise _gap_error(spans[0], span)

    def _all_sensors(self, span: _Span) -> set[str]:
        recording = span.recording
        if isinstance(recording, IndexedRecording) and recording in self._ends_ns:
            return recording.sensor_names()
        return span.sensors


def check_time_zones(starts_ns: Mapping[Recording, int]) -> None:
    """Refuses to merge local time with another clock, given the unshifted recordings' starts."""
    local = next((each for each in starts_ns if each.local_clock), None)
    if local is None:
        return
    other = next((each for each in starts_ns if each.local_clock != local.local_clock), None)
    if other is None:
        return
    hours = round((starts_ns[local] - starts_ns[other]) / _HOUR_NS)
    hours = hours if 0 < abs(hours) <= _MAX_ZONE_HOURS else 1
    other_clock = "another such clock" if other.local_clock else "UTC"
    raise UserError(
        f"{local.path} has no time zone, so it cannot be merged with {other.path} as it is. It "
        f"starts at {_date(starts_ns[local])} by its own clock, and the other at "
        f"{_date(starts_ns[other])} by {other_clock}. Add the difference of the clocks to its "
        f"name: {local.path}@{-hours:+}h if it is {abs(hours)} h "
        f"{'ahead' if hours > 0 else 'behind'}, or {local.path}@+0 if they agree."
    )


def _date(stamp_ns: int) -> str:
    try:
        return str(datetime(1970, 1, 1) + timedelta(seconds=stamp_ns // SECOND_NS))
    except OverflowError:
        return f"{stamp_ns // SECOND_NS:,} s"


def _gap_error(first: _Span, second: _Span) -> UserError:
    offset_s = (second.start_ns - first.start_ns) / SECOND_NS
    return UserError(
        f"{second.recording.path} starts {offset_s:,.3f} s after {first.recording.path} does, and "
        "they share no time: they are of different drives, or on different clocks. To shift one, "
        f"add the seconds to its name, as in {second.recording.path}@-{offset_s:.3f}"
    )
