"""Maps RTMaps' streams to sensors, for the link and for recordings alike."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field, model_validator

from fusion_core import DataContainer
from fusion_core.adapters import (
    ACTUATOR_PREFIX,
    MAX_KEYS,
    MAX_SENSORS,
    REQUEST_PREFIX,
    BoundedCache,
    Findings,
    Name,
    Profile,
    Sensor,
    Settings,
    check_name,
    choices,
)
from rtmaps_bridge.mapping.mounting import check_keys, mounted_report, wanted_unit
from rtmaps_bridge.mapping.scaling import ScaleSettings, Scaling, make_scaling

_SLICE = re.compile(r"(\d*):(\d*)(?::([1-9]\d*))?")
_UNSCALED = ScaleSettings()


class KeySettings(ScaleSettings):
    """Which element of a sample a key is made from."""

    element: str
    """Its number or name in the sample, or a slice of the elements, such as `0::3`."""

    @model_validator(mode="before")
    @classmethod
    def _element_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"element": value}


class SensorSettings(Settings):
    """Which stream feeds a sensor, and how its elements become keys."""

    stream: str | None = None
    """By default the sensor's name."""
    keys: dict[Name, KeySettings] = Field(default_factory=dict)
    """Without them, the sample's own."""


class StreamMapper:
    """Turns the samples of RTMaps' streams into reports.

    A stream that the profile does not map is a sensor of its own name.
    """

    def __init__(self, profile: Profile, findings: Findings) -> None:
        self._profile = profile
        self._findings = findings
        self.mapped: dict[str, list[tuple[Sensor, SensorSettings]]] = {}
        self._unmapped: BoundedCache[str, Sensor] = BoundedCache(MAX_SENSORS)
        self._scalings: BoundedCache[tuple[Any, ...], Scaling] = BoundedCache(16 * MAX_KEYS)

    def add(self, sensor: Sensor, settings: SensorSettings) -> None:
        """Maps a stream to a sensor. Raises ValueError."""
        if settings.keys:
            check_keys(sensor, settings.keys)
        for name, key in settings.keys.items():
            make_scaling(key, None, wanted_unit(sensor, name))
        self.mapped.setdefault(settings.stream or sensor.name, []).append((sensor, settings))

    def reports(
        self, stream: str, stamp_ns: int, values: Mapping[str, Any], units: Mapping[str, str]
    ) -> Iterator[DataContainer]:
        """Yields a sample's report for each sensor of its stream, and counts what is invalid."""
        try:
            for sensor, settings in self.mapped.get(stream) or self._default_mapping(stream):
                made, made_units = {}, {}
                for name, key, value, unit in _picked(settings, values, units):
                    scaling = self._scaling(sensor, name, key, unit)
                    if (scaled := scaling.apply(value)) is not None:
                        made[name], made_units[name] = scaled, scaling.unit
                if made or not values:
                    yield mounted_report(sensor, stamp_ns, made, made_units)
                else:
                    self._findings.skip(
                        f"samples of {_printable(stream)} without a valid measurement"
                    )
        except (ValueError, TypeError, OverflowError) as error:
            self._findings.skip(
                f"samples of {_printable(stream)} that make no report", _printable(str(error), 300)
            )

    def _default_mapping(self, stream: str) -> list[tuple[Sensor, SensorSettings]]:
        if stream.startswith((ACTUATOR_PREFIX, REQUEST_PREFIX)):
            raise ValueError("that name is the gate's")
        sensor = self._profile.sensors.get(stream) or self._unmapped.get(stream)
        if sensor is None:
            check_name(stream, "a sensor's name")
            sensor = self._unmapped.keep(stream, Sensor.model_validate({"name": stream}))
        if sensor.adapter is not None:
            self._findings.leave(f"stream {stream}, as that sensor has another source")
            return []
        return [(sensor, SensorSettings())]

    def _scaling(self, sensor: Sensor, name: str, key: ScaleSettings, unit: str | None) -> Scaling:
        known = (sensor.name, name, unit)
        if known not in self._scalings:
            check_name(name, "a key")
            if unit:
                check_name(unit, f"the unit of '{name}'")
            self._scalings.keep(known, make_scaling(key, unit, wanted_unit(sensor, name)))
        return self._scalings[known]


def _printable(text: str, max_length: int = 80) -> str:
    """JSON can spell characters that UTF-8 cannot."""
    return text[:max_length].encode(errors="replace").decode()


def _picked(
    settings: SensorSettings, values: Mapping[str, Any], units: Mapping[str, str]
) -> Iterator[tuple[str, ScaleSettings, Any, str | None]]:
    """Each key's name, settings, value and unit. A value without a unit is SI."""
    if not settings.keys:
        if len(values) > MAX_KEYS:
            raise ValueError(f"it has over {MAX_KEYS} elements; map a slice of them to one key")
        yield from (
            (name, _UNSCALED, value, units.get(name) or None) for name, value in values.items()
        )
    for name, key in settings.keys.items():
        if key.element in values:
            yield name, key, values[key.element], units.get(key.element) or None
        elif part := _SLICE.fullmatch(key.element):
            bounds = (int(each) if each else None for each in part.groups())
            yield name, key, list(values.values())[slice(*bounds)], None
        else:
            raise ValueError(f"no element '{key.element}'. {choices(key.element, values)}")
