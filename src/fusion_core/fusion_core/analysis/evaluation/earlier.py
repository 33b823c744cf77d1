"""Keeps an evaluation's interventions, and compares a later evaluation with them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import Field

from fusion_core.analysis.drives import EVALUATION_FILE
from fusion_core.analysis.evaluation.rows import ERROR, Identity, Row
from fusion_core.analysis.interventions import Intervention, changes
from fusion_core.analysis.record import Record
from fusion_core.errors import UserError

# Two cycles of a function. What shifts by less has not moved.
_MOVED_S = 0.1


class _Run(Record):
    """What is kept of one run."""

    identity: Identity
    status: str
    interventions: list[Intervention]


class Earlier(Record):
    """An evaluation, as `--against` reads it."""

    format: int = 1
    runs: list[_Run]
    bags: list[str]
    """The folders that it has written."""
    worst: list[str] = Field(default_factory=list)
    """The scenarios that it has written."""

    @classmethod
    def of(cls, rows: Sequence[Row], bags: Sequence[str], worst: Sequence[str]) -> "Earlier":
        return cls(
            bags=list(bags),
            worst=list(worst),
            runs=[
                _Run(identity=e.identity, status=e.status, interventions=e.outcome.interventions)
                for e in rows
            ],
        )

    @classmethod
    def read(cls, folder: Path) -> "Earlier":
        """Takes the folder, or any of its files. Raises UserError."""
        file = (folder.parent if folder.is_file() else folder) / EVALUATION_FILE
        if not file.is_file():
            raise UserError(f"--against {folder}: no evaluation has finished there.")
        try:
            return cls.model_validate_json(file.read_bytes())
        except ValueError:
            raise UserError(f"--against {folder}: its {EVALUATION_FILE} is damaged.") from None

    def compare(self, rows: Sequence[Row]) -> list[str]:
        """Notes each row's changes, and gives the names of the earlier runs that none matches."""
        folders = {row.identity.input.partition("/")[0] for row in rows}
        renamed = [e for e in self.runs if e.identity.input.partition("/")[0] not in folders]
        among = self.runs, self.runs, renamed, renamed
        indexes = [_index(runs, key) for runs, key in zip(among, _KEYS, strict=True)]
        matched = set()
        for row in rows:
            found = (index[key(row.identity)] for key, index in zip(_KEYS, indexes, strict=True))
            if before := next((each[0] for each in found if len(each) == 1), None):
                matched.add(id(before))
                row.status_before = before.status
                if ERROR not in (before.status, row.status):
                    row.changes = list(
                        changes(before.interventions, row.outcome.interventions, _MOVED_S)
                    )
        return [str(each.identity) for each in self.runs if id(each) not in matched]


def _index(
    runs: Sequence[_Run], key: Callable[[Identity], object]
) -> defaultdict[object, list[_Run]]:
    index = defaultdict(list)
    for run in runs:
        index[key(run.identity)].append(run)
    return index


def _within_folder(identity: Identity) -> str:
    return identity.input.partition("/")[2] or identity.input


# The same run; else the drive's only one, as when a sweep is new; and both in a renamed folder.
_KEYS: tuple[Callable[[Identity], object], ...] = (
    lambda each: (each.input, each.seed, frozenset(each.swept.items())),
    lambda each: (each.input, each.seed),
    lambda each: (_within_folder(each), each.seed, frozenset(each.swept.items())),
    lambda each: (_within_folder(each), each.seed),
)
