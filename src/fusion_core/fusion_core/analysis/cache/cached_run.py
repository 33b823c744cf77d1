"""Runs one recording or scenario, and of its plugins only those that the cache cannot recall."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import Drive
from fusion_core.analysis.cache import doubts
from fusion_core.analysis.cache.folder import CacheFolder
from fusion_core.analysis.cache.gate_trace import (
    GateFollower,
    GateTrace,
    digests_of_given,
)
from fusion_core.analysis.cache.keeper import Keeper, Played
from fusion_core.analysis.cache.keys import Keys
from fusion_core.analysis.cache.observer import Observer
from fusion_core.analysis.cache.partial_replay import Part, PartialReplay
from fusion_core.analysis.cache.recall import NO_TRUST, Trust, recall
from fusion_core.analysis.cache.shared_state import SharedModules
from fusion_core.analysis.cache.traces import (
    DecodedInput,
    Trace,
    seen_by,
)
from fusion_core.analysis.cache.warnings import GATE, Warnings
from fusion_core.analysis.cache.witness import INPUT, Witness
from fusion_core.analysis.streams import Spool, Stream
from fusion_core.data import topics
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.engine.hosts.runner import Runner
from fusion_core.engine.loading.choice import Entries, load_specs, parse_setting, with_settings
from fusion_core.engine.replay import LockstepRun, Options, Replay, Sink
from fusion_core.engine.stall_watch import import_watched
from fusion_core.gate.monitor import monitored_sensors
from fusion_core.plugin.base import inputs_of
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile

_ONLY_FOR_FIGURES = (topics.ACTUATORS, topics.TRUTH)

Source = DecodedInput | RecordedInput | Drive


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


class CachedRun:
    """One attempt at a run. It needs a process of its own, which it watches from then on.

    Its streams are written into `scratch`.
    """

    def __init__(
        self, plan: Plan, keys: Keys, cache: CacheFolder | None, trust: Trust, scratch: Path
    ) -> None:
        self._plan, self._keys, self._cache, self._trust = plan, keys, cache, trust
        self._scratch = scratch
        self._doubts = doubts.doubts_in_code(keys.codes)
        found = recall(cache, keys, trust, self._doubts, plan.candidates) if cache else None
        self._decoded = found.decoded if found else None
        self._traces, self._reads = (found.traces, found.reads) if found else ({}, None)
        self._warnings = Warnings()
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

    def open(self, open_input: Callable[[], RecordedInput | Drive]) -> Source:
        """Opens the input, unless the cache has it decoded. Call `load` first."""
        self._witness.is_reading_input = True
        with self._warnings.collected():
            return self._decoded or open_input()

    def play(
        self,
        source: Source,
        wanted: Callable[[Stream], bool] | None,
        sinks: Sequence[Sink],
        options: Options,
    ) -> Played:
        """Raises MisjudgedError, and what a replay raises.

        The `wanted` streams can be read afterwards, but for the gate's. With None, all can.
        """
        spool = Spool(self._scratch, lambda each: self._is_spooled(each, wanted))
        observer, shared = Observer(spool), SharedModules(self._keys.codes)

        def on_progress(share: float) -> None:
            observer.look_at_store()
            options.on_progress(share)

        watched = replace(options, on_progress=on_progress)
        with self._warnings.collected():
            part = self._part(keeps_decisions=wanted is None)
            run = observer.run = self._replay(
                source, part, observer, [observer.add, *sinks], watched
            )
            gate = GateFollower(run, self._warnings[GATE]) if part.has_gate else None
            failures = run.play()
            self._witness.is_reading_input = False
            made = spool.finish()
            own = self._streams_of_plugins(run, made)
            if gate is None:
                gate, of_gate = self._play_gate(own, options)
                failures |= of_gate
        for name, sent in own.items():
            self._warnings.hand_over(name, (each.sensor for each in sent))
        decoded = (
            source if isinstance(source, DecodedInput) else self._as_decoded(source, observer, made)
        )
        streams = [*decoded.streams, *(each for streams in own.values() for each in streams)]
        seen = streams + gate.streams()
        plugins = {
            name: self._traces.get(name)
            or self._trace(run.host.runners[name], own, seen, observer, shared)
            for name in own
        }
        self._judge(plugins, seen, failures, observer, shared)
        streams += [each for each in made if each.topic in _ONLY_FOR_FIGURES]
        return Played(
            input=decoded,
            plugins=plugins,
            streams=streams,
            ran=list(run.host.runners),
            failures=failures,
            episodes=gate.episodes.all,
            gate_warnings=list(self._warnings[GATE]),
            doubts=self._doubts,
            checkpoints=gate.checkpoints,
            is_input_new=not self._decoded,
        )

    @contextmanager
    def watching(self) -> Iterator[dict[str, str]]:
        """Gives the signatures of all files that the input and the block have read."""
        self._witness.is_reading_input = True
        try:
            yield self._witness.read[INPUT]
        finally:
            self._witness.is_reading_input = False

    def keeper(self) -> Keeper:
        """An input that has reached out, as to a network, leaves nothing in the cache."""
        cache = None if INPUT in self._witness.reaches_out else self._cache
        return Keeper(cache, self._keys, self._plan.profile, self._scratch, self.locate)

    def _is_spooled(self, stream: Stream, wanted: Callable[[Stream], bool] | None) -> bool:
        if stream.topic in _ONLY_FOR_FIGURES:
            return wanted is None
        if stream.topic != topics.DATA and stream.source in self._traces:
            return False
        return bool(self._cache) or wanted is None or wanted(stream)

    def _part(self, *, keeps_decisions: bool) -> Part:
        """The gate can run afterwards, on its own, unless its decisions are read."""
        if self._reads is None:
            return Part(None)
        if keeps_decisions or any(each.startswith(topics.ACTUATOR_PREFIX) for each in self._reads):
            return Part(self._reads | monitored_sensors(self._plan.profile).keys())
        return Part(self._reads, has_gate=False)

    def _replay(
        self,
        source: Source,
        part: Part,
        observer: Observer,
        sinks: Sequence[Sink],
        options: Options,
    ) -> LockstepRun:
        profile = self._plan.profile
        if not isinstance(source, DecodedInput):
            if source.cut_from:
                observer.ticks, observer.last_ns = [source.cut_from[1]], source.cut_from[1]
            return Replay(source, profile, self._specs, sinks, options)
        either: dict[str, PluginSpec | list[Stream]] = {each.name: each for each in self._specs}
        either |= {name: each.streams for name, each in self._traces.items()}
        plugins = [either[name] for name in self._plan.entries if name in either]
        return PartialReplay(source, profile, plugins, part, self.locate, sinks, options)

    def _streams_of_plugins(
        self, run: LockstepRun, made: Sequence[Stream]
    ) -> dict[str, list[Stream]]:
        """In the order of their turns."""
        own = {name: each.streams for name, each in self._traces.items()}
        sent = [each for each in made if each.topic in (topics.RESULTS, topics.REQUESTS)]
        own |= {name: [each for each in sent if each.source == name] for name in run.host.runners}
        return {name: own[name] for name in self._plan.entries if name in own}

    def _play_gate(
        self,
        own: dict[str, list[Stream]],
        options: Options,
    ) -> tuple[GateFollower, dict[str, str]]:
        """Runs the gate alone, from the last checkpoint before which it is given the same."""
        profile, decoded = self._plan.profile, self._decoded
        assert self._cache
        assert decoded
        known = self._cache.get(self._keys.gate(), GateTrace)
        checkpoints = known.checkpoints if known else []
        given = digests_of_given(checkpoints, own, profile, self.locate)
        same = [
            each for each, digest in zip(checkpoints, given, strict=True) if each.given == digest
        ]
        part = Part(monitored_sensors(profile), from_ns=same[-1].time_ns if same else 0)
        run = PartialReplay(
            decoded,
            profile,
            own.values(),
            part,
            self.locate,
            (),
            replace(options, on_progress=lambda _: None),
        )
        return GateFollower(run, self._warnings[GATE], same), run.play()

    def _as_decoded(
        self, source: RecordedInput | Drive, observer: Observer, made: Sequence[Stream]
    ) -> DecodedInput:
        remarks = list(self._warnings[INPUT])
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

    def _trace(
        self,
        runner: Runner,
        own: dict[str, list[Stream]],
        streams: Sequence[Stream],
        observer: Observer,
        shared: SharedModules,
    ) -> Trace:
        name, names = runner.spec.name, runner.binding.names
        asked = {sensor for each in names.asked for sensor in names.sensors_of(each)}
        required = [
            each
            for each in inputs_of(runner.spec.cls).values()
            # A decision is there only while something is asked.
            if each.required and not names.renamed(each.sensor).startswith(topics.ACTUATOR_PREFIX)
        ]
        return Trace(
            asked=sorted(asked),
            seen=seen_by(name, asked, list(own), streams),
            streams=own[name],
            required=[(sorted(names.sensors_of(each.sensor)), each.max_age_s) for each in required],
            files=self._witness.read[name] | self._keys.codes[name].loaded_libraries(),
            written=sorted(self._witness.written[name]),
            modules=shared.of(name),
            warnings=list(self._warnings[name]),
            fullness=observer.fullness,
        )

    def _judge(
        self,
        plugins: dict[str, Trace],
        streams: Sequence[Stream],
        failures: dict[str, str],
        observer: Observer,
        shared: SharedModules,
    ) -> None:
        """Notes the doubts that the run has raised, and sees whether the cache was right."""
        run, traces = observer.run, self._traces
        fullness = observer.fullness + max((each.fullness for each in traces.values()), default=0)
        of_all = doubts.doubt_of_all(plugins, streams, self._witness, fullness)
        self._doubts = {
            **dict.fromkeys(plugins if of_all else (), of_all),
            **{
                name: f"it shares {module} with another"
                for name, module in shared.coupled().items()
            },
            **doubts.doubts_in_run(
                plugins, self._keys.codes, self._witness, observer.storing_at_close
            ),
            **self._doubts,
        }
        if not isinstance(run, PartialReplay):
            return
        # Other failures than an exception are worded after all that the store holds.
        raised = {name: each.failure for name, each in run.host.runners.items()}
        is_plain = all(raised.get(name) == failure for name, failure in failures.items())
        if not is_plain or (of_all and (traces or run.withheld)):
            raise MisjudgedError(NO_TRUST)
        for name in run.host.runners:
            asked = plugins[name].asked
            if run.withheld and (len(asked) >= MAX_SENSORS or run.withheld.intersection(asked)):
                raise MisjudgedError(self._trust.without_predictions())
        wrong = {
            name
            for name, trace in traces.items()
            if name in self._doubts
            or not shared.are_as(name, trace.modules)
            or trace.seen != seen_by(name, trace.asked, list(plugins), streams)
        }
        if wrong:
            raise MisjudgedError(replace(self._trust, must_run=self._trust.must_run | wrong))
