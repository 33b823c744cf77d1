"""Recordings, merged into one stream of reports in the order in which they arrived."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path

from fusion_core.clock import SECOND_NS
from fusion_core.data.bounded_cache import BoundedCache
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.errors import UserError
from fusion_core.inputs.adapter import make_adapters
from fusion_core.inputs.findings import Findings
from fusion_core.inputs.stamping import stamped
from fusion_core.profile.profile import Profile
from fusion_core.recordings.recording import Arrival, Recording, open_recording
from fusion_core.wire.codec import fits_header

# Recorders write a little out of order. Past this, time has gone back, and the file is two drives.
_MOST_DISORDER_NS = SECOND_NS
# Recordings further apart than this are not of one drive, or not on one clock.
_MOST_APART_NS = 3600 * SECOND_NS
# The end of one file and the start of the next may share a few reports of a sensor.
_MOST_CHANGES_OF_FILE = 10
_MOST_SHOWN = 8
_CHECK_PROFILE = "Compare that with the profile's channels and topics; --vehicle gives another."


class RecordedInput:
    """With `outputs`, what an earlier run made is read too; a new run must not see it."""

    def __init__(self, paths: Sequence[Path], profile: Profile, *, outputs: bool = False) -> None:
        self.paths = list(paths)
        self.findings = Findings()
        self._profile = profile
        adapters = make_adapters(profile, self.findings)
        self._recordings = [
            open_recording(path, adapters, self.findings, outputs=outputs) for path in paths
        ]

    @property
    def progress(self) -> float:
        return sum(each.progress for each in self._recordings) / len(self._recordings)

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(each.label for each in self._recordings if each.label))

    def refuse_doubts(self) -> None:
        if self.findings.doubts:
            raise UserError("\n".join(self.findings.doubts))

    def __iter__(self) -> Iterator[Arrival]:
        """Arrival times never go back. Each pass starts from the beginning."""
        streams = [self._checked(recording) for recording in self._recordings]
        previous: tuple[int, Recording] | None = None
        started: set[Recording] = set()
        overlaps = _Overlaps()
        for arrival_ns, report, recording in heapq.merge(*streams, key=itemgetter(0)):
            if recording not in started:
                started.add(recording)
                if previous and arrival_ns - previous[0] > _MOST_APART_NS:
                    raise UserError(
                        f"{recording.path} starts {(arrival_ns - previous[0]) / SECOND_NS:,.3f} s "
                        f"after the last report of {previous[1].path}, so they are of different "
                        "drives or on different clocks. Give them one at a time."
                    )
            previous = (arrival_ns, recording)
            if len(streams) > 1:
                overlaps.check(report, recording)
            yield arrival_ns, report

    def _checked(self, recording: Recording) -> Iterator[tuple[int, DataContainer, Recording]]:
        now_ns: int | None = None
        unused_before = self.findings.unused.copy()
        for arrival_ns, report in recording.arrivals():
            report = stamped(report, arrival_ns, self._profile)
            if arrival_ns < 0 or not fits_header(arrival_ns) or not fits_header(report._stamp_ns):
                self.findings.skip(f"reports of '{report.sensor}' with a time beyond ROS time")
                continue
            if now_ns is None or arrival_ns > now_ns:
                now_ns = arrival_ns
            elif now_ns - arrival_ns > _MOST_DISORDER_NS:
                raise UserError(
                    f"{recording.place}: time goes back by {(now_ns - arrival_ns) / SECOND_NS:,.3f}"
                    " s. Split the file there, and give the parts one at a time."
                )
            yield now_ns, report, recording
        if now_ns is None:
            seen = (self.findings.unused - unused_before) + self.findings.skipped
            listed = [f"{what} ({count:,})" for what, count in seen.most_common(_MOST_SHOWN)]
            more = f"; and {len(seen) - len(listed)} more" if len(seen) > len(listed) else ""
            raise UserError(
                f"Nothing in {recording.path} becomes a report with the profile "
                f"'{self._profile.name}'. Seen: {'; '.join(listed) or 'no messages'}{more}. "
                + " ".join(self.findings.doubts or [_CHECK_PROFILE])
            )


class _Overlaps:
    """Refuses two recordings that give the same keys of a sensor at the same time."""

    def __init__(self) -> None:
        self._last: BoundedCache[tuple[str, str], Recording] = BoundedCache(16 * MAX_SENSORS)
        self._changes: Counter[tuple[str, Recording]] = Counter()

    def check(self, report: DataContainer, recording: Recording) -> None:
        what = (report.sensor, next(iter(report), ""))
        last = self._last.get(what) or self._last.keep(what, recording)
        if last is not recording:
            self._last[what] = recording
            self._changes[report.sensor, recording] += 1
            if self._changes[report.sensor, recording] > _MOST_CHANGES_OF_FILE:
                raise UserError(
                    f"Both {last.path} and {recording.path} give '{report.sensor}' at the same "
                    "time. Leave one out, or say in the profile which adapter it is 'from'."
                )
