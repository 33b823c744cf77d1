"""Cuts a stretch out of a drive, with enough before it for the plugins to act as they did."""

import logging
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.stretch import Stretch
from fusion_core.analysis import result
from fusion_core.analysis.cache.code import code_of
from fusion_core.analysis.cache.folder import CacheFolder
from fusion_core.analysis.drives import DriveFile
from fusion_core.analysis.evaluation.job import Job
from fusion_core.analysis.evaluation.run import look_up
from fusion_core.analysis.interventions import AllEpisodes, Change, Intervention, changes
from fusion_core.analysis.out_folder import check_out_folder
from fusion_core.analysis.run_reader import read_run
from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.engine.loading.plugin_choice import PluginChoice
from fusion_core.engine.replay import Options, Replay
from fusion_core.errors import UserError
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")

# A tracker needs a second or two, and a filter's biases a minute or more.
WARM_UPS_S = (10.0, 40.0, 160.0)
# A few cycles of a function. A live run is no more alike than this from one time to the next.
_SAME_WITHIN_S = 0.25
# Every plugin is introduced within this.
_INTRODUCED_WITHIN_S = 8.0


class Clip(NamedTuple):
    """What has been written."""

    start_s: float
    end_s: float
    interventions: list[Intervention]
    """Those in the stretch that was asked for."""
    differences: list[Change]
    """From the whole run's."""
    failures: dict[str, str]


@dataclass(frozen=True)
class Clipper:
    """Makes one clip. `vehicle` is the profile's file or name, unless it is the bag's own."""

    inputs: Sequence[Path]
    vehicle: str | None
    profile: Profile
    choice: PluginChoice
    from_s: float
    to_s: float
    options: Options
    cache: CacheFolder | None

    def write(self, out: Path, warm_ups_s: Sequence[float] = WARM_UPS_S) -> Clip:
        """Tries each warm-up in turn, until the clip acts like the whole run.

        Raises UserError and StuckError.
        """
        source = self._input(Stretch(self.from_s, self.to_s))
        check_out_folder(out, source.paths, self.options.overwrite)
        # A stretch outside the run is refused before anything has run.
        next(iter(source))
        first_s, options = (source.start_ns - source.origin_ns) / SECOND_NS, self.options
        whole = self._within(self._of_whole_run(source.origin_ns))
        for warm_up_s in warm_ups_s:
            # Whole seconds, so that the usual timers keep their beat.
            start_s = max(math.floor(self.from_s - warm_up_s), first_s)
            plugins = self._plugins()
            profile = self.choice.as_run(self.profile, plugins)
            episodes, clipped = AllEpisodes(profile), self._input(Stretch(start_s, self.to_s))
            digest = result.replay(clipped, profile, plugins, out, options, [episodes.take])
            own = episodes.interventions(source.origin_ns)
            differences = list(changes(whole, self._within(own), _SAME_WITHIN_S))
            if not differences or digest.failures or start_s == first_s:
                break
            log.info("From %g s on, the plugins do not act as in the whole run.", start_s)
            options = replace(options, overwrite=True)
        own = [each for each in own if each.end_s >= self.from_s]
        end_s = (digest.table.end_ns - source.origin_ns) / SECOND_NS
        return Clip(start_s, end_s, own, differences, digest.failures)

    def _input(self, stretch: Stretch) -> RecordedInput:
        return RecordedInput(self.inputs, self.profile, stretch=stretch)

    def _plugins(self) -> list[PluginSpec]:
        return self.choice.load(self.profile, self.options.patience_s)

    def _of_whole_run(self, origin_ns: int) -> list[Intervention]:
        """The quickest way that gives those of these very plugins."""
        plugins = self._plugins()
        for known in (partial(self._recorded, plugins, origin_ns), self._evaluated):
            if (interventions := known()) is not None:
                return interventions
        episodes, source = AllEpisodes(self.profile), self._input(Stretch(None, self.to_s))
        Replay(source, self.profile, plugins, [episodes.take], self.options).play()
        return episodes.interventions(origin_ns)

    def _recorded(self, plugins: Sequence[PluginSpec], origin_ns: int) -> list[Intervention] | None:
        """The decisions in the input, if that is a run of the same plugins."""
        if self.inputs[1:] or self.vehicle or self.choice.settings:
            return None
        stretch = Stretch(max(self.from_s - _INTRODUCED_WITHIN_S, 0.0), self.to_s)
        episodes, versions = AllEpisodes(self.profile), {}
        try:
            for topic, arrival_ns, report in read_run(
                self.inputs[0], stretch=stretch, topics=topics.OUTPUTS
            ):
                episodes.take(topic, arrival_ns, report)
                if topic == topics.PLUGINS:
                    versions[report.source] = report.get("version")
        except UserError:  # It is no run.
            return None
        if versions != {spec.name: spec.version for spec in plugins} or self._has_newer_code():
            return None
        return episodes.interventions(origin_ns)

    def _has_newer_code(self) -> bool:
        """A plugin's version is that of its own file, and not of the modules that it imports."""
        entries, _ = self.choice.entries(self.profile)
        files = [file for name, each in entries.items() for file in code_of(name, each).files]
        return any(os.path.getmtime(each) > os.path.getmtime(self.inputs[0]) for each in files)

    def _evaluated(self) -> list[Intervention] | None:
        if self.inputs[1:] or not self.cache:
            return None
        drive = DriveFile("", Path(os.path.abspath(self.inputs[0])), self.vehicle)
        outcome = look_up(Job(drive, None, self.choice, 0.0, self.cache, Path.cwd()))
        return outcome.interventions if outcome else None

    def _within(self, interventions: Iterable[Intervention]) -> list[Intervention]:
        """Cuts them to the stretch. The peak of one that is cut is not known."""
        kept = []
        for each in interventions:
            start_s, end_s = max(each.start_s, self.from_s), min(each.end_s, self.to_s)
            if self.from_s < start_s - _SAME_WITHIN_S and end_s + _SAME_WITHIN_S < self.to_s:
                kept.append(each)
            elif end_s - start_s > _SAME_WITHIN_S:
                kept.append(
                    each.model_copy(update={"start_s": start_s, "end_s": end_s, "peak": math.nan})
                )
        return kept
