"""Looks up what the cache has of a run, before that starts."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

from fusion_core.analysis.cache.folder import CacheFolder
from fusion_core.analysis.cache.keys import Keys
from fusion_core.analysis.cache.signatures import are_unchanged
from fusion_core.analysis.cache.traces import Asked, DecodedInput, Trace, Traces, likely_traces


@dataclass(frozen=True)
class Trust:
    """How far a run may rely on the cache. Each time that it turns out wrong, it relies less."""

    recalls: bool = True
    predicts_reads: bool = True
    """Whether a plugin that runs is taken to ask only for what it asked for the last time."""
    must_run: frozenset[str] = frozenset()

    def without_predictions(self) -> "Trust":
        return replace(self, predicts_reads=False) if self.predicts_reads else NO_TRUST


NO_TRUST = Trust(recalls=False)


class Recalled(NamedTuple):
    """An input, and the plugins that are expected to do on it as they have done."""

    decoded: DecodedInput
    traces: dict[str, Trace]
    reads: set[str] | None
    """What the other plugins are expected to ask for. None if that is not known."""


def recall(
    cache: CacheFolder,
    keys: Keys,
    trust: Trust,
    doubted: Collection[str],
    optional: Collection[str],
) -> Recalled | None:
    """`doubted` plugins run in any case, and `optional` ones may turn out to be no plugins."""

    def is_at_hand(kept: DecodedInput | Trace) -> bool:
        return are_unchanged(kept.files) and all(cache.has(each.digest) for each in kept.streams)

    decoded = cache.get(keys.input, DecodedInput) if trust.recalls else None
    if decoded is None or not is_at_hand(decoded):
        return None
    known = {
        name: list(filter(is_at_hand, found.traces))
        for name in keys.codes
        if name not in doubted and name not in trust.must_run
        if (found := cache.get(keys.traces(name), Traces))
    }
    traces = likely_traces(known)
    asked = {name: cache.get(keys.asked(name), Asked) for name in keys.codes if name not in traces}
    is_known = trust.predicts_reads and all(
        each or name in optional for name, each in asked.items()
    )
    reads = {sensor for each in asked.values() if each for sensor in each.sensors}
    return Recalled(decoded, traces, reads if is_known else None)
