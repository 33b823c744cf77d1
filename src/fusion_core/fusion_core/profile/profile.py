"""A loaded and checked vehicle profile."""

from typing import Any

from fusion_core.clock import Clock
from fusion_core.data.container import DataContainer
from fusion_core.data.roles import ROLE_UNITS
from fusion_core.errors import choices
from fusion_core.profile.actuators import Actuator, ResultRoute
from fusion_core.profile.document import Document, Key, find_profile
from fusion_core.profile.model import Sections, Sensor
from fusion_core.store.dcdb import DCDB
from fusion_core.store.restriction import DataRestriction

DEFAULT_PROFILE = "truck"


class Profile:
    """A truck and its plugins, as one checked file describes them.

    `name` is a file, a bundled profile's name, or what has been read. Raises UserError.
    """

    def __init__(self, name: str | Document = DEFAULT_PROFILE) -> None:
        self.document = name if isinstance(name, Document) else Document(find_profile(name))
        self.name = self.document.path.stem
        self.description: dict[str, Any] | None = None
        """What a bag is to say of it, if that is not what its document says. See `carried`."""
        self._sections = sections = self.document.validate(Sections, self.document.data)
        self.vehicle = sections.vehicle
        self.adapters = sections.adapters
        self.sensors = sections.sensors
        self.plugins = sections.plugins
        self.actuators = sections.actuators
        self.results = sections.results
        self.store = sections.store
        for name, sensor in self.sensors.items():
            self._check(("sensors", name), sensor, "from")
        for name, actuator in self.actuators.items():
            self._check(("actuators", name), actuator, "to")
        for name, result in self.results.items():
            self._check(("results", name), result, "to")

    def role_of(self, sensor: str) -> str | None:
        if sensor in self.sensors:
            return self.sensors[sensor].role
        return sensor if sensor in ROLE_UNITS else None

    def unit_of(self, report: DataContainer, key: str) -> str:
        """The unit that a key of the report comes with, or else the one that its role gives it."""
        own = report.shape.units[report.shape.index[key]]
        return own or ROLE_UNITS.get(self.role_of(report.sensor) or "", {}).get(key, "")

    def with_role(self, role: str) -> list[Sensor]:
        return [sensor for sensor in self.sensors.values() if sensor.role == role]

    def main_sensor(self, role: str) -> str:
        """The sensor that is named after the role, or else the first that has it."""
        declared = self.with_role(role)
        return role if role in self.sensors or not declared else declared[0].name

    def is_isolated(self, plugin: str) -> bool:
        return plugin in self.plugins and self.plugins[plugin].isolated

    def stamps_on_arrival(self, sensor: str) -> bool:
        own = self.sensors[sensor].stamps if sensor in self.sensors else None
        return (own or self._sections.stamps) == "arrival"

    def make_store(self, clock: Clock) -> DCDB:
        common = self._sections.keep.over(DataRestriction())
        own = {name: sensor.keep.over(common) for name, sensor in self.sensors.items()}
        store = DCDB(common, own, clock=clock)
        store.inputs.update(name for name, sensor in self.sensors.items() if sensor.adapter)
        return store

    def _check(self, at: Key, entry: Sensor | Actuator | ResultRoute, word: str) -> None:
        """`word` is the key that names the entry's adapter."""
        if entry.adapter is None and entry.model_extra:
            key = next(iter(entry.model_extra))
            known = [field.alias or name for name, field in type(entry).model_fields.items()]
            raise self.document.error(
                (*at, key),
                f"unknown key. {choices(key, known)} An adapter's own keys need '{word}'.",
            )
        if entry.adapter is not None and entry.adapter not in self.adapters:
            problem = f"no adapter '{entry.adapter}'. {choices(entry.adapter, self.adapters)}"
            raise self.document.error((*at, word), problem)
