"""Carries out one job, in the process that is made for it."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import SIMULATED_PROFILE, Drive, make_simulator
from fusion_core.analysis.cache.cached_run import CachedRun, Plan
from fusion_core.analysis.cache.code import code_of
from fusion_core.analysis.cache.folder import CacheFolder, digest_of
from fusion_core.analysis.cache.keeper import Played
from fusion_core.analysis.cache.keys import Keys, software
from fusion_core.analysis.cache.recall import NO_TRUST
from fusion_core.analysis.cache.signatures import are_unchanged
from fusion_core.analysis.cache.traces import DecodedInput, Trace
from fusion_core.analysis.drives import DriveFile
from fusion_core.analysis.evaluation.columns import Columns
from fusion_core.analysis.evaluation.figures import load_figures, own_figures
from fusion_core.analysis.evaluation.job import Figure, Finished, Job, Outcome
from fusion_core.analysis.evaluation.measures import INTERVENTIONS, LEAD, Measures, is_status
from fusion_core.analysis.evaluation.rows import IMPACT_SPEED
from fusion_core.analysis.interventions import AllEpisodes, is_shadow_request
from fusion_core.analysis.run_data import Run, Spooled
from fusion_core.analysis.streams import Stream, merged
from fusion_core.clock import SECOND_NS, SimulatedClock
from fusion_core.engine.loading.plugin_choice import PluginChoice
from fusion_core.engine.process.collector import calm_collector
from fusion_core.engine.replay import Options
from fusion_core.errors import UserError
from fusion_core.plugin.base import inputs_of
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.model import PluginEntry
from fusion_core.profile.profile import Profile

# The columns of runs.csv that are no figures.
OTHER_COLUMNS = ("run", "input", "seed", "profile", "status", "problem", "remarks")
_BRAKES = "acceleration"


def profile_of(drive: DriveFile, choice: PluginChoice) -> Profile:
    if drive.is_scenario:
        return Profile(drive.vehicle or SIMULATED_PROFILE)
    return choice.profile([drive.path], drive.vehicle)


def plan_of(job: Job) -> Plan:
    """Reads the profile and the plugins' code, and runs none of it. Raises UserError."""
    plan = _plan_without_settings(job.drive, replace(job.choice, settings=()))
    return plan._replace(settings=job.choice.settings)


@lru_cache(maxsize=4)
def _plan_without_settings(drive: DriveFile, choice: PluginChoice) -> Plan:
    profile = profile_of(drive, choice)
    entries, candidates = choice.entries(profile)
    for name, entry in entries.items():
        code_of(name, entry)
    return Plan(profile, entries, candidates, ())


def carry_out(
    job: Job, scratch: Path, on_guess: Callable[[], object], on_progress: Callable[[float], object]
) -> Finished:
    """Raises MisjudgedError, and what a replay raises.

    It calls `on_guess` if a failure from then on may be the cache's fault.
    """
    if job.framework not in ("", software().framework):
        raise UserError("The worker has another version of the framework than this command.")
    plan, keys, key = _keyed(job)
    if known := _known(job, key):
        update = {
            "ran": [],
            "recalled": known.ran + known.recalled,
            "is_resumed": known is job.earlier,
        }
        return known.model_copy(update=update)
    run = CachedRun(plan, keys, job.cache, NO_TRUST if job.bag else job.trust, scratch)
    if run.is_guess:
        on_guess()
    attempt = _Attempt(job, plan, keys, run)
    played = attempt.play(on_progress)
    with run.watching() as files:
        outcome = attempt.measured(played)
    keeper = run.keeper()
    unchanged = keeper.unchanged(played)
    finished = Finished(
        outcome=outcome,
        key=key if unchanged == played.ran and not outcome.problem else "",
        files=played.files | files,
        ran=played.ran,
        recalled=[name for name in played.plugins if name not in played.ran],
        doubts={name: why for name, why in played.doubts.items() if name in played.plugins},
    )
    is_recording = not job.drive.is_scenario
    is_sure = unchanged is not None and keeper.keep(played, unchanged, is_recording=is_recording)
    if is_sure and (cache := _cache_of_outcome(job)):
        cache.put(key, finished)
    return finished


def look_up(job: Job) -> Outcome | None:
    """The job's outcome, if the cache has it. Raises UserError."""
    known = _known(job, _keyed(job)[2])
    return known.outcome if known else None


def _keyed(job: Job) -> tuple[Plan, Keys, str]:
    plan = plan_of(job)
    story = job.seed, job.drive.case and job.drive.case[1:]
    keys = Keys(job.drive.path, story, plan.profile, plan.entries, plan.settings)
    figures, left_out = list(map(_version_of, job.figures)), job.choice.left_out(plan.profile)
    return plan, keys, digest_of(keys.run, figures, left_out, job.bag)


def _known(job: Job, key: str) -> Finished | None:
    cache = _cache_of_outcome(job)
    found = (job.earlier, cache.get(key, Finished) if cache else None)
    return next((e for e in found if e and e.key == key and are_unchanged(e.files)), None)


def _cache_of_outcome(job: Job) -> CacheFolder | None:
    """A user's figures may read anything, so they are worked out anew each time."""
    return None if job.figures or job.bag else job.cache


def _version_of(figures: Path | bytes) -> str:
    if isinstance(figures, bytes):
        return digest_of(figures.hex())
    return code_of("", PluginEntry(file=figures)).digest


class _Attempt:
    """Plays one job's run, and measures it."""

    def __init__(self, job: Job, plan: Plan, keys: Keys, run: CachedRun) -> None:
        self._job, self._profile, self._keys, self._run = job, plan.profile, keys, run
        self._drive: Drive | None = None

    def play(self, on_progress: Callable[[float], object]) -> Played:
        job = self._job
        specs = self._run.load(job.patience_s)
        options = Options(overwrite=True, patience_s=job.patience_s, on_progress=on_progress)
        calm_collector()
        if job.bag:
            return self._play_into(job.bag, specs, options)
        return self._run.play(self._run.open(self._open), self._wanted(specs), (), options)

    def _play_into(self, bag: Path, specs: list[PluginSpec], options: Options) -> Played:
        from fusion_core.analysis.result import result

        source, clock = self._run.open(self._open), SimulatedClock()
        profile = self._job.choice.as_run(self._profile, specs)
        assert not isinstance(source, DecodedInput), "a bag needs the whole run"
        with (
            result(source, profile, specs, bag, options) as (digest, sinks),
            digest.collecting_log(clock),
        ):
            sinks = [lambda _, now_ns, report: clock.set(now_ns), *sinks]
            played = self._run.play(source, self._wanted(specs), sinks, options)
            digest.failures = played.failures
        return played

    def _open(self) -> RecordedInput | Drive:
        drive, seed = self._job.drive, self._job.seed
        if seed is None:
            return RecordedInput([drive.path], self._profile)
        self._drive = make_simulator(self._profile).drive(str(drive.case), seed)
        self._drive.check_needs({*self._profile.plugins, *self._keys.codes})
        return self._drive

    def _wanted(self, specs: list[PluginSpec]) -> Callable[[Stream], bool] | None:
        """Which streams the figures are worked out from. None if it may be any."""
        if self._job.figures:
            return None
        names = {LEAD, self._profile.main_sensor("wheels")} | {
            spec.inputs.get(each.sensor, each.sensor)
            for spec in specs
            for each in inputs_of(spec.cls).values()
            if each.required
        }
        return lambda stream: (
            not names.isdisjoint((stream.sensor, self._profile.role_of(stream.sensor)))
            or is_status(stream)
            or is_shadow_request(stream.sensor)
        )

    def measured(self, played: Played) -> Outcome:
        job, profile, decoded, locate = self._job, self._profile, played.input, self._run.locate
        measures = Measures(profile, played.streams, Columns(decoded.origin_ns, locate, job.cache))
        shadows, requests = (
            AllEpisodes(profile),
            [e for e in played.streams if is_shadow_request(e.sensor)],
        )
        for time_ns, _, topic, request in merged(requests, locate):
            shadows.take(topic, time_ns, request)
        episodes = played.episodes + shadows.all
        interventions = measures.interventions(episodes, decoded.origin_ns)
        duration_s = (decoded.ticks[-1] - decoded.ticks[0]) / SECOND_NS
        figures = measures.of_run(duration_s, played.episodes)
        functions = [
            name
            for name in played.plugins
            if self._keys.codes[name].commands or any(e.function == name for e in interventions)
        ]
        for name in functions:
            figures |= measures.of_function(name, played.plugins[name], interventions)
        drive = self._drive
        criteria = drive.verdicts() if drive else []
        figures |= {IMPACT_SPEED: drive.impact_speed()} if drive else {}
        for each in criteria:
            figures |= _margin(each.measure, each.margin, figures)
        problems = [f"{name} failed: {failure}" for name, failure in played.failures.items()]
        if job.figures:
            source = Spooled(
                played.streams,
                locate,
                interventions,
                list(played.plugins),
                (decoded.ticks[0], decoded.ticks[-1]),
            )
            run = Run(job.drive.name, profile, decoded.origin_ns, source, criteria)
            own, failures = own_figures(load_figures(job.figures), run, {*OTHER_COLUMNS, *figures})
            figures, problems = figures | own, problems + failures
        warnings = [f"{n}: {text}" for n, each in played.plugins.items() for text in each.warnings]
        inactive = {
            name: _last_reason(played.plugins[name], locate)
            for name in functions
            if not figures[f"{name}.{INTERVENTIONS}"]
            and not measures.was_ever_active(played.plugins[name])
        }
        if figures["distance_km"]:
            warnings += [f"{name}: was never active{why}." for name, why in inactive.items()]
        return Outcome(
            profile=profile.name,
            problem=" ".join(problems),
            labels=decoded.labels,
            remarks=[*job.choice.left_out(profile), *decoded.remarks],
            warnings=warnings + played.gate_warnings,
            functions=functions,
            braking_functions=[
                name
                for name in functions
                if self._can_brake(name) or figures.get(f"{name}.{INTERVENTIONS}.{_BRAKES}")
            ],
            inactive=inactive,
            figures=figures,
            criteria=criteria,
            varied=drive.varied if drive else {},
            plain_scenario=drive.as_plain_scenario() if drive and drive.varied else "",
            interventions=interventions,
        )

    def _can_brake(self, name: str) -> bool:
        """Whether the profile lists it for that actuator, or a file that commands names that."""
        actuator, files = (
            self._profile.actuators.get(_BRAKES),
            self._keys.codes[name].facts.values(),
        )
        is_listed = actuator is not None and name in actuator.plugins
        return is_listed or any(each.commands and _BRAKES in each.texts for each in files)


def _last_reason(trace: Trace, locate: Callable[[str], Path]) -> str:
    statuses = deque(merged(list(filter(is_status, trace.streams)), locate), maxlen=1)
    said = [str(each.get(key, "")) for *_, each in statuses for key in ("state", "reason")]
    return "".join(f": {each}" for each in said if each)


def _margin(measure: str, margin: float | None, figures: dict[str, Figure]) -> dict[str, Figure]:
    """Of a measure with two bounds, the smaller margin counts. One that never came has none."""
    column = f"margin.{measure}"
    other = figures.get(column, math.inf)
    return {column: min(margin, other) if isinstance(other, float) and margin is not None else None}
