"""The measures that a scenario's criteria can use. Each is None if its event never happened."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

EMERGENCY_DEMAND = -4.0
SAMPLE_PERIOD_S = 0.02
# Below this, in m/s, a time gap means nothing.
MIN_SPEED_FOR_TIME_GAP = 2.0
# A cause with this end says that a function is out of service, and warns of no danger.
_OUT_OF_SERVICE = "_off"


class Sample(NamedTuple):
    """One sample of the ground truth and of the commands in force."""

    time_s: float
    speed: float
    acceleration: float
    lateral_acceleration: float
    offset: float
    """To the left of the middle of the lane in which it started."""
    overshoot: float
    """Of a front tyre's outside, past the outer edge of that lane's marking."""
    gap: float
    closing_speed: float
    clearance: float
    touching: Mapping[str, float]
    """The road users that it touches, each with its speed relative to that part of the truck."""
    passed_by: float
    demand: float | None
    warning: float
    cause: str
    demanded_by: str
    """The plugin whose demand is in force, as `warned_by` is the one whose warning is."""
    warned_by: str


Samples = Sequence[Sample]


class Measure(NamedTuple):
    """A figure that is computed from a run's samples, and its unit."""

    unit: str
    of: Callable[[Samples], float | None]
    warnings: Callable[[Samples], Callable[[Sample], bool]] | None = None
    """Of a measure of warnings: gives the test for those that count, unless a cause is named."""


class Collision(NamedTuple):
    """The first touch of one road user."""

    road_user: str
    time_s: float
    speed: float


def collisions(samples: Samples) -> list[Collision]:
    """Returns them in the order of time."""
    found: dict[str, Collision] = {}
    for each in samples:
        for name, speed in each.touching.items():
            found.setdefault(name, Collision(name, each.time_s, speed))
    return list(found.values())


def _first(samples: Iterable[Sample], predicate: Callable[[Sample], bool]) -> Sample | None:
    return next(filter(predicate, samples), None)


def _braking(samples: Samples) -> Sample | None:
    return _first(samples, lambda each: (each.demand or 0.0) <= EMERGENCY_DEMAND)


def _any_warning(_: Samples) -> Callable[[Sample], bool]:
    return lambda _: True


def _collision_warning(samples: Samples) -> Callable[[Sample], bool]:
    braking = _braking(samples)
    plugin = braking.demanded_by if braking else None
    return lambda each: (
        each.cause == "collision"
        or (each.warned_by == plugin and not each.cause.endswith(_OUT_OF_SERVICE))
    )


def _lane_warning(_: Samples) -> Callable[[Sample], bool]:
    return lambda each: not each.cause or each.cause.startswith("lane_departure")


def _warning_before_braking(level: int, samples: Samples) -> float | None:
    """Returns for how long a warning had lasted without a break when braking began."""
    braking = _braking(samples)
    if braking is None:
        return None
    before = [each for each in samples if each.time_s < braking.time_s]
    quiet = _first(reversed(before), lambda each: each.warning < level)
    return braking.time_s - (quiet.time_s + SAMPLE_PERIOD_S if quiet else samples[0].time_s)


def _time_to_collision_at_braking(samples: Samples) -> float | None:
    braking = _braking(samples)
    if braking is None:
        return None
    return braking.gap / braking.closing_speed if braking.closing_speed > 0 else math.inf


def _speed_lost_while_warning(samples: Samples) -> float | None:
    warning, braking = _first(samples, lambda each: each.warning > 0), _braking(samples)
    if not (warning and braking) or warning.time_s > braking.time_s:
        return None
    return abs(warning.speed) - abs(braking.speed)


def _speed_reduction(samples: Samples) -> float:
    impact = _first(samples, lambda each: each.clearance <= 0)
    return abs(samples[0].speed) - min(
        abs(each.speed) for each in ([impact] if impact else samples)
    )


def _impact_speed(samples: Samples) -> float:
    return max((each.speed for each in collisions(samples)), default=0.0)


def _overshoot_at_warning(samples: Samples) -> float | None:
    warning = _first(samples, lambda each: each.warning > 0)
    return warning.overshoot if warning else None


def _speeds(samples: Samples) -> list[float]:
    return [abs(each.speed) for each in samples]


def _accelerations(samples: Samples) -> list[float]:
    """In the direction of travel, so that braking is negative in reverse too."""
    return [-each.acceleration if each.speed < 0 else each.acceleration for each in samples]


def _steepest_fall(
    of: Callable[[Samples], list[float]], over_s: float, samples: Samples
) -> float | None:
    values = of(samples)
    later = values[round(over_s / SAMPLE_PERIOD_S) :]
    return max(((a - b) / over_s for a, b in zip(values, later, strict=False)), default=None)


def _time_gaps(samples: Samples) -> list[float]:
    return [e.gap / abs(e.speed) for e in samples if abs(e.speed) > MIN_SPEED_FOR_TIME_GAP]


def _demands(samples: Samples) -> list[float]:
    return [each.demand or 0.0 for each in samples]


MEASURES = {
    "deceleration_demand": Measure("m/s^2", lambda m: max(0.0, -min(_demands(m)))),
    "acceleration_demand": Measure("m/s^2", lambda m: max(0.0, *_demands(m))),
    "commanded_time": Measure(
        "s", lambda m: sum(e.demand is not None for e in m) * SAMPLE_PERIOD_S
    ),
    "warning_level": Measure("", lambda m: max(each.warning for each in m), _any_warning),
    "warning_before_braking": Measure("s", partial(_warning_before_braking, 1), _collision_warning),
    "two_modes_before_braking": Measure(
        "s", partial(_warning_before_braking, 2), _collision_warning
    ),
    "time_to_collision_at_braking": Measure("s", _time_to_collision_at_braking),
    "speed_lost_while_warning": Measure("m/s", _speed_lost_while_warning, _collision_warning),
    "speed_reduction": Measure("m/s", _speed_reduction),
    "overshoot_at_warning": Measure("m", _overshoot_at_warning, _lane_warning),
    "overshoot": Measure("m", lambda m: max(each.overshoot for each in m)),
    "clearance": Measure("m", lambda m: min(each.clearance for each in m)),
    "impact_speed": Measure("m/s", _impact_speed),
    "first_gap": Measure("m", lambda m: m[0].gap),
    "final_gap": Measure("m", lambda m: m[-1].gap),
    "least_time_gap": Measure("s", lambda m: min(_time_gaps(m), default=None)),
    "greatest_time_gap": Measure("s", lambda m: max(_time_gaps(m), default=None)),
    "least_speed": Measure("m/s", lambda m: min(_speeds(m))),
    "top_speed": Measure("m/s", lambda m: max(_speeds(m))),
    "final_speed": Measure("m/s", lambda m: abs(m[-1].speed)),
    "acceleration": Measure("m/s^2", lambda m: max(_accelerations(m))),
    "deceleration_over_2_s": Measure("m/s^2", partial(_steepest_fall, _speeds, 2.0)),
    "braking_jerk": Measure("m/s^3", partial(_steepest_fall, _accelerations, 1.0)),
    "lateral_acceleration": Measure("m/s^2", lambda m: max(abs(e.lateral_acceleration) for e in m)),
    "greatest_offset": Measure("m", lambda m: max(abs(each.offset) for each in m)),
    "final_offset": Measure("m", lambda m: abs(m[-1].offset)),
    "passed_by": Measure("m", lambda m: m[-1].passed_by),
}
