"""A loaded and checked vehicle profile."""

from fusion_core.clock import Clock
from fusion_core.data.roles import ROLE_UNITS
from fusion_core.errors import choices
from fusion_core.profile.document import Document, find_profile
from fusion_core.profile.model import Sections, Sensor
from fusion_core.store.dcdb import DCDB
from fusion_core.store.restriction import DataRestriction

DEFAULT_PROFILE = "truck"


class Profile:
    """`name` is a file, or a bundled profile's name. Raises UserError."""

    def __init__(self, name: str = DEFAULT_PROFILE) -> None:
        self.document = Document(find_profile(name))
        self.name = self.document.path.stem
        self._sections = sections = self.document.validate(Sections, self.document.data)
        self.vehicle = sections.vehicle
        self.adapters = sections.adapters
        self.sensors = sections.sensors
        self.plugins = sections.plugins
        for sensor in self.sensors.values():
            self._check(sensor)

    def role_of(self, sensor: str) -> str | None:
        if sensor in self.sensors:
            return self.sensors[sensor].role
        return sensor if sensor in ROLE_UNITS else None

    def with_role(self, role: str) -> list[Sensor]:
        return [sensor for sensor in self.sensors.values() if sensor.role == role]

    def stamps_on_arrival(self, sensor: str) -> bool:
        own = self.sensors[sensor].stamps if sensor in self.sensors else None
        return (own or self._sections.stamps) == "arrival"

    def make_store(self, clock: Clock) -> DCDB:
        common = self._sections.keep.over(DataRestriction())
        own = {name: sensor.keep.over(common) for name, sensor in self.sensors.items()}
        return DCDB(common, own, clock=clock)

    def _check(self, sensor: Sensor) -> None:
        at = ("sensors", sensor.name)
        if sensor.adapter is None and sensor.model_extra:
            key = next(iter(sensor.model_extra))
            raise self.document.error(
                (*at, key),
                f"unknown key. {choices(key, SENSOR_KEYS)} An adapter's own keys need 'from'.",
            )
        if sensor.adapter is not None and sensor.adapter not in self.adapters:
            raise self.document.error(
                (*at, "from"),
                f"no adapter '{sensor.adapter}'. {choices(sensor.adapter, self.adapters)}",
            )


SENSOR_KEYS = [field.alias or name for name, field in Sensor.model_fields.items() if name != "name"]
