"""The `table` adapter: which columns of a CSV file, or channels of an MF4 file, are which keys."""

from fnmatch import fnmatchcase
from pathlib import Path

from fusion_core.adapters import OBJECT_ROLES, Adapter, AdapterSetup, choices
from rtmaps_bridge.mapping.mounting import check_keys, wanted_unit
from rtmaps_bridge.tables.settings import SensorSettings, TableSettings
from rtmaps_bridge.tables.table import Table


class TableAdapter(Adapter):
    """Holds the profile's mapping from columns to sensors. It has no live input."""

    def __init__(self, setup: AdapterSetup) -> None:
        super().__init__(setup)
        self.setup = setup
        self.settings = setup.settings(TableSettings)
        self.sensors = setup.sensors(SensorSettings)
        self.tables: list[Table] = []
        """Those of the input. Each feeds the sensors whose columns it has."""
        for sensor, settings in self.sensors:
            try:
                check_keys(sensor, settings.keys)
                for name, key in settings.keys.items():
                    is_own = wanted_unit(sensor, name) is None and sensor.role not in OBJECT_ROLES
                    if key.text and not is_own:
                        raise ValueError(f"'{name}' is a number, so not 'text'; use 'values'")
            except ValueError as error:
                raise setup.error(("sensors", sensor.name), error) from None

    def is_own(self, path: Path) -> bool:
        """Returns whether a file's name matches this adapter's `files`."""
        return any(fnmatchcase(path.name.lower(), each.lower()) for each in self.settings.files)

    def check_columns(self) -> None:
        """Refuses a sensor that lacks some of its columns, and notes one that lacks all."""
        for sensor, settings in self.sensors:
            missing_columns = {
                table: table.missing_columns(settings.sources) for table in self.tables
            }
            table = min(missing_columns, key=lambda each: len(missing_columns[each]))
            if not missing_columns[table]:
                continue
            name, group = missing_columns[table][0]
            where = f" in the group '{group}'" if group and table.noun == "channel" else ""
            problem = f"{table.path} has no {table.noun} '{name}'{where}. "
            problem += choices(name, dict.fromkeys(column.name for column in table.columns))
            error = self.setup.error(("sensors", sensor.name), problem)
            if len(missing_columns[table]) < len(settings.sources):
                raise error
            self.findings.note(str(error))
