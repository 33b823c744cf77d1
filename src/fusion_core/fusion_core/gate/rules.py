"""The gate's rules. Each is a pure function of its arguments."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fusion_core.profile.actuators import Actuator, Limit

# EU 347/2012 calls a demand of 4 m/s² or more emergency braking, whoever makes it.
EMERGENCY_DEMAND = -4.0
# Without a kick-down switch, a pedal this far down counts as one, until it is back up here. A foot
# that wanders about the first value on a climb thus makes no new kick-down.
KICK_DOWN_PEDAL, LIFTED_PEDAL = 0.95, 0.9
# More than a resting foot gives.
PRESSED_PEDAL = 0.05
# More than a resting hand gives, in N·m, and less than it takes to hold the wheel against us.
OVERRIDE_TORQUE = 3.0
# Below this, in m/s, the truck is reversing. It leaves room for the noise of a speed that is zero.
REVERSING_SPEED = -0.05

# What a decision's `override` can be.
BRAKE, KICK_DOWN, ACCELERATOR = "brake", "kick_down", "accelerator"
STEERING_TORQUE, DRIVER_UNKNOWN = "steering_torque", "driver_unknown"
EMERGENCY_BRAKING, NOT_ENGAGED = "emergency_braking", "not_engaged"
REVERSE, PARKING_BRAKE = "reverse", "parking_brake"
# What a decision's `limit` says of the brake system.
REFUSED_BY_BRAKES, LIMITED_BY_BRAKES = "refused by the brakes", "limited by the brakes"
# The values of `brake_system.refuses`, besides 0 for nothing.
REFUSES_GENTLE, REFUSES_ALL = 1, 2


class Driver(NamedTuple):
    """What the driver does. None is unknown, or too old to trust."""

    is_braking: bool | None = None
    is_steering: bool | None = None
    accelerator: float | None = None
    is_kicking_down: bool = False
    kicked_down_ns: int | None = None
    """When that kick-down was made. None if the pedal was down from the start."""
    has_parked: bool = False


class Truck(NamedTuple):
    """What the truck says of itself. None is unknown, or too old to trust."""

    speed: float | None = None
    is_in_reverse_gear: bool = False
    brakes_refuse: float | None = None
    brakes_demand_limit: float | None = None


class Bid(NamedTuple):
    """A plugin's request, reduced to the value by which requests are compared."""

    plugin: str
    value: float


def fault(values: Mapping[str, Any], actuator: Actuator) -> str:
    """Says why a request's values are refused. It is empty if they are sound."""
    if actuator.main_key not in values:
        return f"it lacks '{actuator.main_key}'"
    for key, value in values.items():
        if key not in actuator.keys:
            return f"'{key}' is no key of this actuator"
        may_be_text = key != actuator.main_key and key not in actuator.limits
        if not (may_be_text and isinstance(value, str)) and not is_finite_number(value):
            return f"'{key}' is not a finite number"
    return ""


def is_finite_number(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def is_emergency(bid: Bid, actuator: Actuator) -> bool:
    """Tells whether a request is emergency braking, by its demand or by its plugin."""
    return bid.value <= EMERGENCY_DEMAND or (bid.value < 0 and bid.plugin in actuator.emergency)


def is_accelerating(driver: Driver) -> bool:
    return driver.accelerator is not None and driver.accelerator > PRESSED_PEDAL


def emergency_override(driver: Driver, hazard_since_ns: int) -> str:
    """Names what overrides emergency braking. It is empty if nothing does.

    Only a kick-down in answer to the hazard overrides. With both pedals down, the brakes win.
    """
    made_ns = driver.kicked_down_ns
    is_answer = made_ns is not None and made_ns > hazard_since_ns
    return KICK_DOWN if is_answer and not driver.is_braking else ""


def braking_override(driver: Driver, *, is_cancelled: bool) -> str:
    """Names what overrides braking that is no emergency. It is empty if nothing does."""
    pressed = ACCELERATOR if is_accelerating(driver) else ""
    return _pedals(driver) or (BRAKE if is_cancelled else pressed)


def driving_override(driver: Driver, truck: Truck, cancelled_by: str, *, must_see: bool) -> str:
    """Names what overrides a demand of zero or more. It is empty if nothing does."""
    if pedals := _pedals(driver):
        return pedals
    if must_see and driver.is_braking is None:
        return DRIVER_UNKNOWN
    if driver.has_parked:
        return PARKING_BRAKE
    if truck.is_in_reverse_gear or (truck.speed is not None and truck.speed < REVERSING_SPEED):
        return REVERSE
    return cancelled_by


def _pedals(driver: Driver) -> str:
    if driver.is_braking:
        return BRAKE
    return KICK_DOWN if driver.is_kicking_down else ""


def steer_override(driver: Driver, *, must_see: bool) -> str:
    """Names what overrides a request to steer. It is empty if nothing does."""
    if driver.is_steering is None:
        return DRIVER_UNKNOWN if must_see else ""
    return STEERING_TORQUE if driver.is_steering else ""


def answer_of_brakes(demand: float, truck: Truck, *, is_emergency: bool) -> str:
    """Says if the brake system refuses or limits this demand. It is empty if it does neither."""
    if demand >= 0:
        return ""
    refuses, limit = truck.brakes_refuse, truck.brakes_demand_limit
    if refuses == REFUSES_ALL or (refuses == REFUSES_GENTLE and not is_emergency):
        return REFUSED_BY_BRAKES
    return LIMITED_BY_BRAKES if not is_emergency and limit is not None and demand < limit else ""


def winner(bids: Sequence[Bid], actuator: Actuator) -> Bid:
    """Picks the request that wins, by the actuator's `choose`.

    Ties go by priority. Plugins that the profile does not list come last, by name.
    """
    sign = {"priority": 0, "lowest": 1, "highest": -1}[actuator.choose]
    ranks = {plugin: rank for rank, plugin in enumerate(actuator.plugins)}
    return min(bids, key=lambda b: (sign * b.value, ranks.get(b.plugin, len(ranks)), b.plugin))


def contenders(bids: Sequence[Bid], actuator: Actuator) -> Sequence[Bid]:
    """Drops the requests for `acceleration` that are softer than the winning emergency, if any.

    So none of those beats an emergency, however the winner is chosen.
    """
    emergencies = [bid for bid in bids if is_emergency(bid, actuator)]
    if not emergencies:
        return bids
    softest = winner(emergencies, actuator).value
    return [bid for bid in bids if bid.value <= softest]


def handed_over(before: float, wanted: float) -> float:
    """Gives where a new winner's rate limit starts. Whatever else the old one asked is released."""
    return sorted((0.0, before, wanted))[1]


def limited(
    value: float, before: float, elapsed_s: float, limit: Limit, speed: float | None
) -> tuple[float, str]:
    """Applies the limits on rate and value, and says which held the value back, if either did."""
    held_by = ""
    if limit.rate:
        fall, rise = limit.rate.at(speed)
        slowed = min(max(value, before + fall * elapsed_s), before + rise * elapsed_s)
        value, held_by = slowed, "rate" if slowed != value else ""
    # Last, since the bound on the value holds at once, however fast it has tightened.
    if limit.value:
        low, high = limit.value.at(speed)
        if not low <= value <= high:
            value, held_by = min(max(value, low), high), "value"
    return value, held_by
