"""Replays in this process, and keeps the reports."""

from collections import defaultdict
from collections.abc import Sequence

from fusion_core import DataContainer
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import Drive, Verdict
from fusion_core.engine.loading.choice import choose_plugins
from fusion_core.engine.replay import Options, Replay
from fusion_core.profile.profile import Profile

# A score, and its reference in words.
Row = tuple[Verdict, str]


def replayed(
    source: RecordedInput | Drive,
    profile: Profile,
    only: Sequence[str],
    drops: Sequence[str] = (),
    settings: Sequence[str] = (),
) -> dict[str, list[DataContainer]]:
    reports: dict[str, list[DataContainer]] = defaultdict(list)

    def keep(topic: str, now_ns: int, report: DataContainer) -> None:
        reports[report.sensor].append(report)

    plugins = choose_plugins(profile, only=only, settings=settings)
    if failures := Replay(source, profile, plugins, [keep], Options(drops=drops)).play():
        raise RuntimeError(failures)
    return reports
