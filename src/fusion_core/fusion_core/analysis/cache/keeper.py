"""Puts into the cache those parts of a finished run that are sure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from fusion_core.analysis.cache.folder import CacheFolder
from fusion_core.analysis.cache.gate_trace import Checkpoint, GateTrace, digests_of_given
from fusion_core.analysis.cache.keys import Keys
from fusion_core.analysis.cache.signatures import are_unchanged
from fusion_core.analysis.cache.traces import Asked, DecodedInput, Trace, Traces
from fusion_core.analysis.episodes import Episode
from fusion_core.analysis.streams import Stream
from fusion_core.engine.replay import MAX_PAUSE_NS
from fusion_core.profile.profile import Profile

# Of one plugin on one input, for as many variants of the plugins before it.
_MAX_TRACES = 16


@dataclass
class Played:
    """A run that has come to its end, and is as it would have been without the cache."""

    input: DecodedInput
    plugins: dict[str, Trace]
    streams: list[Stream]
    ran: list[str]
    failures: dict[str, str]
    episodes: list[Episode]
    gate_warnings: list[str]
    doubts: dict[str, str]
    """Why each of these plugins always runs."""
    checkpoints: list[Checkpoint]
    is_input_new: bool
    """Whether it was decoded in this run, and not recalled."""

    @property
    def files(self) -> dict[str, str]:
        """All that was read, beyond what the keys hold."""
        return self.input.files | {f: s for e in self.plugins.values() for f, s in e.files.items()}


@dataclass
class Keeper:
    """Moves a run's streams from its scratch folder into the cache, and files its traces."""

    _cache: CacheFolder | None
    _keys: Keys
    _profile: Profile
    _scratch: Path
    _locate: Callable[[str], Path]

    def unchanged(self, played: Played) -> list[str] | None:
        """The plugins that have run, and are still as their keys say. None if the input is not."""
        keys = self._keys
        if not (are_unchanged(played.input.files) and keys.holds_for_input()):
            return None
        return [
            name
            for name in played.ran
            if keys.holds_for(name) and are_unchanged(played.plugins[name].files)
        ]

    def keep(self, played: Played, unchanged: Sequence[str], *, is_recording: bool) -> bool:
        """Puts into the cache what is sure. True if that is all of the run."""
        cache, keys = self._cache, self._keys
        if not cache:
            return False
        sure = [name for name in unchanged if name not in played.doubts | played.failures]
        # A fault of the engine's, such as a sink's, may have left a stream short.
        if is_recording and played.input.is_divisible and played.failures.keys() <= {*played.ran}:
            for name in played.ran:
                cache.put(keys.asked(name), Asked(sensors=played.plugins[name].asked))
            for name in sure:
                self._keep_trace(cache, name, played.plugins[name])
            self._keep_checkpoints(cache, played)
            if played.is_input_new:
                self._keep_streams(cache, played.input.streams)
                cache.put(keys.input, played.input)
        return sure == played.ran and not played.failures

    def _keep_checkpoints(self, cache: CacheFolder, played: Played) -> None:
        """Not of an input with a long pause, of which a run that starts within would skip less."""
        if all(later - each <= MAX_PAUSE_NS for each, later in pairwise(played.input.ticks)):
            own = {name: each.streams for name, each in played.plugins.items()}
            given = digests_of_given(played.checkpoints, own, self._profile, self._locate)
            checkpoints = [
                each.model_copy(update={"given": digest})
                for each, digest in zip(played.checkpoints, given, strict=True)
            ]
            cache.put(self._keys.gate(), GateTrace(checkpoints=checkpoints))

    def _keep_trace(self, cache: CacheFolder, name: str, trace: Trace) -> None:
        self._keep_streams(cache, trace.streams)
        earlier = cache.get(self._keys.traces(name), Traces)
        others = [each for each in (earlier.traces if earlier else ()) if each.seen != trace.seen]
        cache.put(self._keys.traces(name), Traces(traces=[trace, *others][:_MAX_TRACES]))

    def _keep_streams(self, cache: CacheFolder, streams: Sequence[Stream]) -> None:
        for each in streams:
            cache.take_over(self._scratch / each.digest)
