"""A function's intervention in a run, and how those of two runs compare."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fusion_core.analysis.episodes import Episode, Episodes
from fusion_core.analysis.record import Record
from fusion_core.data.container import DataContainer
from fusion_core.data.topics import ACTUATOR_PREFIX, ACTUATORS, REQUEST_PREFIX, SHADOW_PREFIX
from fusion_core.gate.rules import is_finite_number
from fusion_core.profile.profile import Profile

# The regulations' threshold for emergency braking, in m/s². A plugin in shadow has no other mark.
_EMERGENCY_DEMAND = -4.0
# Two that lie no further apart than this are one, which has moved.
_SAME_WITHIN_S = 2.0
_SAME_PEAK_SHARE = 0.05


class Intervention(Record):
    """A stretch of a run in which one function commanded one actuator, for one cause."""

    function: str
    actuator: str
    cause: str
    start_s: float
    end_s: float
    peak: float
    """The commanded value that is furthest from zero."""
    unit: str
    is_emergency: bool
    speed: float | None = None
    """The truck's at its start, in m/s."""
    time_to_collision_s: float | None = None
    """The lead's least while it lasted."""

    @classmethod
    def of(cls, episode: Episode, origin_ns: int) -> "Intervention":
        start_s, end_s = episode.seconds(origin_ns)
        is_hard = episode.actuator == "acceleration" and episode.lowest <= _EMERGENCY_DEMAND
        return cls(
            function=episode.plugin,
            actuator=episode.actuator,
            cause=episode.cause,
            start_s=start_s,
            end_s=end_s,
            peak=episode.peak,
            unit=episode.unit,
            is_emergency=episode.is_emergency or is_hard,
        )

    @property
    def what(self) -> str:
        return f"{self.actuator} by {self.function}{f' ({self.cause})' if self.cause else ''}"

    @property
    def severity(self) -> tuple[float, ...]:
        """Emergency braking, by the speed that it takes off; warnings, by level; then the rest."""
        duration_s = self.end_s - self.start_s
        if self.is_emergency:
            return 2, abs(self.peak) * duration_s
        if self.actuator == "warning":
            return 1, self.peak, duration_s
        return 0, -self.peak if self.actuator == "acceleration" else 0.0, duration_s

    def __str__(self) -> str:
        times = f"{self.start_s:.2f} to {self.end_s:.2f} s"
        peak = "" if math.isnan(self.peak) else f", {self.peak + 0.0:.3g} {self.unit}".rstrip()
        return f"{times}: {self.what}{peak}"

    __repr__ = __str__


class Change(NamedTuple):
    """An intervention that only one of two runs has, or that differs between them."""

    before: Intervention | None
    after: Intervention | None

    @property
    def kind(self) -> str:
        return "moved" if self.before and self.after else "appeared" if self.after else "vanished"

    @property
    def either(self) -> Intervention:
        either = self.after or self.before
        assert either
        return either

    def __str__(self) -> str:
        before, after = self
        if not (before and after):
            return str(self.either)
        peak = "" if math.isnan(before.peak) else f", {before.peak + 0.0:.3g}"
        return f"{after}; was {before.start_s:.2f} to {before.end_s:.2f} s{peak}"


def shadowed_actuator(report: DataContainer) -> str:
    """The actuator that a plugin in shadow asks for with this result, if any."""
    name = report.sensor.removeprefix(f"{SHADOW_PREFIX}{report.source}.{REQUEST_PREFIX}")
    return "" if name == report.sensor else name


def is_shadow_request(sensor: str) -> bool:
    return sensor.startswith(SHADOW_PREFIX) and f".{REQUEST_PREFIX}" in sensor


class AllEpisodes(Episodes):
    """Groups the gate's decisions, and shadows' requests as if each had been obeyed."""

    def __init__(self, profile: Profile) -> None:
        super().__init__(math.inf)
        self._actuators = profile.actuators

    def take(self, topic: str, now_ns: int, report: DataContainer) -> None:
        """A sink for all of a run's reports."""
        if topic == ACTUATORS:
            self.add(report)
        elif report.sensor.startswith(SHADOW_PREFIX):
            self._add_request(report)

    def interventions(self, origin_ns: int) -> list[Intervention]:
        return [Intervention.of(each, origin_ns) for each in self.all]

    def _add_request(self, request: DataContainer) -> None:
        name = shadowed_actuator(request)
        if name in self._actuators and is_finite_number(
            request.get(key := self._actuators[name].main_key)
        ):
            values = {
                "winner": request.source,
                "value": request[key],
                "cause": request.get("cause", ""),
            }
            units = {"value": request.units.get(key, "")}
            self.add(DataContainer(ACTUATOR_PREFIX + name, request.stamp_ns, values, units))


def changes(
    before: Sequence[Intervention], after: Sequence[Intervention], within_s: float
) -> Iterator[Change]:
    """Pairs those of one function, actuator and cause, the nearest first.

    A pair has not moved if both ends lie within `within_s`, and the peaks agree or one is NaN.
    """
    pairs = sorted(
        (abs(old.start_s - new.start_s) + abs(old.end_s - new.end_s), one, other)
        for one, old in enumerate(before)
        for other, new in enumerate(after)
        if max(old.start_s - new.end_s, new.start_s - old.end_s) <= _SAME_WITHIN_S
        and old.what == new.what
    )
    olds, news = dict(enumerate(before)), dict(enumerate(after))
    for _, one, other in pairs:
        if one in olds and other in news:
            old, new = olds.pop(one), news.pop(other)
            shift_s = round(max(abs(old.start_s - new.start_s), abs(old.end_s - new.end_s)), 2)
            is_alike = math.isclose(old.peak, new.peak, rel_tol=_SAME_PEAK_SHARE, abs_tol=1e-3)
            if shift_s > within_s or not (is_alike or math.isnan(old.peak + new.peak)):
                yield Change(old, new)
    yield from (Change(old, None) for old in olds.values())
    yield from (Change(None, new) for new in news.values())
