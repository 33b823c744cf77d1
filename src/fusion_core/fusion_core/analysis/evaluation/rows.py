"""The runs of an evaluation as the rows of its table, and their totals."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from fusion_core.analysis.evaluation.job import Figure, Outcome
from fusion_core.analysis.evaluation.measures import (
    ACTIVE_KM,
    INTERVENTIONS,
    LEAST_TTC,
    PER_100_KM,
    per_100_km,
)
from fusion_core.analysis.interventions import Change
from fusion_core.analysis.record import Record
from fusion_core.engine.loading.choice import parse_value

PASSED, FAILED, ERROR = "passed", "failed", "error"
IMPACT_SPEED = "impact_speed_m_per_s"
VARIED = "scenario"
CHANGE_KINDS = ("appeared", "vanished", "moved")
_SUMMED = ("duration_s", "driven_s", "distance_km", "emergency_brakings", *CHANGE_KINDS)


def is_built_in(column: str) -> bool:
    """Whether a figure is one of those that every evaluation has."""
    parts = column.split(".")
    of_function = not {ACTIVE_KM, INTERVENTIONS, PER_100_KM, LEAST_TTC}.isdisjoint(parts)
    return of_function or column in (*_SUMMED, IMPACT_SPEED) or parts[0] == "margin"


class Identity(Record):
    """Tells a run from the others of its batch, and finds it in another batch."""

    input: str
    seed: int | None
    swept: dict[str, str]
    """Each swept parameter's value, as it was written."""

    @property
    def variant(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.swept.items())

    def __str__(self) -> str:
        seed = "" if self.seed is None else f"seed {self.seed}"
        return " ".join(filter(None, (self.input, seed, self.variant)))


@dataclass
class Row:
    """One run, with what the limits and an earlier evaluation say of it."""

    identity: Identity
    outcome: Outcome
    commands: list[str]
    """The one that opens each of its interventions."""
    suffix: str = ""
    """The end of its input's name that tells it from the other cases of one file."""
    broken_limits: list[str] = field(default_factory=list)
    changes: list[Change] | None = None
    """None unless it has been compared with an earlier run."""
    status_before: str = ""

    @property
    def failures(self) -> list[str]:
        """A sentence for each criterion and limit that it does not meet."""
        failed = [each.sentence() for each in self.outcome.criteria if not each.passes]
        return failed + self.broken_limits

    @property
    def status(self) -> str:
        return ERROR if self.outcome.problem else FAILED if self.failures else PASSED

    @property
    def problem(self) -> str:
        return self.outcome.problem or " ".join(self.failures)

    @property
    def figures(self) -> dict[str, Figure]:
        if self.changes is None:
            return self.outcome.figures
        counts = {kind: sum(each.kind == kind for each in self.changes) for kind in CHANGE_KINDS}
        return self.outcome.figures | counts

    def cells(self) -> dict[str, Figure]:
        identity = self.identity
        return {
            "run": str(identity),
            "input": identity.input,
            "seed": identity.seed,
            **{name: _swept_cell(text) for name, text in identity.swept.items()},
            **{f"{VARIED}.{name}": value for name, value in self.outcome.varied.items()},
            "profile": self.outcome.profile,
            "status": self.status,
            "problem": self.problem,
            "remarks": " ".join(self.outcome.remarks),
            **self.figures,
        }


@dataclass
class Total:
    """The figures of one variant over all its runs, but for those that had an error."""

    variant: str
    runs: int
    functions: list[str]
    figures: dict[str, Figure]
    incomplete: set[str]
    """The figures for which some run should have had a value, and has none."""
    broken_limits: list[str] = field(default_factory=list)


@cache
def _swept_cell(text: str) -> Figure:
    """A number is one in the table too."""
    value = parse_value(text)
    return value if isinstance(value, bool | int | float | str) else text


def totals_of(rows: Iterable[Row]) -> list[Total]:
    by_variant: dict[str, list[Row]] = {}
    for row in rows:
        by_variant.setdefault(row.identity.variant, []).extend([] if row.outcome.problem else [row])
    return [_total(variant, own) for variant, own in by_variant.items()]


def _total(variant: str, rows: Sequence[Row]) -> Total:
    functions = list(dict.fromkeys(name for row in rows for name in row.outcome.functions))
    summed = (
        *_SUMMED,
        *(f"{name}.{key}" for name in functions for key in (ACTIVE_KM, INTERVENTIONS)),
    )
    counted = tuple(f"{name}.{INTERVENTIONS}." for name in functions)
    numbers: dict[str, list[float]] = {}
    for row in rows:
        for column, value in row.figures.items():
            if isinstance(value, int | float):
                numbers.setdefault(column, []).append(value)
    figures: dict[str, Figure] = {}
    for column, values in numbers.items():
        if column in summed or column.startswith(counted):
            figures[column] = sum(values) if isinstance(values[0], int) else math.fsum(values)
        elif column.endswith(LEAST_TTC) or column.startswith("margin."):
            figures[column] = min(values)
        elif column == IMPACT_SPEED:
            figures[column] = max(values)
    for name in functions:
        count = sum(numbers[f"{name}.{INTERVENTIONS}"])
        figures[f"{name}.{PER_100_KM}"] = per_100_km(count, figures.get(f"{name}.{ACTIVE_KM}"))
    empty = {column for row in rows for column, value in row.figures.items() if value is None}
    # A function that was not active has no rate, and adds nothing to the total's.
    incomplete = {each for each in empty if not each.endswith(PER_100_KM)}
    incomplete |= {each.replace(ACTIVE_KM, PER_100_KM) for each in incomplete}
    incomplete.update(CHANGE_KINDS if any(row.changes is None for row in rows) else ())
    return Total(variant, len(rows), functions, figures, incomplete)
