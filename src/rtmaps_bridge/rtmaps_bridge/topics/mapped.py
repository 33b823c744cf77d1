"""Reads a topic of any type into a sensor, by the profile's field paths."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fusion_core import DataContainer, UserError
from fusion_core.adapters import SECOND_NS, Findings, Name, Sensor, Settings
from rtmaps_bridge.mapping.fields import as_list
from rtmaps_bridge.mapping.mounting import check_keys, mounted, units_of, wanted_unit
from rtmaps_bridge.mapping.scaling import ScaleSettings, as_name, make_scaling
from rtmaps_bridge.topics.field_paths import FieldPath, PathError
from rtmaps_bridge.topics.live import absolute
from rtmaps_bridge.topics.reader import with_frame
from rtmaps_bridge.topics.transforms import FrameLookup

Topic = Annotated[str, AfterValidator(absolute)]

_AXES = {".x": 0, ".y": 1, ".z": 2}


class KeySettings(ScaleSettings):
    """Which field of a message a key is made from."""

    field: str

    @model_validator(mode="before")
    @classmethod
    def _field_alone(cls, value: Any) -> Any:
        return {"field": value} if isinstance(value, str) else value


class SensorSettings(Settings):
    """Which topic feeds a sensor and, for a custom type, which fields."""

    topic: Topic | None = None
    keys: dict[Name, KeySettings] = Field(default_factory=dict)
    when: dict[str, Annotated[list[bool | float | str], BeforeValidator(as_list)]] = Field(
        default_factory=dict
    )
    """For each path, the values that it may have. One with `[]` picks among the objects."""
    stamp: str | None = None
    """The path of a time. By default `header.stamp` or `stamp`, if there is one."""
    twist: Literal["truck", "world"] = "truck"
    """Along whose axes a standard type gives the speed."""


class MappedReader:
    """Makes reports from the fields that the profile names. Raises ValueError."""

    def __init__(self, sensor: Sensor, settings: SensorSettings, findings: Findings) -> None:
        check_keys(sensor, settings.keys)
        self.sensor = sensor
        self.is_learning = False
        self._findings = findings
        self._settings = settings
        # ROS messages are in SI, unless the profile says otherwise.
        self._keys = [
            (name, FieldPath(key.field), make_scaling(key, None, wanted_unit(sensor, name)))
            for name, key in settings.keys.items()
        ]
        self._units = units_of(sensor, {name: scaling.unit for name, _, scaling in self._keys})
        self._conditions = [
            (FieldPath(path), {as_name(each) for each in allowed})
            for path, allowed in settings.when.items()
        ]
        self._is_stamp_named = settings.stamp is not None
        self._stamps = [
            (FieldPath(f"{path}.sec"), FieldPath(f"{path}.nanosec"))
            for path in ([settings.stamp] if settings.stamp else ["header.stamp", "stamp"])
        ]

    def report(self, message: Any, by_tf: FrameLookup | None) -> DataContainer | None:
        """Returns a message's report, or None if it has no valid measurement.

        Raises UserError if the profile does not fit the type, and ValueError for one bad message.
        """
        try:
            values = self._values(message)
            if values:
                values = mounted(self.sensor, values, by_tf.pose if by_tf else None)
                values = with_frame(self.sensor, values, by_tf) if by_tf else values
                return DataContainer(self.sensor.name, self._stamp_ns(message), values, self._units)
        except PathError as error:
            raise UserError(f"The profile's sensor '{self.sensor.name}': {error}") from None
        self._findings.skip(f"messages of '{self.sensor.name}' without a valid measurement")
        return None

    def forward_axis(self, *, is_optical: bool) -> tuple[int, float] | None:
        keys = self._settings.keys
        if self.sensor.role == "imu":
            rate = keys.get("yaw_rate")
            return None if rate and rate.field.endswith(".z") and rate.scale > 0 else (0, 1.0)
        x = keys.get("x")
        axis = _AXES.get(x.field[-2:]) if x else None
        is_mirrored = any(keys[key].scale < 0 for key in keys.keys() & {"x", "y", "bearing"})
        if axis or is_mirrored or (is_optical and axis is None):
            return axis or (2 if is_optical else 0), x.scale if x else 1.0
        return None

    def _values(self, message: Any) -> dict[str, Any]:
        picked = None
        for path, allowed in self._conditions:
            found = path.read(message)
            if path.is_list:
                fits = np.array([as_name(each) in allowed for each in found], dtype=bool)
                picked = fits if picked is None else picked & fits
            elif found is None or as_name(found) not in allowed:
                return {}
        values = {}
        for name, path, scaling in self._keys:
            found = path.read(message)
            if found is not None and (value := scaling.apply(found)) is not None:
                if picked is not None and path.is_list and len(value) != len(picked):
                    raise ValueError(f"{path.text} and the array in 'when' differ in length")
                values[name] = value[picked] if picked is not None and path.is_list else value
        return values

    def _stamp_ns(self, message: Any) -> int:
        """Zero, which stands for the time of arrival, if the type has no stamp."""
        while self._stamps:
            sec, nanosec = self._stamps[0]
            try:
                return int((sec.read(message) or 0) * SECOND_NS + (nanosec.read(message) or 0))
            except PathError:
                if self._is_stamp_named:
                    raise
                del self._stamps[0]
        return 0
