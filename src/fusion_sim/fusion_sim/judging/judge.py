"""Follows one pass of a scenario, and gives a verdict for each of its criteria."""

import math
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from fusion_core import DataContainer, UserError
from fusion_core.adapters import (
    SECOND_NS,
    TRUTH_OBJECTS,
    TRUTH_SENSOR,
    TRUTH_TOPIC,
    Document,
    Profile,
    Verdict,
)
from fusion_sim.judging.measures import MEASURES, Sample
from fusion_sim.scenario.concrete import function_of
from fusion_sim.scenario.criteria import CONDITIONS, Criterion
from fusion_sim.scenario.schema import Scenario

# Without `from`, `always` waits this long at most for its keys to be reported for the first time.
_START_UP_S = 1.0
# The simulator's step: what holds at all, holds for this long.
_AN_INSTANT_S = 0.01


class Criteria:
    """A scenario's criteria, with their conditions parsed and their functions loaded.

    Raises UserError.
    """

    def __init__(self, scenario: Scenario, document: Document) -> None:
        self.all = scenario.criteria
        self.compiled: dict[int, Any] = {}
        """The tree of each condition, and each function, by the criterion's position."""
        self.names: set[str] = set()
        for position, each in enumerate(self.all):
            if each.kind == "measure":
                continue
            # Only now, since most scenarios need none of this.
            from fusion_core import judging

            try:
                if each.kind == "function":
                    self.compiled[position] = judging.load_function(*function_of(each.function))
                else:
                    tree = self.compiled[position] = judging.parse(getattr(each, each.kind))
                    self.names.update(judging.names_in(tree))
            except (UserError, ValueError) as error:
                raise document.error(("criteria", position, each.kind), str(error)) from None

    def road_users_named(self, road_users: Collection[str]) -> set[str]:
        """Those whose own truth a criterion may read. That of all is no one's own."""
        road_users = [each for each in road_users if f"{TRUTH_SENSOR}.{each}" != TRUTH_OBJECTS]
        if any(each.function for each in self.all):
            return set(road_users)
        return {
            u for u in road_users if any(n.startswith(f"{TRUTH_SENSOR}.{u}.") for n in self.names)
        }


class Judge:
    """Takes the truth and all reports of one pass, whose time begins at `start_ns`."""

    def __init__(self, criteria: Criteria, name: str, profile: Profile, start_ns: int) -> None:
        self.samples: list[Sample] = []
        self._criteria, self._name, self._start_ns = criteria, name, start_ns
        # Reports come from other threads too.
        self._waiting: deque[tuple[str, int, DataContainer]] = deque()
        self._verdicts: list[Verdict] | None = None
        self._observer: Any = None
        self._told: set[str] = set()
        if criteria.compiled:
            from fusion_core import judging

            trees = {n: e for n, e in criteria.compiled.items() if not criteria.all[n].function}
            keeps_run = len(trees) < len(criteria.compiled)
            self._observer = judging.RunObserver(profile, trees, start_ns, keeps_run=keeps_run)

    def observe(self, topic: str, now_ns: int, report: DataContainer) -> None:
        if self._observer and self._verdicts is None:
            self._waiting.append((topic, now_ns, report))

    def observe_truth(self, now_ns: int, reports: Sequence[DataContainer]) -> None:
        """Takes one sample's reports, and catches up. Only the pass's own thread calls it."""
        for report in reports:
            self.observe(TRUTH_TOPIC, now_ns, report)
        self._catch_up()
        # A road user that has left would else stand for as long as a silent sensor's value does.
        told = {each.sensor for each in reports} - {TRUTH_OBJECTS}
        for sensor in self._told - told:
            self._observer.lapse(sensor, now_ns)
        self._told = told

    def _catch_up(self) -> None:
        while self._waiting:
            self._observer.add(*self._waiting.popleft())

    def verdicts(self) -> list[Verdict]:
        if self._verdicts is None:
            self._catch_up()
            self._verdicts = [
                verdict
                for position, each in enumerate(self._criteria.all)
                for verdict in self._judge(position, each)
            ]
        return self._verdicts

    def _judge(self, position: int, criterion: Criterion) -> Iterator[Verdict]:
        if criterion.measure:
            yield from self._by_measure(criterion, criterion.measure)
        elif criterion.kind in CONDITIONS:
            yield self._by_condition(position, criterion)
        else:
            yield from self._by_function(self._criteria.compiled[position], criterion)

    def _by_measure(self, criterion: Criterion, name: str) -> Iterator[Verdict]:
        samples = [e for e in self.samples if criterion.covers(e.time_s)]
        measure, cause = MEASURES[name], criterion.cause
        ignored: list[str] = []
        if measure.warnings:
            counts = (lambda e: e.cause == cause) if cause else measure.warnings(samples)
            ignored = sorted(
                {e.cause or e.warned_by for e in samples if e.warning and not counts(e)}
            )
            samples = [each if counts(each) else each._replace(warning=0) for each in samples]
        name = _with_times(f"{name} of {cause}" if cause else name, criterion)
        remark = self._slip_in(cause) if cause else ""
        value = measure.of(samples) if samples and not remark else None
        if ignored and not cause:
            remark = f"Warnings of {', '.join(ignored)} count only if named as its 'cause'."
        verdicts = _bounded(name, value, measure.unit, criterion)
        return (each if each.passes else each._replace(remark=remark) for each in verdicts)

    def _slip_in(self, cause: str) -> str:
        """A misspelt cause would count no warning, and so meet any upper bound."""
        from fusion_core import judging

        return judging.slip_in("actuator.warning.cause", cause, {e.cause for e in self.samples})

    def _by_condition(self, position: int, criterion: Criterion) -> Verdict:
        kind, lasting_s = criterion.kind, criterion.lasting
        name = f"{kind.replace('_', ' ')} {' '.join(getattr(criterion, kind).split())}"
        name = _with_times(name + (f" for {lasting_s:g} s" if lasting_s else ""), criterion)
        bound, unit = (100.0, "%") if kind == "always" else (lasting_s, "s")
        bound = max(bound, _AN_INSTANT_S) if kind == "at_some_time" else bound
        verdict = Verdict(name, None, bound, kind != "never", unit)
        end_s = self.samples[-1].time_s if self.samples else 0.0
        outcome = self._observer.outcome(position, self._start_ns + round(end_s * SECOND_NS))
        if outcome.problem:
            return verdict._replace(remark=outcome.problem)
        first_s, last_s = criterion.since, min(criterion.until, end_s)
        if kind == "always" and "since" not in criterion.model_fields_set:
            first_s = min(outcome.heard_s, _START_UP_S)
        if first_s >= last_s:
            return verdict._replace(remark=f"The run ended at {end_s:.2f} s.")
        held = [(max(a, first_s), min(b, last_s)) for a, b in outcome.stretches]
        held = [(a, b) for a, b in held if a < b]
        if kind == "always":
            if held == [(first_s, last_s)]:
                return verdict._replace(value=100.0)
            broken_s = held[0][1] if held and held[0][0] == first_s else first_s
            share = sum(b - a for a, b in held) / (last_s - first_s)
            return verdict._replace(value=100 * share, remark=f"Not at {broken_s:.2f} s.")
        start_s, longest_s = max(((a, b - a) for a, b in held), key=lambda e: e[1], default=(0, 0))
        verdict = verdict._replace(value=round(float(longest_s), 6))
        return (
            verdict
            if verdict.passes or not held
            else verdict._replace(remark=f"At {start_s:.2f} s.")
        )

    def _by_function(self, function: Callable[..., Any], criterion: Criterion) -> Iterator[Verdict]:
        name = criterion.function.rpartition(":")[2]
        value, remark = self._observer.call(function, self._name)
        is_bounded = (criterion.at_least, criterion.at_most) != (None, None)
        if is_bounded:
            verdicts = _bounded(name, None if value is None else float(value), "", criterion)
            yield from (each._replace(remark=remark) for each in verdicts)
        elif isinstance(value, bool | None):
            # One that only asserts gives nothing.
            is_met = not remark and value is not False
            yield Verdict(name, float(is_met), 1.0, True, "", remark)
        else:
            yield Verdict(name, None, 1.0, True, "", "It gives a number, so give it a bound.")


def _with_times(name: str, criterion: Criterion) -> str:
    name += f" from {criterion.since:g} s" if criterion.since else ""
    return name + (f" until {criterion.until:g} s" if criterion.until < math.inf else "")


def _bounded(name: str, value: float | None, unit: str, criterion: Criterion) -> Iterator[Verdict]:
    for bound, is_minimum in ((criterion.at_least, True), (criterion.at_most, False)):
        if bound is not None:
            yield Verdict(name, value, bound, is_minimum, unit)
