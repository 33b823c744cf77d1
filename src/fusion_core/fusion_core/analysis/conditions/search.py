"""Finds the stretches of a drive in which a condition holds."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.stretch import WHOLE, RunSpan, Stretch
from fusion_core.analysis.conditions.syntax import Node
from fusion_core.analysis.conditions.watch import Found, Watch
from fusion_core.analysis.validity import LONGEST_LIFE_NS
from fusion_core.clock import SECOND_NS
from fusion_core.profile.profile import Profile


class Search:
    """Searches one drive, of which it decodes only the sensors that the condition names.

    Times are those of arrival, as for `--from` and `--to`. Raises UserError.
    """

    def __init__(self, tree: Node, path: Path, profile: Profile, stretch: Stretch = WHOLE) -> None:
        self._tree = tree
        self._path = path
        self._profile = profile
        self._stretch = stretch
        self._watch = Watch(tree, profile)

    def stretches(self) -> list[tuple[float, float]]:
        """Gives each one's start and end, in seconds into the run."""
        from_s, lead_in_s = self._stretch.from_s or 0.0, LONGEST_LIFE_NS / SECOND_NS
        source = self._open(from_s - lead_in_s)
        if from_s > lead_in_s and not source.can_seek:
            source, lead_in_s = self._open(0.0), math.inf
        while True:
            with np.errstate(all="ignore"):
                found, is_primed = self._scan(source)
            # A state that is stored on change may be from any time before.
            if is_primed or from_s - lead_in_s <= (source.start_ns - source.origin_ns) / SECOND_NS:
                break
            lead_in_s *= 8
            source, self._watch = self._open(from_s - lead_in_s), Watch(self._tree, self._profile)
        self._source, origin_ns = source, source.origin_ns
        RunSpan(origin_ns, source.start_ns, source.reached_ns).refuse_outside(
            self._path, self._stretch
        )
        first_ns = max(self._stretch.bounds_ns(origin_ns)[0], source.start_ns)
        return [
            ((max(start_ns, first_ns) - origin_ns) / SECOND_NS, (end_ns - origin_ns) / SECOND_NS)
            for start_ns, end_ns in found
            if end_ns > first_ns or start_ns >= first_ns
        ]

    def unknown_names(self) -> list[str]:
        """After the search: the names that were not met."""
        return self._watch.unknown_names()

    def why_unknown(self, name: str) -> str:
        """Says what is wrong with a name that was not met. Empty if it may well be right."""
        source = self._source
        return self._watch.why_unknown(name, source.sensor_names, source.findings.doubts)

    def texts_compared(self) -> Iterator[tuple[str, str, set[str]]]:
        """After the search: each name that is compared with a text, that text, and those it had."""
        return self._watch.texts_compared()

    def _open(self, from_s: float) -> RecordedInput:
        stretch = Stretch(from_s if from_s > 0 else None, self._stretch.to_s)
        return RecordedInput(
            [self._path], self._profile, outputs=True, stretch=stretch, sensors=self._watch.readers
        )

    def _scan(self, source: RecordedInput) -> tuple[list[Found], bool]:
        """Also tells whether each name had been heard of by the start of the stretch."""
        watch, first_ns, start_ns = self._watch, None, 0
        for arrival_ns, report in source:
            if first_ns is None:
                first_ns, start_ns = self._stretch.bounds_ns(source.origin_ns)[0], source.start_ns
            watch.take(arrival_ns, report, start_ns)
        watch.advance(source.reached_ns, source.start_ns)
        return watch.ended(), all(
            each.is_command or watch.heard_ns.get(each, math.inf) <= (first_ns or 0)
            for each in watch.signals.values()
        )
