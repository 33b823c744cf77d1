"""The `can` adapter: one bus, its DBC files, and the sensors on it."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BeforeValidator

from fusion_core import DataContainer
from fusion_core.data.roles import ROLE_UNITS
from fusion_core.inputs.adapter import Adapter, AdapterSetup
from fusion_core.profile.fields import File, Settings, as_list
from rtmaps_bridge.can.database import Database
from rtmaps_bridge.can.frame import Frame
from rtmaps_bridge.can.keys import Key, SensorSettings, make_key


class CanSettings(Settings):
    dbc: Annotated[list[File], BeforeValidator(as_list)]
    channel: str | None = None
    """Without it, frames of any channel are taken."""


@dataclass
class _Use:
    """What one message is wanted for."""

    message: Any
    keys: dict[str, list[Key]] = field(default_factory=dict)


class CanAdapter(Adapter):
    def __init__(self, setup: AdapterSetup) -> None:
        super().__init__(setup)
        settings, document = setup.settings(CanSettings), setup.profile.document
        self._channel = settings.channel
        try:
            database = Database(settings.dbc)
        except ValueError as error:
            raise document.error(("adapters", self.name, "dbc"), str(error)) from None
        self._uses: dict[tuple[int, bool], _Use] = {}
        self._units: dict[str, dict[str, str]] = {}
        for sensor, sensor_settings in setup.sensors(SensorSettings):
            if sensor.mount.roll or sensor.mount.pitch or sensor.mount.yaw:
                raise document.error(
                    ("sensors", sensor.name, "mount"),
                    "CAN signals are not turned; choose the signals and their 'scale' instead",
                )
            prescribed = ROLE_UNITS.get(sensor.role or "", {})
            for name, key_settings in sensor_settings.keys.items():
                try:
                    key = make_key(name, key_settings, prescribed.get(name), database)
                except ValueError as error:
                    raise document.error(
                        ("sensors", sensor.name, "keys", name), str(error)
                    ) from None
                address = (key.message.frame_id, key.message.is_extended_frame)
                use = self._uses.setdefault(address, _Use(key.message))
                use.keys.setdefault(sensor.name, []).append(key)
                self._units.setdefault(sensor.name, {})[name] = key.unit

    def decode(self, frame: Frame) -> list[DataContainer] | None:
        """None if no sensor wants this frame."""
        use = self._uses.get((frame.id, frame.is_extended))
        if use is None or self._channel not in (None, frame.channel):
            return None
        try:
            signals = use.message.decode(frame.data, decode_choices=False)
        except Exception as error:  # cantools passes on what its bit unpacker raises.
            self.findings.skip(f"frames of {frame.label} that do not fit the DBC", str(error))
            return []
        reports = []
        for sensor, keys in use.keys.items():
            values = {
                key.name: value
                for key in keys
                if (value := key.value(signals)) is not None and math.isfinite(value)
            }
            if values:
                reports.append(DataContainer(sensor, frame.stamp_ns, values, self._units[sensor]))
        return reports
