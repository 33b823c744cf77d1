"""Follows the driver and the truck for the gate, through every report in order of arrival."""

import logging
import math
from enum import Enum, auto

from fusion_core.data.container import DataContainer
from fusion_core.data.period import Period
from fusion_core.gate import rules
from fusion_core.gate.timing import REPEAT_NS, TRUSTED_FOR_NS
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")

# Above this, the pedal is in percent or counts, and its first touch would pass for a kick-down.
MAX_ACCELERATOR = 1.1
_KEYS_BY_ROLE = {
    "driver": (
        "brake", "parking_brake", "accelerator", "kick_down", "steering_torque", "cruise_engaged",
    ),
    "wheels": ("speed",),
    "gearbox": ("gear",),
    "brake_system": ("refuses", "demand_limit"),
}  # fmt: skip


def monitored_sensors(profile: Profile) -> dict[str, tuple[str, ...]]:
    """Lists the sensors that the gate reads, each with its keys."""
    drivers = ["driver", *(sensor.name for sensor in profile.with_role("driver"))]
    mains = {profile.main_sensor(role): keys for role, keys in _KEYS_BY_ROLE.items()}
    return mains | dict.fromkeys(drivers, _KEYS_BY_ROLE["driver"])


class Event(Enum):
    """Something that the driver did, or may have done, which cancels or engages the plugins."""

    ENGAGED = auto()
    BRAKED = auto()
    UNSEEN = auto()
    """The brake pedal was not seen for a while, so it may have been pressed."""


class _Signal:
    """Follows one key of one sensor: its value, when it turned on, and whether it is fresh."""

    def __init__(self, key: str, first: float) -> None:
        self._key = key
        self.value = first
        self.is_on = _is_on(key, first, was_on=False)
        """For a switch, and for the accelerator in a kick-down."""
        self.on_since_ns: int | None = None
        """When it last turned on. None if it has not changed from the start."""
        self._at_ns = 0
        self._newest_stamp_ns = -math.inf
        self._period = Period()

    def is_trusted(self, now_ns: int) -> bool:
        return self._period.trusts(now_ns - self._at_ns, TRUSTED_FOR_NS)

    def take(self, value: float, stamp_ns: int, arrival_ns: int) -> bool:
        """Takes a new value, and tells whether the signal has turned on with it.

        A value that a newer one has overtaken is ignored, as it would fake such an act or hide one.
        A stamp ahead of the clock counts as the time of arrival, and overtakes nothing.
        """
        if stamp_ns < self._newest_stamp_ns:
            return False
        if stamp_ns <= arrival_ns:
            self._newest_stamp_ns = stamp_ns
        at_ns = min(stamp_ns, arrival_ns)
        was_on, self.is_on = self.is_on, _is_on(self._key, value, was_on=self.is_on)
        if has_turned_on := self.is_on and not was_on:
            # After an outage, it may have been on from the outage's start.
            self.on_since_ns = at_ns if self.is_trusted(at_ns) else self._at_ns
        self.value, self._at_ns = value, at_ns
        self._period.note(at_ns)
        return has_turned_on


class Monitor:
    """Keeps the state of the driver's controls and of the truck, as the gate's rules need it.

    Of several sensors with the driver's role, any one can show that the driver acts.
    """

    def __init__(self, profile: Profile) -> None:
        self._keys = monitored_sensors(profile)
        self._signals: dict[str, dict[str, _Signal]] = {
            key: {} for keys in _KEYS_BY_ROLE.values() for key in keys
        }
        self._numbers: dict[tuple[str, str], int] = {}
        self._steered_ns: int | None = None
        self._trusts_accelerator = True

    def take(self, report: DataContainer, arrival_ns: int) -> list[tuple[Event, int]]:
        """Takes a report, and gives the events that it shows, with their times.

        Events that cancel come last.
        """
        at_ns, sensor = min(report.stamp_ns, arrival_ns), report.sensor
        brakes = self._signals["brake"]
        values = {
            key: float(value)
            for key in self._keys[sensor]
            if rules.is_finite_number(value := report.get(key, math.nan))
        }
        was_unseen = not brakes[sensor].is_trusted(at_ns) if sensor in brakes else True
        follows_loss = self._follow_sender(report)
        turned_on = [
            key
            for key, value in values.items()
            if self._signal(key, sensor, value).take(value, report.stamp_ns, arrival_ns)
        ]
        self._check_accelerator(values.get("accelerator", 0.0))
        if abs(values.get("steering_torque", 0.0)) >= rules.OVERRIDE_TORQUE:
            self._steered_ns = arrival_ns
        events = []
        if "cruise_engaged" in turned_on and not self.is_braking(arrival_ns):
            events.append((Event.ENGAGED, at_ns))
        if ("brake" in values and was_unseen) or (sensor in brakes and follows_loss):
            events.append((Event.UNSEEN, at_ns))
        if values.get("brake", 0.0) > 0:
            events.append((Event.BRAKED, at_ns))
        return events

    def is_braking(self, now_ns: int) -> bool | None:
        """Tells whether the brake pedal is pressed, or gives None if no report of it is fresh."""
        brakes = self._trusted("brake", now_ns)
        return any(each.is_on for each in brakes) if brakes else None

    def driver(self, now_ns: int) -> rules.Driver:
        """Gives what the driver is doing now, as far as the reports can be trusted."""
        pedals = self._trusted("accelerator", now_ns) if self._trusts_accelerator else []
        kick_downs = [each for each in self._trusted("kick_down", now_ns) or pedals if each.is_on]
        made_ns = [each.on_since_ns for each in kick_downs if each.on_since_ns is not None]
        return rules.Driver(
            is_braking=self.is_braking(now_ns),
            is_steering=self._is_steering(now_ns),
            accelerator=max((each.value for each in pedals), default=None),
            is_kicking_down=bool(kick_downs),
            kicked_down_ns=max(made_ns, default=None),
            # Like reverse gear, it stays set until a report says otherwise.
            has_parked=any(each.is_on for each in self._signals["parking_brake"].values()),
        )

    def truck(self, now_ns: int) -> rules.Truck:
        """Gives the truck's speed, gear and brake state now, as far as they can be trusted."""
        return rules.Truck(
            speed=self._value("speed", now_ns),
            is_in_reverse_gear=any(each.value < 0 for each in self._signals["gear"].values()),
            brakes_refuse=self._value("refuses", now_ns),
            brakes_demand_limit=self._value("demand_limit", now_ns),
        )

    def _signal(self, key: str, sensor: str, value: float) -> _Signal:
        signals = self._signals[key]
        return signals.get(sensor) or signals.setdefault(sensor, _Signal(key, value))

    def _follow_sender(self, report: DataContainer) -> bool:
        """Tells whether a report of this sensor was lost on the way, or its sender restarted."""
        sender, number = (report.sensor, report.source), report.origin.sensor_sequence
        if sender not in self._numbers:
            # One sender's false and another's true are no act of the driver.
            self._signals["cruise_engaged"].pop(report.sensor, None)
        expected = self._numbers.get(sender, number - 1) + 1
        self._numbers[sender] = number
        return number not in (0, expected)

    def _check_accelerator(self, pedal: float) -> None:
        if self._trusts_accelerator and pedal > MAX_ACCELERATOR:
            self._trusts_accelerator = False
            log.warning("driver.accelerator is not within 0 to 1, and is ignored. Is its unit %?")

    def _is_steering(self, now_ns: int) -> bool | None:
        """The shortest tug at the wheel lasts until the gate's next look."""
        if self._steered_ns is not None and now_ns - self._steered_ns <= REPEAT_NS:
            return True
        torques = [abs(each.value) for each in self._trusted("steering_torque", now_ns)]
        return max(torques) >= rules.OVERRIDE_TORQUE if torques else None

    def _trusted(self, key: str, now_ns: int) -> list[_Signal]:
        return [each for each in self._signals[key].values() if each.is_trusted(now_ns)]

    def _value(self, key: str, now_ns: int) -> float | None:
        trusted = self._trusted(key, now_ns)
        return trusted[0].value if trusted else None


def _is_on(key: str, value: float, *, was_on: bool) -> bool:
    if key == "accelerator":
        return value > rules.LIFTED_PEDAL if was_on else value >= rules.KICK_DOWN_PEDAL
    return value > 0
