"""Runs one recording or scenario, and of its plugins only those that the cache cannot recall."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import Drive
from fusion_core.analysis.cache import doubts
from fusion_core.analysis.cache.folder import CacheFolder
from fusion_core.analysis.cache.keys import Keys
from fusion_core.analysis.cache.observer import GATE, INPUT, Observer
from fusion_core.analysis.cache.partial_replay import PartialReplay
from fusion_core.analysis.cache.shared_state import SharedModules
from fusion_core.analysis.cache.signatures import are_unchanged
from fusion_core.analysis.cache.traces import (
    Asked,
    DecodedInput,
    Trace,
    Traces,
    likely_traces,
    seen_by,
)
from fusion_core.analysis.cache.witness import Witness
from fusion_core.analysis.streams import Spool, Stream
from fusion_core.data import topics
from fusion_core.engine.hosts.runner import Runner
from fusion_core.engine.loading.choice import Entries, load_specs, parse_setting, with_settings
from fusion_core.engine.replay import LockstepRun, Options, Replay, Sink
from fusion_core.engine.stall_watch import import_watched
from fusion_core.gate.monitor import monitored_sensors
from fusion_core.plugin.base import inputs_of
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile

# Of one plugin on one input, for as many variants of the plugins before it.
_MAX_TRACES = 16


@dataclass(frozen=True)
class Trust:
    """How far a run may rely on the cache. Each time that it turns out wrong, it relies less."""

    recalls: bool = True
    predicts_reads: bool = True
    """Whether a plugin that runs is taken to ask only for what it asked for the last time."""
    must_run: frozenset[str] = frozenset()


NO_TRUST = Trust(recalls=False)


class MisjudgedError(Exception):
    """The run did not go as the cache had it. Run it again, in a new process, with `trust`."""

    def __init__(self, trust: Trust) -> None:
        self.trust = trust


class Plan(NamedTuple):
    """What is to run, before any of it is imported."""

    profile: Profile
    entries: Entries
    candidates: Collection[str]
    """The files of a plugin folder, which may hold no plugin."""
    settings: Sequence[str]


@dataclass
class Played:
    """A run that has come to its end, and is as it would have been without the cache."""

    input: DecodedInput
    plugins: dict[str, Trace]
    streams: list[Stream]
    ran: list[str]
    failures: dict[str, str]
    gate_warnings: list[str]
    doubts: dict[str, str]
    """Why each of these plugins always runs."""

    @property
    def files(self) -> dict[str, str]:
        """All that was read, beyond what the keys hold."""
        return self.input.files | {f: s for e in self.plugins.values() for f, s in e.files.items()}


class CachedRun:
    """One attempt at a run. It needs a process of its own, which it watches from then on.

    Streams are written into `scratch`. Without a cache, only those for which `is_wanted` is true.
    """

    def __init__(
        self, plan: Plan, keys: Keys, cache: CacheFolder | None, trust: Trust, scratch: Path
    ) -> None:
        self._plan, self._keys, self._cache, self._trust = plan, keys, cache, trust
        self._scratch = scratch
        self._doubts = doubts.doubts_in_code(keys.codes)
        self._decoded = self._recall_input() if trust.recalls else None
        self._traces = self._recall_traces() if self._decoded else {}
        self._needed = self._needed_sensors()
        own = tuple(os.path.join(each, "") for each in (scratch, cache.path if cache else scratch))
        self._witness = Witness(keys.codes, own)
        self._specs: list[PluginSpec] = []

    @property
    def is_guess(self) -> bool:
        """Whether a failure may be the cache's fault, as when a plugin lacks a sensor."""
        return self._decoded is not None

    def locate(self, digest: str) -> Path:
        file = self._scratch / digest
        return self._cache.file(digest) if self._cache and not file.exists() else file

    def load(self, patience_s: float) -> list[PluginSpec]:
        """Imports the plugins that have to run. Raises UserError and StuckError."""
        profile, entries, candidates, settings = self._plan
        entries = {name: each for name, each in entries.items() if name not in self._traces}
        settings = [each for each in settings if parse_setting(each)[0] in entries]
        for name in entries:
            self._keys.codes[name].drop_old_bytecode()
        specs = import_watched(lambda: load_specs(profile, entries, candidates), patience_s)
        self._specs = with_settings(specs, settings)
        return self._specs

    def play(
        self,
        open_input: Callable[[], RecordedInput | Drive],
        is_wanted: Callable[[Stream], bool],
        sinks: Sequence[Sink],
        options: Options,
    ) -> Played:
        """Call `load` first. Raises MisjudgedError, and what a replay raises."""
        spool = Spool(self._scratch, lambda each: is_wanted(each) or self._is_kept(each))
        observer, shared = Observer(spool), SharedModules(self._keys.codes)

        def on_progress(share: float) -> None:
            observer.look_at_store()
            options.on_progress(share)

        watched = replace(options, on_progress=on_progress)
        self._witness.is_reading_input = True
        with observer.collecting_log():
            source = self._decoded or open_input()
            run = observer.run = self._replay(source, observer, [observer.add, *sinks], watched)
            failures = run.play()
        self._witness.is_reading_input = False
        made = spool.finish()
        decoded = (
            source if isinstance(source, DecodedInput) else self._as_decoded(source, observer, made)
        )
        played = self._played(decoded, made, observer, failures)
        self._judge(played, observer, shared)
        return played

    def keep(self, played: Played, *, is_recording: bool) -> bool:
        """Puts into the cache what is sure. True if that is all of the run."""
        cache, keys = self._cache, self._keys
        is_sound = are_unchanged(played.input.files) and INPUT not in self._witness.reaches_out
        if not (cache and is_sound and keys.holds_for_input()):
            return False
        sure = [
            name
            for name in played.ran
            if name not in played.doubts | played.failures
            and keys.holds_for(name)
            and are_unchanged(played.plugins[name].files)
        ]
        # A fault of the engine's, such as a sink's, may have left a stream short.
        if is_recording and played.input.is_divisible and played.failures.keys() <= {*played.ran}:
            for name in played.ran:
                cache.put(keys.asked(name), Asked(sensors=played.plugins[name].asked))
            for name in sure:
                self._keep_trace(cache, name, played.plugins[name])
            if not self._decoded:
                self._keep_streams(cache, played.input.streams)
                cache.put(keys.input, played.input)
        return sure == played.ran and not played.failures

    def _recall_input(self) -> DecodedInput | None:
        decoded = self._cache.get(self._keys.input, DecodedInput) if self._cache else None
        return decoded if decoded and self._is_at_hand(decoded) else None

    def _recall_traces(self) -> dict[str, Trace]:
        known = {}
        for name in self._plan.entries:
            if self._cache and name not in self._doubts and name not in self._trust.must_run:
                found = self._cache.get(self._keys.traces(name), Traces)
                known[name] = list(filter(self._is_at_hand, found.traces if found else ()))
        return likely_traces(known)

    def _is_at_hand(self, kept: DecodedInput | Trace) -> bool:
        cache = self._cache
        assert cache
        return are_unchanged(kept.files) and all(cache.has(each.digest) for each in kept.streams)

    def _needed_sensors(self) -> set[str] | None:
        """What the gate reads, and the plugins that run are expected to. None stands for all."""
        if not (self._cache and self._decoded and self._trust.predicts_reads):
            return None
        needed = set(monitored_sensors(self._plan.profile))
        for name in self._plan.entries.keys() - self._traces.keys():
            asked = self._cache.get(self._keys.asked(name), Asked)
            if asked is None and name not in self._plan.candidates:
                return None
            needed.update(asked.sensors if asked else ())
        return needed

    def _is_kept(self, stream: Stream) -> bool:
        """Of the gate's streams only the digests are, and only where a plugin reads them."""
        if not self._cache or stream.source in self._traces:
            return False
        if stream.topic != topics.ACTUATORS or self._needed is None:
            return True
        asked = (each.asked for each in self._traces.values())
        return any(stream.sensor in each for each in (self._needed, *asked))

    def _replay(
        self,
        source: DecodedInput | RecordedInput | Drive,
        observer: Observer,
        sinks: Sequence[Sink],
        options: Options,
    ) -> LockstepRun:
        profile = self._plan.profile
        if not isinstance(source, DecodedInput):
            if source.cut_from:
                observer.ticks, observer.last_ns = [source.cut_from[1]], source.cut_from[1]
            return Replay(source, profile, self._specs, sinks, options)
        either: dict[str, PluginSpec | Trace] = {**self._traces, **{e.name: e for e in self._specs}}
        plugins = {name: either[name] for name in self._plan.entries if name in either}
        return PartialReplay(source, profile, plugins, self._needed, self.locate, sinks, options)

    def _as_decoded(
        self, source: RecordedInput | Drive, observer: Observer, made: Sequence[Stream]
    ) -> DecodedInput:
        remarks = list(observer.warnings[INPUT])
        if skipped := source.findings.skipped.total():
            remarks.append(f"Skipped {skipped:,} damaged or invalid messages.")
        return DecodedInput(
            origin_ns=source.cut_from[0] if source.cut_from else observer.ticks[0],
            ticks=[*observer.ticks, observer.last_ns],
            streams=[each for each in made if each.topic == topics.DATA],
            files=self._witness.read[INPUT],
            labels=source.labels,
            remarks=remarks,
            is_divisible=not observer.run.lockstep.has_split_instant,
        )

    def _played(
        self,
        decoded: DecodedInput,
        made: Sequence[Stream],
        observer: Observer,
        failures: dict[str, str],
    ) -> Played:
        runners = observer.run.host.runners
        order = [name for name in self._plan.entries if name in runners or name in self._traces]
        own = {
            name: self._traces[name].streams
            if name in self._traces
            else [
                e for e in made if e.source == name and e.topic in (topics.RESULTS, topics.REQUESTS)
            ]
            for name in order
        }
        streams = [*decoded.streams, *(each for name in order for each in own[name])]
        streams += [each for each in made if each.topic == topics.ACTUATORS]
        plugins = {
            name: self._traces.get(name)
            or self._trace(runners[name], own[name], order, streams, observer)
            for name in order
        }
        gate_warnings = list(observer.warnings[GATE])
        return Played(
            decoded, plugins, streams, list(runners), failures, gate_warnings, self._doubts
        )

    def _trace(
        self,
        runner: Runner,
        own: list[Stream],
        order: Sequence[str],
        streams: Sequence[Stream],
        observer: Observer,
    ) -> Trace:
        name, names = runner.spec.name, runner.binding.names
        asked = {sensor for each in names.asked for sensor in names.sensors_of(each)}
        required = [each for each in inputs_of(runner.spec.cls).values() if each.required]
        return Trace(
            asked=sorted(asked),
            seen=seen_by(name, asked, order, streams),
            streams=own,
            required=[(sorted(names.sensors_of(each.sensor)), each.max_age_s) for each in required],
            files=self._witness.read[name] | self._keys.codes[name].loaded_libraries(),
            written=sorted(self._witness.written[name]),
            warnings=list(observer.warnings[name]),
            fullness=observer.fullness,
        )

    def _judge(self, played: Played, observer: Observer, shared: SharedModules) -> None:
        """Notes the doubts that the run has raised, and sees whether the cache was right."""
        plugins, streams = played.plugins, played.streams
        fullness = observer.fullness + max((e.fullness for e in self._traces.values()), default=0)
        self._doubts |= doubts.doubts_in_run(plugins, self._witness, observer.storing_at_close)
        self._doubts |= {n: f"it shares {m} with another" for n, m in shared.coupled().items()}
        if of_all := doubts.doubt_of_all(plugins, streams, self._witness, fullness):
            self._doubts |= dict.fromkeys(plugins, of_all)
        if not isinstance(observer.run, PartialReplay):
            return
        if played.failures or (of_all and (self._traces or observer.run.withheld)):
            raise MisjudgedError(NO_TRUST)
        unknown = observer.run.withheld | {e.sensor for e in streams if not e.digest}
        lacks_input = any(unknown.intersection(plugins[name].asked) for name in played.ran)
        wrong = {
            name
            for name, trace in self._traces.items()
            if name in self._doubts
            or trace.seen != seen_by(name, trace.asked, list(plugins), streams)
        }
        if lacks_input or wrong:
            raise MisjudgedError(self._less_trust(lacks_input, wrong))

    def _less_trust(self, lacks_input: bool, wrong: set[str]) -> Trust:
        if lacks_input:
            return replace(self._trust, predicts_reads=False) if self._needed else NO_TRUST
        return replace(self._trust, must_run=self._trust.must_run | wrong)

    def _keep_trace(self, cache: CacheFolder, name: str, trace: Trace) -> None:
        self._keep_streams(cache, trace.streams)
        earlier = cache.get(self._keys.traces(name), Traces)
        others = [each for each in (earlier.traces if earlier else ()) if each.seen != trace.seen]
        cache.put(self._keys.traces(name), Traces(traces=[trace, *others][:_MAX_TRACES]))

    def _keep_streams(self, cache: CacheFolder, streams: Sequence[Stream]) -> None:
        for each in streams:
            cache.take_over(self._scratch / each.digest)
