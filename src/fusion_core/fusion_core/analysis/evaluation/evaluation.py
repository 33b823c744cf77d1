"""A finished evaluation: its tables, and its verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from fusion_core.analysis.evaluation.edges import Edge, edges_of
from fusion_core.analysis.evaluation.job import Figure, Finished
from fusion_core.analysis.evaluation.rows import PASSED, VARIED, Row, Total
from fusion_core.analysis.interventions import Change, Intervention

if TYPE_CHECKING:
    from pandas import DataFrame

_EVENT_COLUMNS = (
    *("rank", "run", "input", "function", "actuator", "cause", "start_s", "end_s", "peak", "unit"),
    *("emergency", "speed_m_per_s", "least_time_to_collision_s", "command"),
)
_CHANGE_COLUMNS = (
    *("change", "run", "function", "actuator", "cause"),
    *(f"{key}_{when}" for when in ("before", "now") for key in ("start_s", "end_s", "peak")),
)


class Table(NamedTuple):
    """The heading and the rows of a CSV file."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Figure]]

    def frame(self) -> "DataFrame":
        from pandas import DataFrame

        return DataFrame(self.rows, columns=self.columns)


class Event(NamedTuple):
    """An intervention in one of the runs."""

    row: Row
    intervention: Intervention
    command: str


@dataclass
class Work:
    """How often each plugin has run, and how often the cache has stood in for it."""

    ran: Counter[str] = field(default_factory=Counter)
    recalled: Counter[str] = field(default_factory=Counter)
    doubts: dict[str, str] = field(default_factory=dict)
    """Why each of these always runs."""
    resumed: int = 0
    """The runs that had finished before the batch was interrupted."""

    def add(self, finished: Finished) -> None:
        self.resumed += finished.is_resumed
        self.ran.update(finished.ran)
        self.recalled.update(finished.recalled)
        self.doubts |= finished.doubts


@dataclass(repr=False)
class Evaluation:
    """The runs of a batch, judged by their criteria and limits."""

    rows: list[Row]
    totals: list[Total]
    limits: list[str]
    work: Work
    missing: list[str] | None = None
    """If it is compared with an earlier one: the runs that only that has."""

    def __repr__(self) -> str:
        return f"<Evaluation: {self.verdict}>"

    @property
    def passed(self) -> bool:
        """Whether every run has come to its end, and has met its criteria and all limits."""
        is_total_met = not any(each.broken_limits for each in self.totals)
        return is_total_met and all(row.status == PASSED for row in self.rows)

    @property
    def is_judged(self) -> bool:
        """Whether anything but an error could have made it fail."""
        return bool(self.limits) or any(row.outcome.criteria for row in self.rows)

    @property
    def verdict(self) -> str:
        counts = Counter(row.status for row in self.rows)
        words = ", ".join(
            f"{counts[s]:,} {'with an error' if s == 'error' else s}"
            for s in sorted(counts, reverse=True)
        )
        return f"{len(self.rows):,} run{'s' * (len(self.rows) != 1)}: {words}"

    @property
    def runs(self) -> "DataFrame":
        """runs.csv."""
        return self.runs_table().frame()

    @property
    def events(self) -> "DataFrame":
        """events.csv."""
        return self.events_table().frame()

    @property
    def changes(self) -> "DataFrame":
        """changes.csv."""
        return self.changes_table().frame()

    @cached_property
    def edges(self) -> list[Edge]:
        """For each scenario whose numbers vary: where pass turns to fail, and its worst case."""
        return edges_of(self.rows)

    @cached_property
    def ranked(self) -> list[Event]:
        """All interventions, the most severe first."""
        events = [
            Event(row, *each)
            for row in self.rows
            for each in zip(row.outcome.interventions, row.commands, strict=True)
        ]
        return sorted(events, key=lambda each: each.intervention.severity, reverse=True)

    @cached_property
    def ranked_changes(self) -> list[tuple[Row, Change]]:
        changes = [(row, change) for row in self.rows for change in row.changes or ()]
        return sorted(changes, key=lambda each: each[1].either.severity, reverse=True)

    def runs_table(self) -> Table:
        cells = [row.cells() for row in self.rows]
        columns = list(dict.fromkeys(column for each in cells for column in each))
        # Those of a later run's scenario too go before the figures.
        varied = [each for each in columns if each.startswith(f"{VARIED}.")]
        columns = [each for each in columns if each not in varied]
        columns[columns.index("profile") : columns.index("profile")] = varied
        return Table(columns, [[each.get(column) for column in columns] for each in cells])

    def events_table(self) -> Table:
        rows = [
            (
                *(rank, str(row.identity), row.identity.input, e.function, e.actuator, e.cause),
                *(e.start_s, e.end_s, e.peak, e.unit, e.is_emergency),
                *(e.speed, e.time_to_collision_s, command),
            )
            for rank, (row, e, command) in enumerate(self.ranked, 1)
        ]
        return Table(_EVENT_COLUMNS, rows)

    def changes_table(self) -> Table:
        rows = [
            (
                *(change.kind, str(row.identity)),
                *(change.either.function, change.either.actuator, change.either.cause),
                *(
                    cell
                    for e in change
                    for cell in ((e.start_s, e.end_s, e.peak) if e else (None,) * 3)
                ),
            )
            for row, change in self.ranked_changes
        ]
        return Table(_CHANGE_COLUMNS, rows)
