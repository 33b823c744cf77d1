"""Sends `acceleration` to a J1939 truck: braking as XBR, driving as TSC1."""

from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from fusion_core import DataContainer
from fusion_core.adapters import Output, Settings
from fusion_core.gate.rules import EMERGENCY_DEMAND
from fusion_core.inputs.findings import Findings
from fusion_core.outputs.watchdog import RELEASES
from fusion_core.profile.actuators import number
from rtmaps_bridge.can.message_output import Send
from rtmaps_bridge.can.settings import Address
from rtmaps_bridge.j1939 import requests

XBR_PERIOD_S = 0.02
TSC1_PERIOD_S = 0.01


class TorqueMap:
    """The engine's torque, in percent, for each acceleration; or such a table for each speed."""

    def __init__(self, given: Any) -> None:
        if not isinstance(given, dict) or not given:
            raise ValueError("should be like {0: 10, 1.0: 80}: percent of torque for each m/s²")
        tables = given if all(isinstance(each, dict) for each in given.values()) else {0: given}
        self._tables = dict(sorted((number(s, "m/s"), _table(each)) for s, each in tables.items()))

    def torque(self, demand: float, speed: float | None) -> float:
        """With the speed unknown, the least that any speed gives."""
        torques = [float(np.interp(demand, *table)) for table in self._tables.values()]
        if speed is None:
            return min(torques)
        return float(np.interp(abs(speed), list(self._tables), torques))


def _table(given: dict[Any, Any]) -> tuple[list[float], list[float]]:
    points = sorted(
        (number(demand, "m/s^2"), number(torque, "%")) for demand, torque in given.items()
    )
    demands, torques = [each[0] for each in points], [each[1] for each in points]
    if len(points) < 2 or torques != sorted(torques) or torques[0] < 0 or torques[-1] > 125:
        raise ValueError("needs two points or more, with the torque rising within 0 to 125 percent")
    if demands[0] != 0:
        raise ValueError("must start at 0 m/s²; any deceleration goes to the brakes")
    return demands, torques


class AccelerationSettings(Settings):
    torque_map: Annotated[TorqueMap, PlainValidator(TorqueMap)] | None = None
    """Without it, the truck is only ever braked."""
    address: Address = 0x2A
    """Ours. This one is a headway controller's."""
    brakes: Address = 0x0B
    engine: Address = 0x00
    tsc1_checksum: bool = True
    """Some engines expect FF in place of counter and checksum."""


class AccelerationOutput(Output):
    """Only one of brakes and engine is asked at a time; the other is released first."""

    period_s = XBR_PERIOD_S

    def __init__(self, settings: AccelerationSettings, send: Send, findings: Findings) -> None:
        self._settings = settings
        self._send = send
        self._findings = findings
        self._xbr_count = self._tsc1_count = 0
        # How many more times each is to be told that it is released.
        self._xbr_releases = self._tsc1_releases = 0

    def send(self, report: DataContainer) -> None:
        demand, torque_map = report["demand"], self._settings.torque_map
        if torque_map and demand >= 0:
            self.period_s = TSC1_PERIOD_S
            self._xbr(None)
            self._tsc1(torque_map.torque(demand, report.get("truck_speed")))
        elif demand < 0:
            self.period_s = XBR_PERIOD_S
            try:
                self._tsc1(None)
            finally:
                self._xbr(demand)
        else:
            self._findings.note("Driving is asked for, but `acceleration` has no 'torque_map'.")
            self.release()

    def release(self) -> None:
        try:
            self._tsc1(None)
        finally:
            self._xbr(None)

    def _xbr(self, demand: float | None) -> None:
        if demand is None and not self._xbr_releases:
            return
        self._xbr_releases = self._xbr_releases - 1 if demand is None else RELEASES
        priority = requests.LOW_PRIORITY if demand is None else requests.MEDIUM_PRIORITY
        if demand is not None and demand <= EMERGENCY_DEMAND:
            priority = requests.HIGHEST_PRIORITY
        settings = self._settings
        frame = requests.xbr(demand, priority, settings.address, settings.brakes, self._xbr_count)
        self._send(frame.id, True, frame.data, False)
        self._xbr_count += 1

    def _tsc1(self, torque: float | None) -> None:
        if torque is None and not self._tsc1_releases:
            return
        self._tsc1_releases = self._tsc1_releases - 1 if torque is None else RELEASES
        settings = self._settings
        count = self._tsc1_count if settings.tsc1_checksum else None
        frame = requests.tsc1(torque, settings.address, settings.engine, count)
        self._send(frame.id, True, frame.data, False)
        self._tsc1_count += 1
