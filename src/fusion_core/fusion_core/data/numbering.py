"""Numbers what one source sends on one topic, so that receivers can count what they miss."""

from collections.abc import Callable

from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.data.origin import Cause, OriginFields
from fusion_core.data.shape import check_name

# Takes a topic and a numbered report: a publisher, a bag, or a test's list.
Outlet = Callable[[str, DataContainer], None]


class Numbering:
    """Gives out a source's sequence numbers: one over all its reports, and one for each sensor."""

    def __init__(self, source: str, run_id: int = 0) -> None:
        check_name(source, "a source's name")
        self._source = source
        self._run_id = run_id
        self._sequence = 0
        self._by_sensor: dict[str, int] = {}

    def next(
        self, sensor: str, expires_ns: int = 0, causes: tuple[Cause, ...] = ()
    ) -> OriginFields:
        """Gives the origin for the next report of this sensor.

        Past MAX_SENSORS, a new sensor's own number is 0, which means that it is not counted.
        """
        self._sequence += 1
        by_sensor = self._by_sensor
        number = by_sensor.get(sensor, 0) + 1
        if number > 1 or len(by_sensor) < MAX_SENSORS:
            by_sensor[sensor] = number
        else:
            number = 0
        return self._source, self._run_id, self._sequence, number, expires_ns, causes

    def skip(self, sensor: str) -> None:
        """Leaves a gap, by which receivers see that a report of this sensor is missing."""
        if sensor in self._by_sensor:
            self._by_sensor[sensor] += 1
