"""The gate's rules. Each is a pure function of its arguments."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fusion_core.profile.actuators import Actuator, Limit

# EU 347/2012 calls a demand of 4 m/s² or more emergency braking, whoever makes it.
EMERGENCY_DEMAND = -4.0
# Without a kick-down switch, a pedal this far down counts as one.
KICK_DOWN_PEDAL = 0.95
# More than a resting hand gives, in N·m, and less than it takes to hold the wheel against us.
OVERRIDE_TORQUE = 3.0

BRAKE, KICK_DOWN, STEERING_TORQUE = "brake", "kick_down", "steering_torque"
DRIVER_UNKNOWN = "driver_unknown"


class Driver(NamedTuple):
    """What the driver does. None is unknown, or too old to trust."""

    brake: float | None = None
    accelerator: float | None = None
    kick_down: float | None = None
    steering_torque: float | None = None
    cruise_engaged: float | None = None


class Bid(NamedTuple):
    plugin: str
    value: float


def fault(values: Mapping[str, Any], actuator: Actuator) -> str:
    """Why a request's values are refused; empty if they are sound."""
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
    return bid.value <= EMERGENCY_DEMAND or (bid.value < 0 and bid.plugin in actuator.emergency)


def strongest(drivers: Sequence[Driver]) -> Driver:
    """Of several sensors with the role, any one can show that the driver acts."""
    known = (
        [value for value in values if value is not None] for values in zip(*drivers, strict=True)
    )
    return Driver(*(max(values, key=abs, default=None) for values in known))


def is_kicking_down(driver: Driver) -> bool:
    if driver.kick_down is not None:
        return driver.kick_down > 0
    return driver.accelerator is not None and driver.accelerator >= KICK_DOWN_PEDAL


def acceleration_override(
    bid: Bid, actuator: Actuator, driver: Driver, *, is_cancelled: bool, must_see_driver: bool
) -> str:
    """What overrides this request; empty if nothing does. With both pedals down, brakes win."""
    is_braking = driver.brake is not None and driver.brake > 0
    if not is_braking and is_kicking_down(driver):
        return KICK_DOWN
    if is_emergency(bid, actuator):
        return ""
    if is_braking or is_cancelled:
        return BRAKE
    if must_see_driver and driver.brake is None and bid.value >= 0:
        return DRIVER_UNKNOWN
    return ""


def steer_override(driver: Driver, *, must_see_driver: bool) -> str:
    if driver.steering_torque is None:
        return DRIVER_UNKNOWN if must_see_driver else ""
    return STEERING_TORQUE if abs(driver.steering_torque) >= OVERRIDE_TORQUE else ""


def winner(bids: Sequence[Bid], actuator: Actuator) -> Bid:
    """Ties go by priority. Plugins that the profile does not list come last, by name."""
    sign = {"priority": 0, "lowest": 1, "highest": -1}[actuator.choose]
    ranks = {plugin: rank for rank, plugin in enumerate(actuator.plugins)}
    return min(bids, key=lambda b: (sign * b.value, ranks.get(b.plugin, len(ranks)), b.plugin))


def handed_over(before: float, wanted: float) -> float:
    """Where a new winner's rate limit starts. Whatever else the old one asked is released."""
    return sorted((0.0, before, wanted))[1]


def limited(
    value: float, before: float, elapsed_s: float, limit: Limit, speed: float | None
) -> tuple[float, str]:
    """The value within its limits, and which of the two held it back, if either did."""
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
