"""Follows the value of one name in a condition, as a recording streams past."""

import math
from typing import Any

from fusion_core.analysis.validity import Validity
from fusion_core.data.container import DataContainer
from fusion_core.data.shape import Shape, ValueType
from fusion_core.data.topics import ACTUATOR_PREFIX, REQUEST_PREFIX
from fusion_core.profile.actuators import ACCELERATION_KEYS, DECISION_KEYS
from fusion_core.profile.profile import Profile

# Enough for a function's states and reasons.
_MAX_TEXTS = 100


class Signal:
    """Holds a key's last value for as long as that stands.

    The value is None while the sensor is silent. It is NaN while the sensor reports without the
    key, and while an actuator has no command.
    """

    def __init__(self, name: str, profile: Profile) -> None:
        self.name = name
        self.readings = _readings(name, profile)
        """The sensors that the name may mean, each with the key that it then means."""
        self.sensor = ""
        self.type: ValueType | None = None
        self.unit = ""
        self.texts: set[str] = set()
        """Some that it has had."""
        self.keys_seen: dict[str, dict[str, None]] = {}
        """Until the key has come: the keys that those sensors have had."""
        self.is_known = False
        """Whether the recording or the profile has this key."""
        self.is_standing = False
        self.validity = Validity(has_role=False)
        self._profile = profile
        self._silent: float | None = None
        self._shape: Shape | None = None
        for sensor, key in self.readings.items():
            if keys := _command_keys(sensor, profile):
                self.keys_seen[sensor] = dict.fromkeys(keys)
                self.is_known, self._silent = self.is_known or key in keys, math.nan
        self.value: Any = self._silent

    @property
    def is_command(self) -> bool:
        """Whether it is of an actuator's requests or decisions, which lapse at once."""
        return self._silent is not None

    def take(self, arrival_ns: int, report: DataContainer) -> bool:
        """Takes a report of one of its `readings`. Returns whether its type or unit has changed."""
        sensor, shape, before = report.sensor, report.shape, self._shape
        key = self.readings[sensor]
        if self.sensor and sensor != self.sensor:
            return False
        if key not in shape.index:
            if before is None:
                self.keys_seen.setdefault(sensor, {}).update(dict.fromkeys(shape.keys))
            # A CAN sensor sends its keys in several reports, of which none replaces another.
            if before is None or not shape.keys or not shape.index.keys().isdisjoint(before.keys):
                self._hold(arrival_ns, report, math.nan)
            return False
        if not self.sensor:
            self.sensor, self.is_known = sensor, True
            self.validity = Validity(has_role=bool(self._profile.role_of(sensor)))
        self._hold(arrival_ns, report, report[key])
        if type(self.value) is str and len(self.texts) < _MAX_TEXTS:
            self.texts.add(self.value)
        if shape is before:
            return False
        self._shape, meaning = shape, (self.type, self.unit)
        self.type, self.unit = (
            shape.types[shape.index[key]],
            self._profile.unit_of(report, key) or self.unit,
        )
        return (self.type, self.unit) != meaning

    def lapse(self) -> None:
        """Lets go of a value that no longer stands."""
        self.value, self.is_standing = self._silent, False

    def _hold(self, arrival_ns: int, report: DataContainer, value: Any) -> None:
        self.value, self.is_standing = value, True
        self.validity.note(arrival_ns, report)


def _readings(name: str, profile: Profile) -> dict[str, str]:
    """A role stands for its sensor, so that one condition serves trucks that name it otherwise."""
    parts = name.split(".")
    splits = [(".".join(parts[:n]), ".".join(parts[n:])) for n in range(1, len(parts))]
    return {profile.main_sensor(sensor): key for sensor, key in splits}


def _command_keys(sensor: str, profile: Profile) -> list[str]:
    """The keys of an actuator's requests or decisions, which a drive need not have had."""
    for prefix, own in (REQUEST_PREFIX, ()), (ACTUATOR_PREFIX, DECISION_KEYS + ACCELERATION_KEYS):
        if sensor.startswith(prefix) and (actuator := profile.actuators.get(sensor[len(prefix) :])):
            return [*actuator.keys, *own]
    return []
