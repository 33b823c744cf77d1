"""Follows a scenario's run for those of its criteria that are conditions, or Python functions."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fusion_core.analysis.conditions.slips import slip_in
from fusion_core.analysis.conditions.syntax import ConditionError, Node
from fusion_core.analysis.conditions.watch import Watch
from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.engine.loading.source import import_file
from fusion_core.engine.process.places import failure_of
from fusion_core.errors import UserError, choices
from fusion_core.profile.profile import Profile

if TYPE_CHECKING:
    from fusion_core.analysis.run_data import Run


class Outcome(NamedTuple):
    """When a condition held, in seconds into the run."""

    stretches: list[tuple[float, float]]
    heard_s: float
    """When the last of its keys first came."""
    problem: str = ""
    """Why it cannot be judged, as for a key that the run never had."""


def load_function(file: Path, name: str) -> Callable[..., Any]:
    """Returns a function of a user's file. Raises UserError."""
    functions = {key: each for key, each in vars(import_file(file)).items() if callable(each)}
    if name not in functions:
        raise UserError(f"{file} has no function '{name}'. {choices(name, functions)}")
    function: Callable[..., Any] = functions[name]
    return function


class RunObserver:
    """Takes all reports of a run, in order. Only with `keeps_run` can it `call` a function."""

    def __init__(
        self, profile: Profile, conditions: Mapping[int, Node], start_ns: int, *, keeps_run: bool
    ) -> None:
        self._start_ns = start_ns
        self._watches = {key: Watch(tree, profile) for key, tree in conditions.items()}
        self._problems: dict[int, str] = {}
        self._sensors: set[str] = set()
        self._plugins: set[str] = set()
        self._run: Run | None = None
        self._kept = None
        if keeps_run:
            from fusion_core.analysis.kept_run import KeptRun

            self._kept = KeptRun(profile)

    def add(self, topic: str, now_ns: int, report: DataContainer) -> None:
        sensor = report.sensor
        if topic == topics.PLUGINS:
            self._plugins.add(report.source)
            return
        if topic != topics.TRUTH and sensor.partition(".")[0] == topics.TRUTH_SENSOR:
            return  # No plugin can pass a criterion by making up the truth.
        if len(self._sensors) < MAX_SENSORS:
            self._sensors.add(sensor)
        if self._kept:
            self._kept.add(topic, now_ns, report)
        for key, watch in self._watches.items():
            if sensor in watch.readers:
                self._follow(key, watch.take, now_ns, report, self._start_ns)

    def lapse(self, sensor: str, now_ns: int) -> None:
        """Ends a sensor's values now, where it is known to have fallen silent."""
        for key, watch in self._watches.items():
            if sensor in watch.readers:
                self._follow(key, watch.lapse, now_ns, sensor, self._start_ns)

    def outcome(self, key: int, end_ns: int) -> Outcome:
        """At the run's end: what has come of a condition."""
        watch = self._watches[key]
        self._follow(key, watch.advance, end_ns, self._start_ns)
        found = self._follow(key, watch.ended) or []
        heard_ns = [
            watch.heard_ns.get(each, math.inf)
            for each in watch.signals.values()
            if not each.is_command
        ]
        return Outcome(
            [(self._seconds(start), self._seconds(end)) for start, end in found],
            self._seconds(max(heard_ns, default=self._start_ns)),
            self._problems.get(key) or self._slip_in(watch),
        )

    def call(self, function: Callable[..., Any], name: str) -> tuple[float | bool | None, str]:
        """At the run's end: what a function gives for it, or else None and how it has failed."""
        assert self._kept
        self._run = self._run or self._kept.finish(name, self._plugins, self._start_ns)
        try:
            value = function(self._run)
        except (Exception, SystemExit) as error:
            return None, failure_of(error)
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, bool | int | float | None):
            return None, f"It gives a {type(value).__name__}, and not true, false or a number."
        return (None, "It gives NaN.") if value != value else (value, "")

    def _follow(self, key: int, method: Callable[..., Any], *arguments: Any) -> Any:
        """A watch that has met a problem is left alone, since it no longer fits its values."""
        if key not in self._problems:
            try:
                with np.errstate(all="ignore"):
                    return method(*arguments)
            except ConditionError as error:
                self._problems[key] = str(error)
        return None

    def _slip_in(self, watch: Watch) -> str:
        """A misspelt name or text would let `never` pass, whatever happens."""
        for name in watch.unknown_names():
            if why := watch.why_unknown(name, lambda: self._sensors):
                return why[0].upper() + why[1:]
        return next(filter(None, (slip_in(*each) for each in watch.texts_compared())), "")

    def _seconds(self, time_ns: float) -> float:
        return (time_ns - self._start_ns) / SECOND_NS
