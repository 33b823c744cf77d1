"""Compares the results and commands of two runs, for `fusion diff`."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from operator import itemgetter
from typing import Any

import numpy as np

from fusion_core.analysis.value_text import value_text
from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.wire.codec import Codec
from fusion_core.wire.envelope import has_same_values
from fusion_core.wire.parser import MalformedError

# A report whose partner has not come this much later has none.
_MATCH_TIMEOUT_NS = 10 * SECOND_NS

# The topic, the arrival time, and a report: its envelope with its bytes, or else whole with none.
Arrivals = Iterable[tuple[str, int, DataContainer, bytes]]
_Waiting = tuple[int, DataContainer, bytes]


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
    waiting: tuple[deque[_Waiting], ...] = field(default_factory=lambda: (deque(), deque()))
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

    It reads both runs to their end when it is made. Reports of equal bytes are not decoded.
    """

    def __init__(self, one: Arrivals, other: Arrivals, tolerances: Tolerances) -> None:
        self.streams: dict[str, Stream] = {}
        self.plugins: tuple[dict[str, DataContainer], ...] = ({}, {})
        """Each plugin's first introduction."""
        self._tolerances = tolerances
        self._decode = Codec().decode
        tagged = [self._outputs(side, arrivals) for side, arrivals in enumerate((one, other))]
        for arrival_ns, side, report, data in heapq.merge(*tagged, key=itemgetter(0)):
            self._add(arrival_ns, side, report, data)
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

    def _outputs(
        self, side: int, arrivals: Arrivals
    ) -> Iterator[tuple[int, int, DataContainer, bytes]]:
        for topic, arrival_ns, report, data in arrivals:
            if topic == topics.PLUGINS:
                if report.source not in self.plugins[side] and (whole := self._whole(report, data)):
                    self.plugins[side][report.source] = whole
            elif topic in topics.OUTPUTS and self._tolerances.of(report.sensor, "") < math.inf:
                yield arrival_ns, side, report, data

    def _whole(self, report: DataContainer, data: bytes) -> DataContainer | None:
        """None for a malformed message, which counts as not being there."""
        with suppress(MalformedError):
            return self._decode(data) if data else report
        return None

    def _add(self, arrival_ns: int, side: int, report: DataContainer, data: bytes) -> None:
        sensor = name = report.sensor
        if sensor.startswith(topics.REQUEST_PREFIX):
            name += f" of {report.source}"
        stream = self.streams.get(name) or self.streams.setdefault(name, Stream(name, sensor))
        stream.waiting[side].append((arrival_ns, report, data))
        ones, others = stream.waiting
        while ones and others:
            lead_ns = ones[0][1].stamp_ns - others[0][1].stamp_ns
            if abs(lead_ns) > self._tolerances.time_ns:
                self._mark_unmatched(stream, int(lead_ns > 0))
            else:
                self._pair(stream)
        if ones or others:
            self._expire(stream, arrival_ns - _MATCH_TIMEOUT_NS - self._tolerances.time_ns)

    def _pair(self, stream: Stream) -> None:
        """Compares the first two that wait."""
        ones, others = stream.waiting
        (one_ns, one, one_data), (other_ns, other, other_data) = ones[0], others[0]
        if one_data and other_data and has_same_values(one_data, other_data):
            stream.compared += 1
            # A pattern that names nothing is warned of, so the keys are needed until all are met.
            for key in (self._tolerances.unused and self._whole(one, one_data)) or ():
                self._tolerances.of(stream.sensor, key)
        else:
            a, b = self._whole(one, one_data), self._whole(other, other_data)
            if not (a and b):
                (others if a else ones).popleft()
                return
            self._compare(stream, min(one_ns, other_ns), a, b)
        ones.popleft()
        others.popleft()

    def _expire(self, stream: Stream, before_ns: float) -> None:
        for side, waiting in enumerate(stream.waiting):
            while waiting and waiting[0][0] < before_ns:
                self._mark_unmatched(stream, side)

    def _mark_unmatched(self, stream: Stream, side: int) -> None:
        arrival_ns, envelope, data = stream.waiting[side].popleft()
        if not (report := self._whole(envelope, data)):
            return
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
