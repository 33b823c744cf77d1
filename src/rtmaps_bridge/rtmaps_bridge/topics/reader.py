"""The base of the classes that read one standard ROS type for one sensor."""

import math
from abc import ABC, abstractmethod
from typing import Any

from fusion_core import DataContainer
from fusion_core.clock import stamp_of
from fusion_core.data.roles import ROLE_UNITS
from fusion_core.inputs.findings import Findings
from fusion_core.profile.model import Sensor


class Reader(ABC):
    def __init__(self, sensor: Sensor, findings: Findings) -> None:
        self.sensor = sensor
        self.findings = findings
        self._units = ROLE_UNITS[str(sensor.role)]

    @abstractmethod
    def values(self, message: Any) -> dict[str, Any]:
        """In SI units and base_link. Empty if the message holds no measurement."""

    def report(self, message: Any) -> DataContainer | None:
        values = self.values(message)
        if not values:
            self.findings.skip(f"messages of '{self.sensor.name}' without a valid measurement")
            return None
        return DataContainer(self.sensor.name, stamp_of(message.header.stamp), values, self._units)


def finite(**values: float) -> dict[str, Any]:
    """Drivers send NaN for what they do not know, and a report leaves such a key out."""
    if math.isfinite(sum(values.values())):
        return values
    return {key: value for key, value in values.items() if math.isfinite(value)}
