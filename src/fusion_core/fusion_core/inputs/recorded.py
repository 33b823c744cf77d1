"""Recordings, merged into one stream of reports in the order in which they arrived."""

import heapq
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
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
_MOST_SHOWN = 8


class RecordedInput:
    """With `outputs`, what an earlier run made is read too; a new run must not see it."""

    def __init__(self, paths: Sequence[Path], profile: Profile, *, outputs: bool = False) -> None:
        self.paths = list(paths)
        self.findings = Findings()
        self._profile = profile
        adapters = make_adapters(profile, self.findings)
        if len({path.resolve() for path in paths}) < len(paths):
            raise UserError("A recording is named twice, which would double its reports.")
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
                + " ".join(self.findings.doubts or ["Give a profile for it with --vehicle."])
            )
