"""Merges recordings into one stream of reports, in the order in which they arrived."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from operator import itemgetter, methodcaller
from pathlib import Path

from fusion_core.adapters.adapter import make_adapters
from fusion_core.adapters.findings import Findings
from fusion_core.adapters.indexed_recording import IndexedRecording, Selection
from fusion_core.adapters.merge_check import MergeCheck, check_time_zones
from fusion_core.adapters.recording import Arrival, Recording, RecordingSetup, open_recording
from fusion_core.adapters.stamping import stamped
from fusion_core.adapters.stretch import WHOLE, RunSpan, Stretch
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer, with_stamp
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.data.units import quantity
from fusion_core.errors import UserError
from fusion_core.profile.profile import Profile
from fusion_core.wire.codec import fits_header

# Recorders write a little out of order. Past this, time has gone back, and the file is two drives.
_MAX_DISORDER_NS = SECOND_NS
_MAX_SHOWN = 8
_CHECK_PROFILE = "Compare that with the profile's channels and topics; --vehicle gives another."

_Arrivals = Iterator[tuple[int, DataContainer | None]]
_from_start: Callable[[Recording], _Arrivals] = methodcaller("arrivals")


class RecordedInput:
    """Opens the recordings of one drive, and iterates over their merged reports in a stretch.

    With `sensors`, it gives only those. Bags seek, and other recordings are read from their start.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        profile: Profile,
        *,
        outputs: bool = False,
        stretch: Stretch = WHOLE,
        sensors: Collection[str] | None = None,
    ) -> None:
        # Absolute, since a plugin may change the working folder.
        shifted = [(p.absolute() if p.exists() else p, s) for p, s in map(_with_shift, paths)]
        self.paths = [path for path, _ in shifted]
        self.name = ", ".join(map(str, paths))
        """As the user gave it."""
        self.findings = Findings()
        self.reached_ns = 0
        """How far a pass over a stretch, or over some sensors, has come."""
        self._profile = profile
        self._outputs = outputs
        self._stretch = stretch
        self._sensors = None if sensors is None else frozenset(sensors)
        self._first_ns: int | None = None
        self._starts_ns: dict[Recording, int] = {}
        self._progress_before: float | None = None
        self._names: set[str] = set()
        adapters = make_adapters(profile, self.findings)
        self._setups = {
            shift_ns or 0: RecordingSetup(profile, adapters, self.findings, outputs)
            for _, shift_ns in shifted
        }
        self._recordings = {
            open_recording(path, self._setups[shift_ns or 0]): shift_ns
            for path, shift_ns in shifted
        }
        self._indexed = [each for each in self._recordings if isinstance(each, IndexedRecording)]
        fed = Counter(reader for each in self._indexed for reader in each.topic_readers)
        self._seeking = [e for e in self._indexed if all(fed[r] == 1 for r in e.topic_readers)]

    @property
    def can_seek(self) -> bool:
        """Whether a late stretch takes no longer to read than an early one."""
        return len(self._seeking) == len(self._recordings)

    @property
    def progress(self) -> float:
        """The share of the stretch that has been read."""
        if not self._is_selective:
            return self._share_read()
        if self._progress_before is None:
            return 0.0
        first_ns, last_ns = self._stretch.bounds_ns(self.origin_ns)
        first_ns, of_rest = max(first_ns, self.start_ns), 0.0
        if self.can_seek:
            last_ns = min(last_ns, max(self._ends_ns().values()))
        elif self._progress_before < 1:
            # It is not known when the recording ends, which may be before the stretch does.
            of_rest = (self._share_read() - self._progress_before) / (1 - self._progress_before)
        return min(max(of_rest, (self.reached_ns - first_ns) / max(last_ns - first_ns, 1)), 1.0)

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(each.label for each in self._recordings if each.label))

    @property
    def origin_ns(self) -> int:
        """From when the run's seconds count: its first input, or that of the run it is cut from."""
        return self._cut[0] if self._cut else self._first_input_ns()

    @property
    def start_ns(self) -> int:
        """When the recordings begin, whatever the stretch."""
        return self._cut[1] if self._cut else self._first_input_ns()

    @cached_property
    def cut_from(self) -> tuple[int, int] | None:
        """Unless this is a whole run: when that began, and when this stretch of it does."""
        if not (self._cut or self._stretch.from_s):
            return None
        return self.origin_ns, max(self.start_ns, self._stretch.bounds_ns(self.origin_ns)[0])

    def sensor_names(self) -> list[str]:
        """Lists the sensors that there are to choose from. Call it after a pass over some."""
        return sorted(self._names.union(*(each.sensor_names() for each in self._seeking)))

    def narrow(self) -> None:
        """Lets the pass under way skip other sensors, and so lose track of where it ends."""
        # Several recordings are checked against each other by all that they hold.
        if self._sensors is not None and len(self._recordings) == 1:
            next(iter(self._recordings)).narrow(self._sensors)

    def refuse_doubts(self) -> None:
        """Raises UserError if reading has met an ambiguity that the user must resolve."""
        if self.findings.doubts:
            raise UserError("\n".join(self.findings.doubts))

    def __iter__(self) -> Iterator[Arrival]:
        """Yields each report with its arrival time.

        Arrival times never go back. Each pass starts from the beginning.
        """
        if self._indexed and (self._outputs or self._is_selective):
            # Now, since a look at the start would disturb a pass that is under way.
            self._first_input_ns()
        return self._selected() if self._is_selective else self._merged(_from_start, {})

    @property
    def _is_selective(self) -> bool:
        return bool(self._stretch) or self._sensors is not None

    @cached_property
    def _cut(self) -> tuple[int, int] | None:
        cuts = [
            (cut[0] + (shift_ns or 0), cut[1] + (shift_ns or 0))
            for recording, shift_ns in self._recordings.items()
            if (cut := recording.cut_from)
        ]
        return min(cuts, default=None)

    def _first_input_ns(self) -> int:
        """Outputs do not count, so that a live run and a replay of it have the same seconds."""
        if self._first_ns is None:
            with self.findings.uncounted():
                self._first_ns = next(self._merged(_inputs_first, {}))[0]
        return self._first_ns

    def _share_read(self) -> float:
        seeking = self._seeking if self._is_selective else ()
        shares = [each.progress for each in self._recordings if each not in seeking]
        return sum(shares) / max(len(shares), 1)

    def _offset_ns(self, recording: Recording) -> int:
        """What is added to its times."""
        return (self._recordings[recording] or 0) + self._lead_ns(self._starts_ns)

    def _ends_ns(self) -> dict[Recording, int]:
        return {each: each.end_ns + self._offset_ns(each) for each in self._seeking}

    def _sought(self, recording: Recording) -> _Arrivals:
        if not (isinstance(recording, IndexedRecording) and recording in self._seeking):
            return recording.arrivals()
        offset_ns = self._offset_ns(recording)
        first_ns, last_ns = (ns - offset_ns for ns in self._stretch.bounds_ns(self.origin_ns))
        selected = recording.selected(Selection(first_ns, last_ns, self._sensors))
        # Its start goes ahead, for the checks of the recordings' clocks.
        start_ns, first = self._starts_ns[recording], next(selected, None)
        if first is None:
            return iter([(start_ns, None)])
        return chain([(min(start_ns, first[0]), None), first], selected)

    def _selected(self) -> Iterator[Arrival]:
        ends_ns, sensors, names = self._ends_ns(), self._sensors, self._names
        arrivals = self._merged(self._sought, ends_ns)
        if not self._indexed:
            # The first report gives the origin.
            arrivals = chain([next(arrivals)], arrivals)
        first_ns, last_ns = self._stretch.bounds_ns(self.origin_ns)
        arrival_ns, is_empty, self._progress_before = self.start_ns, True, None
        for arrival_ns, report in arrivals:
            # Before the start, it reads on to say where the end is.
            if arrival_ns > last_ns >= self.start_ns:
                break
            if first_ns <= arrival_ns <= last_ns and (sensors is None or report.sensor in sensors):
                if is_empty:
                    is_empty, self._progress_before = False, self._share_read()
                self.reached_ns = arrival_ns
                yield arrival_ns, report
            if len(names) < MAX_SENSORS:
                names.add(report.sensor)
        span = RunSpan(self.origin_ns, self.start_ns, max([arrival_ns, *ends_ns.values()]))
        self.reached_ns = min(span.end_ns, last_ns)
        if is_empty:
            span.refuse_outside(self.name, self._stretch)
            if sensors is None:
                raise UserError(f"{self.name} holds no report {self._stretch}.")

    def _merged(
        self, read: Callable[[Recording], _Arrivals], ends_ns: Mapping[Recording, int]
    ) -> Iterator[Arrival]:
        """`ends_ns` has the ends of the recordings of which `read` leaves something out."""
        for setup in self._setups.values():
            setup.shared.clear()
        starts_ns, arrivals = {}, {}
        for recording in self._recordings:
            starts_ns[recording], arrivals[recording] = self._started(recording, read)
        check_time_zones({r: ns for r, ns in starts_ns.items() if self._recordings[r] is None})
        self._starts_ns = self._starts_ns or starts_ns
        streams = [self._checked(each, arrivals[each], self._offset_ns(each)) for each in arrivals]
        merge_check, is_empty = MergeCheck(ends_ns), True
        is_merged = len(streams) > 1
        merged = heapq.merge(*streams, key=itemgetter(0)) if is_merged else streams[0]
        for arrival_ns, report, recording in merged:
            if is_merged:
                merge_check.add(arrival_ns, report, recording)
            if report is not None:
                if is_empty and self._first_ns is None:
                    self._first_ns = arrival_ns
                is_empty = False
                yield arrival_ns, report
        if is_empty and not ends_ns:
            raise self._nothing_in(", ".join(map(str, self.paths)), self.findings.unused)
        merge_check.check_one_drive()

    def _started(
        self, recording: Recording, read: Callable[[Recording], _Arrivals]
    ) -> tuple[int, _Arrivals]:
        """The time of its first arrival, and all of them."""
        unused_before, arrivals = self.findings.unused.copy(), iter(read(recording))
        first = next(arrivals, None)
        if first is None:
            raise self._nothing_in(str(recording.path), self.findings.unused - unused_before)
        return first[0], chain([first], arrivals)

    def _lead_ns(self, starts_ns: dict[Recording, int]) -> int:
        """What to add to all times, if a recording without a date starts before its trigger."""
        early = {
            recording: start_ns + (self._recordings[recording] or 0)
            for recording, start_ns in starts_ns.items()
            if start_ns < 0
        }
        first = min(early, key=early.__getitem__, default=None)
        if first is None or early[first] >= 0:
            return 0
        seconds = -(early[first] // SECOND_NS)
        self.findings.note(
            f"{first.path} starts at {early[first] / SECOND_NS:,.3f} s. ROS has no time before "
            f"zero, so {seconds:,} s are added to all times."
        )
        return seconds * SECOND_NS

    def _checked(
        self, recording: Recording, arrivals: _Arrivals, shift_ns: int
    ) -> Iterator[tuple[int, DataContainer | None, Recording]]:
        now_ns: int | None = None
        unused_before = self.findings.unused.copy()
        for recorded_ns, report in arrivals:
            arrival_ns, stamp_ns = recorded_ns + shift_ns, 0
            if report is not None:
                if shift_ns and report.stamp_ns:
                    report = with_stamp(report, report.stamp_ns + shift_ns)
                report = stamped(report, arrival_ns, self._profile)
                stamp_ns = report.stamp_ns
            if arrival_ns < 0 or not fits_header(arrival_ns) or not fits_header(stamp_ns):
                if report:
                    self.findings.skip(f"reports of '{report.sensor}' with a time beyond ROS time")
                continue
            if now_ns is None or arrival_ns > now_ns:
                now_ns = arrival_ns
            elif now_ns - arrival_ns > _MAX_DISORDER_NS:
                raise UserError(
                    f"{recording.location}: time goes back by "
                    f"{(now_ns - arrival_ns) / SECOND_NS:,.3f} s. Split the file there, and give "
                    "the parts one at a time."
                )
            yield now_ns, report, recording
        if now_ns is None:
            raise self._nothing_in(str(recording.path), self.findings.unused - unused_before)

    def _nothing_in(self, name: str, unused: Counter[str]) -> UserError:
        seen = unused + self.findings.skipped
        listed = [f"{what} ({count:,})" for what, count in seen.most_common(_MAX_SHOWN)]
        more = f"; and {len(seen) - len(listed)} more" if len(seen) > len(listed) else ""
        return UserError(
            f"Nothing in {name} becomes a report with the profile '{self._profile.name}'. "
            f"Seen: {'; '.join(listed) or 'no valid value'}{more}. "
            + " ".join(self.findings.doubts or [_CHECK_PROFILE])
        )


def _inputs_first(recording: Recording) -> _Arrivals:
    """Its inputs, and then all of it: a live run may have had no input."""
    if isinstance(recording, IndexedRecording):
        yield from recording.inputs()
    yield from recording.arrivals()


def _with_shift(path: Path) -> tuple[Path, int | None]:
    """`drive.asc@-2h` is drive.asc, with two hours taken off its times."""
    name, _, shift = path.name.rpartition("@")
    if path.exists() or not name or not shift.startswith(("+", "-")):
        return path, None
    try:
        return path.with_name(name), round(quantity(shift, "s") * 10**6) * 1000
    except (ValueError, OverflowError) as error:
        raise UserError(f"{path}: {error}.") from None
