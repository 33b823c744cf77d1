"""Keeps all reports of a run in a temporary folder as it goes, to give a `Run` of it at its end."""

from collections.abc import Collection, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from fusion_core.adapters.simulator import Verdict
from fusion_core.analysis.evaluation.columns import Columns
from fusion_core.analysis.evaluation.measures import Measures
from fusion_core.analysis.interventions import AllEpisodes
from fusion_core.analysis.run_data import Run, Spooled
from fusion_core.analysis.streams import Spool
from fusion_core.data.container import DataContainer
from fusion_core.profile.profile import Profile


class KeptRun:
    """A sink. Its folder lasts for as long as it does, or the run that it has given."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._folder = TemporaryDirectory(prefix="fusion-")
        self._spool, self._episodes = Spool(Path(self._folder.name)), AllEpisodes(profile)
        self._span_ns: list[int] = []

    def add(self, topic: str, now_ns: int, report: DataContainer) -> None:
        self._spool.add(topic, now_ns, report)
        self._episodes.take(topic, now_ns, report)
        self._span_ns[1:] = [now_ns] if self._span_ns else [now_ns] * 2

    def finish(
        self,
        name: str,
        plugins: Collection[str],
        origin_ns: int | None = None,
        criteria: Sequence[Verdict] = (),
    ) -> Run:
        """Without `origin_ns`, the seconds count from the first report."""
        streams, (first_ns, last_ns) = self._spool.finish(), self._span_ns
        origin_ns = first_ns if origin_ns is None else origin_ns
        measures = Measures(self._profile, streams, Columns(origin_ns, self._locate, None))
        interventions = measures.interventions(self._episodes.all, origin_ns)
        spooled = Spooled(streams, self._locate, interventions, plugins, (first_ns, last_ns))
        return Run(name, self._profile, origin_ns, spooled, criteria)

    def discard(self) -> None:
        self._folder.cleanup()

    def _locate(self, digest: str) -> Path:
        return Path(self._folder.name, digest)
