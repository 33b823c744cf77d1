"""Compares the results and commands of two runs, for `fusion diff`."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import numpy as np

from fusion_core.analysis.value_text import value_text
from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.data.container import DataContainer

# A report whose partner has not come this much later has none.
_MATCH_TIMEOUT_NS = 10 * SECOND_NS

Arrivals = Iterable[tuple[str, int, DataContainer]]


class Tolerances:
    """Says by how much a value may differ between two runs and still count as equal.

    A pattern names a sensor, a key or 'sensor.key', and may use * and ?. The last one that matches
    counts.
    """

    def __init__(self, by_pattern: Sequence[tuple[str, float]], time_ns: int) -> None:
        self.time_ns = time_ns
        self.unused = {pattern for pattern, _ in by_pattern} - {"*"}
        self._by_pattern = by_pattern
        self.of = cache(self._of)

    def _of(self, sensor: str, key: str) -> float:
        names = (sensor, key, f"{sensor}.{key}") if key else (sensor,)
        matching = [(p, t) for p, t in self._by_pattern if any(fnmatchcase(n, p) for n in names)]
        self.unused.difference_update(pattern for pattern, _ in matching)
        return matching[-1][1] if matching else 0.0


@dataclass
class Stream:
    """Collects the differences in one result, one actuator, or one plugin's requests for one."""

    name: str
    sensor: str
    waiting: tuple[deque[tuple[int, DataContainer]], ...] = field(
        default_factory=lambda: (deque(), deque())
    )
    compared: int = 0
    differing: int = 0
    unmatched: list[int] = field(default_factory=lambda: [0, 0])
    first: tuple[int, str] | None = None
    """When it first differs, by arrival, and how."""
    largest: dict[str, tuple[float, str]] = field(default_factory=dict)

    def note_difference(self, arrival_ns: int, how: str) -> None:
        """Keeps this difference if it is the earliest so far."""
        if self.first is None or arrival_ns < self.first[0]:
            self.first = arrival_ns, how


class Comparison:
    """Pairs the outputs of two runs by their stamps, and records where they differ.

    It reads both runs to their end when it is made.
    """

    def __init__(self, one: Arrivals, other: Arrivals, tolerances: Tolerances) -> None:
        self.streams: dict[str, Stream] = {}
        self.starts_ns: list[int | None] = [None, None]
        self.plugins: tuple[dict[str, DataContainer], ...] = ({}, {})
        """Each plugin's first introduction."""
        self._tolerances = tolerances
        tagged = [self._outputs(side, arrivals) for side, arrivals in enumerate((one, other))]
        for arrival_ns, side, report in heapq.merge(*tagged, key=lambda each: each[0]):
            self._add(arrival_ns, side, report)
        for stream in self.streams.values():
            self._expire(stream, math.inf)

    def diverging(self) -> list[Stream]:
        """Lists the streams that differ, the earliest first, and causes before their effects."""

        def order(stream: Stream) -> tuple[int, int]:
            stage = stream.name.startswith(topics.REQUEST_PREFIX) + 2 * stream.name.startswith(
                topics.ACTUATOR_PREFIX
            )
            return stream.first[0] if stream.first else 0, stage

        return sorted((each for each in self.streams.values() if each.first), key=order)

    def _outputs(self, side: int, arrivals: Arrivals) -> Iterator[tuple[int, int, DataContainer]]:
        for topic, arrival_ns, report in arrivals:
            if self.starts_ns[side] is None:
                self.starts_ns[side] = arrival_ns
            if topic == topics.PLUGINS:
                self.plugins[side].setdefault(report.origin.source, report)
            elif topic in topics.OUTPUTS and self._tolerances.of(report.sensor, "") < math.inf:
                yield arrival_ns, side, report

    def _add(self, arrival_ns: int, side: int, report: DataContainer) -> None:
        sensor = name = report.sensor
        if sensor.startswith(topics.REQUEST_PREFIX):
            name += f" of {report.origin.source}"
        stream = self.streams.get(name) or self.streams.setdefault(name, Stream(name, sensor))
        stream.waiting[side].append((arrival_ns, report))
        while all(stream.waiting):
            (one_ns, one), (other_ns, other) = (each[0] for each in stream.waiting)
            if abs(one.stamp_ns - other.stamp_ns) > self._tolerances.time_ns:
                self._mark_unmatched(stream, int(other.stamp_ns < one.stamp_ns))
                continue
            for each in stream.waiting:
                each.popleft()
            self._compare(stream, min(one_ns, other_ns), one, other)
        self._expire(stream, arrival_ns - _MATCH_TIMEOUT_NS - self._tolerances.time_ns)

    def _expire(self, stream: Stream, before_ns: float) -> None:
        for side, waiting in enumerate(stream.waiting):
            while waiting and waiting[0][0] < before_ns:
                self._mark_unmatched(stream, side)

    def _mark_unmatched(self, stream: Stream, side: int) -> None:
        arrival_ns, report = stream.waiting[side].popleft()
        stream.unmatched[side] += 1
        if stream.first is None or arrival_ns < stream.first[0]:
            values = ", ".join(f"{key} {value_text(report[key])}" for key in list(report)[:3])
            stream.note_difference(
                arrival_ns, f"only {'AB'[side]} has a report ({values or 'a withdrawal'})"
            )

    def _compare(
        self, stream: Stream, arrival_ns: int, one: DataContainer, other: DataContainer
    ) -> None:
        stream.compared += 1
        units, differs = (one.units, other.units), False
        for key in dict.fromkeys((*one, *other)):
            a, b = one.get(key), other.get(key)
            difference = _difference(a, b) if units[0].get(key) == units[1].get(key) else math.inf
            if difference > self._tolerances.of(stream.sensor, key):
                differs = True
                if stream.first is None or arrival_ns < stream.first[0]:
                    texts = (
                        "missing" if v is None else value_text(v, u.get(key, ""), 6)
                        for v, u in zip((a, b), units, strict=True)
                    )
                    stream.note_difference(
                        arrival_ns, f"{key} is {next(texts)} in A and {next(texts)} in B"
                    )
                if difference > stream.largest.get(key, (0.0,))[0]:
                    stream.largest[key] = difference, units[0].get(key, "")
        stream.differing += differs


def _difference(a: Any, b: Any) -> float:
    """Measures how far two values are apart: infinitely, if they differ and are no numbers."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        if a.shape != b.shape:
            return math.inf
        differing = (a != b) & ~(np.isnan(a) & np.isnan(b))
        return float(
            np.nan_to_num(np.abs(a[differing] - b[differing]), nan=np.inf, posinf=np.inf).max(
                initial=0
            )
        )
    if type(a) in (int, float) and type(b) in (int, float):
        if a == b or (a != a and b != b):
            return 0.0
        return math.inf if math.isnan(a - b) else float(abs(a - b))
    return 0.0 if type(a) is type(b) and a == b else math.inf
