"""From the names in a plugin's code to the sensors of this truck."""

from collections.abc import Mapping

from fusion_core.data.limits import MAX_SENSORS
from fusion_core.data.topics import SHADOW_PREFIX
from fusion_core.profile.profile import Profile


class Names:
    """Resolves roles and the profile's renames. `shadow` is the name of a plugin in shadow."""

    def __init__(
        self,
        profile: Profile,
        inputs: Mapping[str, str],
        results: Mapping[str, str],
        shadow: str = "",
    ) -> None:
        self._profile = profile
        self.role_of = profile.role_of
        self.results = results
        self.prefix = f"{SHADOW_PREFIX}{shadow}." if shadow else ""
        """Before the name of all that it sends."""
        self.stored: set[str] = set()
        """The names under which the plugin's code has stored results."""
        self.asked: set[str] = set()
        """The sensors and roles, as its code names them, that it has queried or handles."""
        # A plugin that reads its own result finds it under the new name.
        self._renamed = {name: self.prefix + new for name, new in results.items()} | dict(inputs)
        self._inputs = inputs
        self._for_queries = {**self._only_sensors_of_roles(), **self._renamed}

    def result(self, name: str) -> str:
        result = self.prefix + self.results.get(name, name)
        if name not in self.stored and len(self.stored) < MAX_SENSORS:
            self.stored.add(name)
            if self.prefix and name not in self._inputs:
                self._renamed[name] = self._for_queries[name] = result
        return result

    def renamed(self, name: str) -> str:
        return self._renamed.get(name, name)

    def sensor(self, name: str) -> str:
        """The one sensor that a query means."""
        if name not in self.asked:
            self.note_asked(name)
        sensor = self._for_queries.get(name, name)
        if not sensor and name:
            several = ", ".join(each.name for each in self._profile.with_role(name))
            raise LookupError(
                f"several sensors have the role '{name}': {several}. Query each of "
                f"self.system.sensors('{name}'), or choose one under 'inputs' in the profile"
            )
        return sensor

    def note_asked(self, name: str) -> None:
        """Past MAX_SENSORS names, `asked` is incomplete."""
        if len(self.asked) < MAX_SENSORS:
            self.asked.add(name)

    def sensors_of(self, name: str) -> set[str]:
        """Every sensor that a query or `@on` by this name may mean."""
        sensors = {name, *(each.name for each in self._profile.with_role(name))}
        if name in self._inputs or name in self.results:
            return {self._renamed[name]}
        # In shadow, a name comes to mean the plugin's own result once it has stored that.
        return sensors | {self.renamed(name)}

    def matches(self, sensor_or_role: str, sensor: str) -> bool:
        if sensor_or_role in self._renamed:
            return sensor == self._renamed[sensor_or_role]
        return sensor_or_role in (sensor, self._profile.role_of(sensor))

    def _only_sensors_of_roles(self) -> dict[str, str]:
        """For each role that no sensor is named after: its one sensor, or '' if it has several."""
        found: dict[str, str] = {}
        for sensor in self._profile.sensors.values():
            if sensor.role and sensor.role not in self._profile.sensors:
                found[sensor.role] = "" if sensor.role in found else sensor.name
        return found
