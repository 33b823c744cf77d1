"""Gathers one sensor's keys, rate and gaps from its reports."""

import heapq
import math
from collections import Counter
from typing import NamedTuple

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_KEYS
from fusion_core.data.shape import Shape, ValueType

# A pause counts as a gap from this many usual periods: two reports are missing, jitter aside.
GAP_PERIODS = 2.5
# Shorter pauses are a recorder's bursts, whatever the rate.
_MIN_GAP_NS = 50_000_000
_MAX_GAPS_KEPT = 3
# Pauses are counted in bins, each about 2 % wide.
_BINS_PER_DOUBLING = 32


class Gap(NamedTuple):
    """A pause between two reports of a sensor."""

    length_ns: int
    start_ns: int


class SensorStats:
    """Counts one sensor's reports, and measures its rate and gaps in bounded memory."""

    def __init__(self, first: DataContainer) -> None:
        self.count = 1
        self.late = self._outliers = 0
        self.first_ns = self.last_ns = first.stamp_ns
        self.keys: dict[str, str] = {}
        """Each key's description, such as 'x[] (m)'."""
        self._pauses: Counter[int] = Counter()
        self._longest: list[Gap] = []
        self._note_keys(first.shape)

    def add(self, report: DataContainer) -> None:
        self.count += 1
        if report.shape is not self._shape:
            self._note_keys(report.shape)
        pause_ns = report.stamp_ns - self.last_ns
        if pause_ns < 0:
            self.late += 1
        elif pause_ns:
            self._pauses[int(math.log2(pause_ns) * _BINS_PER_DOUBLING)] += 1
            if len(self._longest) < _MAX_GAPS_KEPT:
                heapq.heappush(self._longest, Gap(pause_ns, self.last_ns))
            elif pause_ns > self._longest[0].length_ns:
                heapq.heapreplace(self._longest, Gap(pause_ns, self.last_ns))
            self.last_ns = report.stamp_ns

    def add_outlier(self) -> None:
        """Counts a report whose stamp says nothing of the rate."""
        self.count += 1
        self.late += 1
        self._outliers += 1

    def restart_from(self, report: DataContainer) -> None:
        """Measures from this report on, when the first stamp turns out to have been an outlier."""
        self.add_outlier()
        self.first_ns = self.last_ns = report.stamp_ns

    @property
    def rate_hz(self) -> float | None:
        span_ns = self.last_ns - self.first_ns
        return (self.count - self._outliers - 1) * SECOND_NS / span_ns if span_ns else None

    def gaps(self) -> tuple[int, list[Gap]]:
        """Gives the number of gaps, and the few longest."""
        seen, half, usual = 0, self._pauses.total() / 2, 0
        for usual in sorted(self._pauses):
            seen += self._pauses[usual]
            if seen >= half:
                break
        shortest_ns = max(GAP_PERIODS * 2 ** (usual / _BINS_PER_DOUBLING), _MIN_GAP_NS)
        first_bin = math.ceil(math.log2(shortest_ns) * _BINS_PER_DOUBLING)
        count = sum(n for each, n in self._pauses.items() if each >= first_bin)
        return count, sorted(self._longest, reverse=True)[:count]

    def _note_keys(self, shape: Shape) -> None:
        self._shape = shape
        for key, unit, kind in zip(shape.keys, shape.units, shape.types, strict=True):
            if key not in self.keys and len(self.keys) < MAX_KEYS:
                array = "[]" if kind is ValueType.ARRAY else ""
                self.keys[key] = f"{key}{array} ({unit})" if unit else f"{key}{array}"
