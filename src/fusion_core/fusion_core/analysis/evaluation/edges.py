"""Finds where pass turns to fail, among the runs of a scenario whose numbers vary."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from fusion_core.analysis.evaluation.commands import folder_name
from fusion_core.analysis.evaluation.rows import ERROR, IMPACT_SPEED, PASSED, Row


class Split(NamedTuple):
    """The one value of a varied number that best parts the runs that pass from those that fail."""

    name: str
    passing: float
    """The values of the runs on either side of it."""
    failing: float
    wrong: int
    """How many runs lie on the other side than their outcome."""

    def words(self, runs: int) -> str:
        is_upward = self.failing > self.passing
        passes = f"{'up' if is_upward else 'down'} to {self.passing:g}"
        fails = f"from {self.failing:g} {'up' if is_upward else 'down'}"
        if not self.wrong:
            return f"{self.name} passes {passes}, and fails {fails}."
        return (
            f"{self.name} mostly passes {passes}, and mostly fails {fails}: that is so "
            f"in {runs - self.wrong:,} of {runs:,} runs."
        )


@dataclass
class Edge:
    """The runs of one scenario with one variant of the plugins, but for those with an error."""

    name: str
    rows: list[Row]
    file: str = ""
    """The name of the file of its worst case."""

    @property
    def failed(self) -> int:
        return sum(each.status != PASSED for each in self.rows)

    @property
    def names(self) -> list[str]:
        """What varies, the most telling first."""
        telling = [each.name for each in self.splits()]
        return list(dict.fromkeys([*telling, *self.rows[0].outcome.varied]))

    def values(self, name: str, *, passed: bool) -> list[float | str]:
        rows = (each for each in self.rows if (each.status == PASSED) == passed)
        return [each.outcome.varied[name] for each in rows]

    def is_number(self, name: str) -> bool:
        return not any(isinstance(each.outcome.varied[name], str) for each in self.rows)

    def spread(self, name: str, *, passed: bool) -> str:
        """Words the values with which runs have passed, or failed."""
        values = sorted(set(self.values(name, passed=passed)), key=lambda e: (type(e) is str, e))
        if not self.is_number(name) or len(values) < 2:
            return ", ".join(each if isinstance(each, str) else f"{each:g}" for each in values)
        return f"{values[0]:g} to {values[-1]:g}"

    def splits(self) -> list[Split]:
        """For each number that says more of the outcome than a blind guess, the best first."""
        names = filter(self.is_number, self.rows[0].outcome.varied)
        best = (min(self._splits_of(name), key=lambda e: e.wrong, default=None) for name in names)
        blind = min(self.failed, len(self.rows) - self.failed)
        return sorted((e for e in best if e and e.wrong < blind), key=lambda each: each.wrong)

    def sentence(self) -> str:
        runs, failed = len(self.rows), self.failed
        if runs == 1:
            return "Only one case has run. For more, give --seeds, or all of its permutations."
        if failed in (0, runs):
            return f"All {runs:,} runs {'fail' if failed else 'pass'}."
        splits = self.splits()
        return f"{failed:,} of {runs:,} runs fail. " + (
            splits[0].words(runs) if splits else "No one number parts them from the others."
        )

    def worst(self) -> Row:
        """The hardest impact that fails; else the least margins, each against its spread."""
        table = [[each.margin for each in row.outcome.criteria] for row in self.rows]
        finite = [
            [each for each in column if each is not None and math.isfinite(each)]
            for column in zip(*table, strict=True)
        ]
        spreads = [max(each) - min(each) if each else 0.0 for each in finite]

        def badness(position: int) -> tuple[float, ...]:
            row, margins = self.rows[position], table[position]
            shares = [m / s for m, s in zip(margins, spreads, strict=True) if m is not None and s]
            impact = row.figures.get(IMPACT_SPEED) if row.status != PASSED else 0.0
            return (
                row.status != PASSED,
                impact if isinstance(impact, float) else 0.0,
                len(row.failures),
                -sum(each for each in shares if each < 0),
                -min(shares, default=0.0),
            )

        return self.rows[max(range(len(table)), key=badness)]

    def _splits_of(self, name: str) -> Iterator[Split]:
        runs = sorted((float(e.outcome.varied[name]), e.status != PASSED) for e in self.rows)
        groups = [(v, [failed for _, failed in same]) for v, same in groupby(runs, lambda e: e[0])]
        # If all passed below the split and failed above it, this many would be wrong.
        wrong = len(runs) - self.failed
        for (below, outcomes), (above, _) in pairwise(groups):
            wrong += 2 * sum(outcomes) - len(outcomes)
            yield Split(name, below, above, wrong)
            yield Split(name, above, below, len(runs) - wrong)


def edges_of(rows: Sequence[Row]) -> list[Edge]:
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        if row.outcome.varied and row.status != ERROR:
            scenario = row.identity.input.removesuffix(row.suffix)
            groups.setdefault((scenario, row.identity.variant), []).append(row)
    edges = [Edge(" ".join(key).rstrip(), own) for key, own in groups.items()]
    taken: set[str] = set()
    for number, (edge, (scenario, variant)) in enumerate(zip(edges, groups, strict=True), 1):
        stem = folder_name(f"{scenario.rpartition('/')[2].rsplit('.', 1)[0]} {variant}")
        stem = f"{stem}_{number}" if not stem or stem.lower() in taken else stem
        taken.add(stem.lower())
        edge.file = f"{stem}.yaml"
    return edges
