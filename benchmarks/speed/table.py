"""A figure beside its baseline and its goal."""

import math
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

ROUNDS = 5
_LINE = "{:<68}{:>13}{:>13}{:>9}  {}"
HEADING = _LINE.format("", "framework", "baseline", "ratio", "goal")
_SCALES = {"µs": 1e6, "ms": 1e3, "%": 100, "MiB": 2**-20}

# Gives seconds, and a sum of the values that it has read.
Measure = Callable[[], tuple[float, float]]


class Row(NamedTuple):
    """`most` bounds ours over the baseline, or ours if there is none; `least`, the inverse."""

    work: str
    ours: float
    baseline: float | None
    unit: str
    most: float | None = None
    least: float | None = None

    @property
    def ratio(self) -> float:
        if self.baseline is None:
            return self.ours
        return self.ours / self.baseline if self.least is None else self.baseline / self.ours

    @property
    def is_met(self) -> bool:
        return (
            (self.least or -math.inf)
            <= self.ratio
            <= (math.inf if self.most is None else self.most)
        )

    def __str__(self) -> str:
        goal, is_bare = "", self.baseline is None
        if self.least:
            goal = f"at least {self.least:g}{'' if is_bare else ' times as fast'}"
        elif self.most is not None:
            goal = f"at most {self._show(self.most) if is_bare else f'{self.most:g} times'}"
        goal += "" if self.is_met else ": MISSED"
        ratio = "" if is_bare else f"{self.ratio:.2f}"
        return _LINE.format(
            self.work, self._show(self.ours), self._show(self.baseline), ratio, goal
        )

    def _show(self, value: float | None) -> str:
        if value is None:
            return ""
        value *= _SCALES.get(self.unit, 1)
        return (
            f"{value:,.{0 if value >= 100 or value == round(value) else 2}f} {self.unit}".rstrip()
        )


def interleaved(*measures: Measure) -> list[float]:
    """The median seconds of each. All must have read the same values."""
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
    if not all(math.isclose(each[0][1], total) for each in rounds for _, total in each):
        raise RuntimeError("the two sides read different values")
    return [median(seconds for seconds, _ in each) for each in zip(*rounds, strict=True)]
