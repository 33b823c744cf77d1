"""Holds runs to the limits that a user has set on their figures."""

import operator
import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from fusion_core.analysis.evaluation.job import Outcome
from fusion_core.analysis.evaluation.measures import (
    EMERGENCY_BRAKINGS,
    INTERVENTIONS,
    LEAST_TTC,
    PER_100_KM,
)
from fusion_core.analysis.evaluation.rows import Row, Total
from fusion_core.errors import UserError, choices

TOTAL = "total"
_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_LIMIT = re.compile(r"(?:(.*):)?([^<>=!:]+)(<=|>=|==|!=|<|>|=)([^<>=]+)")


class Limit:
    """A bound on one column, such as 'town/*: emergency_brakings <= 0'. Raises UserError.

    Before the colon stands a pattern for the runs' inputs, or 'total'. Without one, it is for each.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        match = _LIMIT.fullmatch(text)
        try:
            if not match or (bound := float(match[4])) != bound:
                raise ValueError
        except ValueError:
            raise UserError(
                f"--limit {text}: give a column, a comparison and a number in the column's unit, "
                "like 'emergency_brakings <= 0'."
            ) from None
        self._scope, self._column = (match[1] or "*").strip(), match[2].strip()
        self._sign, self._bound = match[3], bound

    def check_scope(self, inputs: Sequence[str]) -> None:
        if self._scope != TOTAL and not any(map(self._is_for, inputs)):
            known = choices(self._scope, dict.fromkeys(inputs))
            raise UserError(f"--limit {self.text}: no input fits '{self._scope}'. {known}")

    def judge(self, rows: Sequence[Row], totals: Sequence[Total]) -> str:
        """Notes each breach. If no run has such a figure, it gives a sentence that says so."""
        runs = [e for e in rows if self._scope == TOTAL or self._is_for(e.identity.input)]
        scoped: Sequence[Row | Total] = totals if self._scope == TOTAL else runs
        measured = [each for each in scoped if each.figures]
        outcomes: dict[str, list[Outcome]] = {}
        for row in runs:
            outcomes.setdefault(row.identity.variant, []).append(row.outcome)
        untested = {variant: self._why_untested(own) for variant, own in outcomes.items()}
        for each in measured:
            variant = each.variant if isinstance(each, Total) else each.identity.variant
            if breach := self._breach(each) or untested[variant]:
                each.broken_limits.append(breach)
        columns = dict.fromkeys(column for each in measured for column in each.figures)
        if measured and self._column not in columns:
            known = choices(self._column, columns)
            return f"--limit {self.text}: there is no figure '{self._column}'. {known}"
        return ""

    def _is_for(self, name: str) -> bool:
        """A pattern may fit any folders of the input's path, or its file."""
        scope = posixpath.normpath(self._scope.replace("\\", "/")).strip("/")
        return fnmatchcase(f"/{name}/", f"*/{scope}/*") or f"/{scope}/" in f"/{name}/"

    def _why_untested(self, outcomes: Sequence[Outcome]) -> str:
        """A function that was active in none of the runs would meet any limit on what it does."""
        ran = [(name, each) for each in outcomes for name in self._functions_in(each)]
        if any(name not in each.inactive for name, each in ran):
            return ""
        reasons = {name: each.inactive[name] for name, each in ran}
        said = " ".join(f"{name} was never active{why}." for name, why in reasons.items())
        if self._column == EMERGENCY_BRAKINGS:
            said = said or "No function that can brake has run."
        return said and f"{self._column} cannot be judged. {said}"

    def _functions_in(self, outcome: Outcome) -> list[str]:
        """Those whose doing the column tells of."""
        if self._column == EMERGENCY_BRAKINGS:
            return outcome.braking_functions
        figures = INTERVENTIONS, PER_100_KM, LEAST_TTC
        return [
            name
            for name in outcome.functions
            if any(f"{self._column}.".startswith(f"{name}.{each}.") for each in figures)
        ]

    def _breach(self, judged: Row | Total) -> str:
        value, required = judged.figures.get(self._column), f"must be {self._sign} {self._bound:g}"
        if not isinstance(value, int | float):
            return f"{self._column} has no value, and {required}."
        if isinstance(judged, Total) and self._column in judged.incomplete:
            return f"{self._column} lacks the value of some runs, and {required}."
        is_met = _COMPARISONS[self._sign](value, self._bound)
        return "" if is_met else f"{self._column} is {value:.6g}, and {required}."
