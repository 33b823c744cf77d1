"""Merges recordings into one stream of reports, in the order in which they arrived."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import itemgetter
from pathlib import Path

from fusion_core.adapters.adapter import make_adapters
from fusion_core.adapters.findings import Findings
from fusion_core.adapters.merge_check import MergeCheck, check_time_zones
from fusion_core.adapters.recording import Arrival, Recording, RecordingSetup, open_recording
from fusion_core.adapters.stamping import stamped
from fusion_core.adapters.stretch import WHOLE, Stretch
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer, with_stamp
from fusion_core.data.units import quantity
from fusion_core.errors import UserError
from fusion_core.profile.profile import Profile
from fusion_core.wire.codec import fits_header

# Recorders write a little out of order. Past this, time has gone back, and the file is two drives.
_MAX_DISORDER_NS = SECOND_NS
_MAX_SHOWN = 8
_CHECK_PROFILE = "Compare that with the profile's channels and topics; --vehicle gives another."

_Arrivals = Iterator[tuple[int, DataContainer | None]]


class RecordedInput:
    """Opens the recordings of one drive, and iterates over their merged reports in a stretch."""

    def __init__(
        self,
        paths: Sequence[Path],
        profile: Profile,
        *,
        outputs: bool = False,
        stretch: Stretch = WHOLE,
    ) -> None:
        # Absolute, since a plugin may change the working folder.
        shifted = [(p.absolute() if p.exists() else p, s) for p, s in map(_with_shift, paths)]
        self.paths = [path for path, _ in shifted]
        self.name = ", ".join(map(str, paths))
        """As the user gave it."""
        self.findings = Findings()
        self._profile = profile
        self._stretch = stretch
        adapters = make_adapters(profile, self.findings)
        self._setups = {
            shift_ns or 0: RecordingSetup(profile, adapters, self.findings, outputs)
            for _, shift_ns in shifted
        }
        self._recordings = {
            open_recording(path, self._setups[shift_ns or 0]): shift_ns
            for path, shift_ns in shifted
        }

    @property
    def progress(self) -> float:
        return sum(each.progress for each in self._recordings) / len(self._recordings)

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(each.label for each in self._recordings if each.label))

    @cached_property
    def cut_from(self) -> tuple[int, int] | None:
        """Unless this is a whole run: when that began, and when this stretch of it does."""
        cuts = [
            (cut[0] + (shift_ns or 0), cut[1] + (shift_ns or 0))
            for recording, shift_ns in self._recordings.items()
            if (cut := recording.cut_from)
        ]
        if not (cuts or self._stretch.from_s):
            return None
        origin_ns, start_ns = min(cuts) if cuts else (next(self._merged())[0],) * 2
        return origin_ns, max(start_ns, self._stretch.bounds_ns(origin_ns)[0])

    def refuse_doubts(self) -> None:
        """Raises UserError if reading has met an ambiguity that the user must resolve."""
        if self.findings.doubts:
            raise UserError("\n".join(self.findings.doubts))

    def __iter__(self) -> Iterator[Arrival]:
        """Yields each report with its arrival time.

        Arrival times never go back. Each pass starts from the beginning.
        """
        return self._in_stretch() if self._stretch else self._merged()

    def _in_stretch(self) -> Iterator[Arrival]:
        origin_ns = self.cut_from[0] if self.cut_from else next(self._merged())[0]
        (first_ns, last_ns), is_empty = self._stretch.bounds_ns(origin_ns), True
        for arrival_ns, report in self._merged():
            if arrival_ns > last_ns:
                break
            if arrival_ns >= first_ns:
                is_empty = False
                yield arrival_ns, report
        if is_empty:
            raise UserError(f"{self.name} holds no report {self._stretch}.")

    def _merged(self) -> Iterator[Arrival]:
        for setup in self._setups.values():
            setup.shared.clear()
        starts_ns, arrivals = {}, {}
        for recording in self._recordings:
            starts_ns[recording], arrivals[recording] = self._started(recording)
        check_time_zones({r: ns for r, ns in starts_ns.items() if self._recordings[r] is None})
        lead_ns = self._lead_ns(starts_ns)
        streams = [
            self._checked(recording, arrivals[recording], (shift_ns or 0) + lead_ns)
            for recording, shift_ns in self._recordings.items()
        ]
        merge_check, is_empty = MergeCheck(), True
        is_merged = len(streams) > 1
        merged = heapq.merge(*streams, key=itemgetter(0)) if is_merged else streams[0]
        for arrival_ns, report, recording in merged:
            if is_merged:
                merge_check.add(arrival_ns, report, recording)
            if report is not None:
                is_empty = False
                yield arrival_ns, report
        if is_empty:
            raise self._nothing_in(", ".join(map(str, self.paths)), self.findings.unused)
        merge_check.check_one_drive()

    def _started(self, recording: Recording) -> tuple[int, _Arrivals]:
        """The time of its first arrival, and all of them."""
        unused_before, arrivals = self.findings.unused.copy(), iter(recording.arrivals())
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


def _with_shift(path: Path) -> tuple[Path, int | None]:
    """`drive.asc@-2h` is drive.asc, with two hours taken off its times."""
    name, _, shift = path.name.rpartition("@")
    if path.exists() or not name or not shift.startswith(("+", "-")):
        return path, None
    try:
        return path.with_name(name), round(quantity(shift, "s") * 10**6) * 1000
    except (ValueError, OverflowError) as error:
        raise UserError(f"{path}: {error}.") from None
