"""The `j1939` adapter: a `can` adapter that knows a truck's standard messages."""

import math
from pathlib import Path
from typing import Any

from fusion_core.adapters import Actuator, Mount, Output, Sensor
from rtmaps_bridge.can.adapter import CanAdapter
from rtmaps_bridge.can.database import BUILT_IN
from rtmaps_bridge.can.settings import KeySettings, SensorSettings
from rtmaps_bridge.j1939.acceleration import AccelerationOutput, AccelerationSettings
from rtmaps_bridge.j1939.requests import DBC

_KEYS: dict[str, dict[str, Any]] = {
    "wheels": {
        "speed": {"signal": ["EBC2.FrontAxleSpeed", "CCVS1.Speed"], "sign": "ETC2.CurrentGear"}
    },
    "imu": {
        "yaw_rate": "VDC2.YawRate",
        # The signal is positive when the speed grows, also in reverse.
        "accel_x": {"signal": "VDC2.LongitudinalAcceleration", "sign": "ETC2.CurrentGear"},
        "accel_y": "VDC2.LateralAcceleration",
    },
    "steering": {"angle": "VDC2.SteeringWheelAngle"},
    "engine": {"speed": "EEC1.EngineSpeed"},
    "gearbox": {"gear": "ETC2.CurrentGear"},
    "brake_system": {
        "refuses": "EBC5.XbrSystemState",
        "mode": "EBC5.XbrActiveMode",
        "demand_limit": "EBC5.XbrAccelerationLimit",
    },
    "gnss": {
        "latitude": "VP.Latitude",
        "longitude": "VP.Longitude",
        "altitude": "VDS.Altitude",
        "speed": "VDS.Speed",
        # A bearing runs clockwise from north, and a course the other way from east.
        "course": {"signal": "VDS.Bearing", "scale": -1, "offset": math.pi / 2},
    },
    "driver": {
        # If any controller sees the pedal down, it is down.
        "brake": {"highest": ["CCVS1.BrakeSwitch", "EBC1.BrakeSwitch"]},
        "parking_brake": {"highest": "CCVS1.ParkingBrake"},
        "accelerator": "EEC2.AcceleratorPedal",
        "kick_down": "EEC2.KickDown",
        "turn_signal": {"signal": "OEL.TurnSignal", "values": {"0": 0, "1": 1, "2": -1}},
        "cruise_engaged": "CCVS1.CruiseActive",
        "set_speed": "CCVS1.SetSpeed",
    },
}
_DEFAULT_CHANNEL = "can0"


class J1939Adapter(CanAdapter):
    """Feeds each role that J1939 has signals for, unless the profile gives it another source."""

    own_dbc = DBC

    def sensors(self) -> list[tuple[Sensor, SensorSettings]]:
        # J1939 gives all in the truck's axes, so a mounting meant for a ROS topic is dropped.
        unclaimed = [
            (sensor.model_copy(update={"mount": Mount()}), SensorSettings())
            for role in _KEYS
            for sensor in self._to_feed(role)
        ]
        return [
            (sensor, _with_standard_keys(sensor, settings))
            for sensor, settings in [*super().sensors(), *unclaimed]
        ]

    def _to_feed(self, role: str) -> list[Sensor]:
        unclaimed, profile = self.setup.unclaimed(role)[:1], self.setup.profile
        # Another sensor of this role, such as a steering column's, must not hide the pedals.
        is_elsewhere = all(each.adapter != self.name for each in profile.with_role(role))
        if role == "driver" and not unclaimed and is_elsewhere and role not in profile.sensors:
            return [Sensor.model_validate({"name": role})]
        return unclaimed

    def output(self, name: str, actuator: Actuator) -> Output:
        if name != "acceleration" or "message" in (actuator.model_extra or {}):
            return super().output(name, actuator)
        settings = self.setup.actuator(name, AccelerationSettings)
        output = AccelerationOutput(settings, self.send, self.addresses, self.findings)
        self.frame_watchers.append(output.driver_torque.take)
        return output

    def live_channel(self) -> str | None:
        is_unset = self.settings.channel is None and self.settings.topic is None
        if is_unset and Path("/sys/class/net", _DEFAULT_CHANNEL).exists():
            return _DEFAULT_CHANNEL
        return super().live_channel()


def _with_standard_keys(sensor: Sensor, settings: SensorSettings) -> SensorSettings:
    standard = SensorSettings.model_validate({"keys": _KEYS.get(sensor.role or "", {})})
    keys = {name: _as_built_in(key) for name, key in standard.keys.items()}
    return settings.model_copy(update={"keys": keys | settings.keys})


def _as_built_in(key: KeySettings) -> KeySettings:
    marked = {
        "signal": key.signal and [BUILT_IN + name for name in key.signal],
        "highest": key.highest and [BUILT_IN + name for name in key.highest],
        "sign": key.sign and BUILT_IN + key.sign,
    }
    return key.model_copy(update=marked)
