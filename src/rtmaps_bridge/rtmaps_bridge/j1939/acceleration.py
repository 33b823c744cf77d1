"""Sends `acceleration` to a J1939 truck: braking as XBR, driving as TSC1."""

from typing import Annotated, Literal

from pydantic import Field, PlainValidator

from fusion_core import DataContainer
from fusion_core.adapters import RELEASE_REPEATS, Findings, Output, Settings
from rtmaps_bridge.can.addresses import AddressConflictCheck, AddressGuard
from rtmaps_bridge.can.message_output import Send
from rtmaps_bridge.can.settings import Address
from rtmaps_bridge.j1939 import requests
from rtmaps_bridge.j1939.driver_torque import DriverTorque
from rtmaps_bridge.j1939.torque_map import TorqueMap

TSC1_PERIOD_S, XBR_PERIOD_S, XBR_HEARTBEAT_S = 0.01, 0.02, 0.2
# While a command stands, time is counted in periods of TSC1.
_XBR_TICKS, _HEARTBEAT_TICKS = (round(s / TSC1_PERIOD_S) for s in (XBR_PERIOD_S, XBR_HEARTBEAT_S))


class AccelerationSettings(Settings):
    """The keys of the `acceleration` actuator on a J1939 bus."""

    torque_map: Annotated[TorqueMap, PlainValidator(TorqueMap)] | None = None
    """Without it, the truck is only ever braked."""
    address: Address = 0x2A
    """Ours. This one is a headway controller's."""
    brakes: Address = 0x0B
    engine: Address = 0x00
    retarder: bool = True
    """Lets gentle braking use the endurance brakes."""
    limit_engine: bool = True
    """While we brake."""
    tsc1_priority: Literal["highest", "high", "medium", "low"] = "low"
    tsc1_purpose: int = Field(default=2, ge=1, le=32)
    """Counted as J1939 names them: P2 is cruise control."""
    tsc1_checksum: bool = True
    """Some engines expect FF in place of counter and checksum."""


class AccelerationOutput(Output):
    """Turns an acceleration demand into XBR and TSC1 frames, each at its own period.

    The engine gets torque only once the brakes have been told that they are released.
    """

    period_s = XBR_PERIOD_S
    keeps_period = True
    heartbeat_s = XBR_HEARTBEAT_S

    def __init__(
        self,
        settings: AccelerationSettings,
        send: Send,
        addresses: AddressConflictCheck,
        findings: Findings,
    ) -> None:
        self.driver_torque = DriverTorque(settings.engine)
        self._settings = settings
        self._send = send
        self._guard = AddressGuard(addresses, settings.address)
        self._findings = findings
        self._tsc1 = requests.Tsc1(
            settings.address,
            settings.engine,
            requests.PRIORITIES[settings.tsc1_priority],
            settings.tsc1_purpose,
        )
        self._xbr_count = self._tsc1_count = self._ticks_since_xbr = 0
        # How many more times each is to be told that it is released. A failure does not count.
        self._xbr_releases = self._tsc1_releases = 0

    def send(self, report: DataContainer) -> None:
        if not self._guard.admit({"acceleration": report}):
            self.release()
            return
        # After a release it is not known how long ago the last XBR went out.
        is_counting = self.period_s == TSC1_PERIOD_S
        self._ticks_since_xbr = self._ticks_since_xbr + 1 if is_counting else _HEARTBEAT_TICKS
        self.period_s = TSC1_PERIOD_S
        if report["demand"] < 0:
            self._brake(report["demand"], is_emergency=report.get("emergency", False))
        else:
            self._drive(report)

    def release(self) -> None:
        self.period_s = XBR_PERIOD_S
        self._guard.admit({})
        try:
            self._release_engine()
        finally:
            # A heartbeat from another node's address would end that node's braking.
            if self._xbr_releases or not self._guard.is_taken:
                self._release_brakes()

    def faults(self) -> list[str]:
        return self._guard.faults()

    def _brake(self, demand: float, *, is_emergency: bool) -> None:
        try:
            # XBR leaves the engine alone, so the truck's own cruise control would pull against it.
            if self._settings.limit_engine:
                self._ask_engine(requests.TORQUE_LIMIT, 0.0)
            else:
                self._release_engine()
        finally:
            if self._xbr_releases < RELEASE_REPEATS or self._ticks_since_xbr >= _XBR_TICKS:
                self._xbr_releases = RELEASE_REPEATS
                self._send_xbr(demand, is_emergency=is_emergency)

    def _drive(self, report: DataContainer) -> None:
        pause = _XBR_TICKS if self._xbr_releases else _HEARTBEAT_TICKS
        if self._xbr_releases == RELEASE_REPEATS or self._ticks_since_xbr >= pause:
            self._release_brakes()
        if (torque := self._torque(report)) is None:
            self._release_engine()
        else:
            self._ask_engine(requests.TORQUE_CONTROL, torque)

    def _torque(self, report: DataContainer) -> float | None:
        """None leaves the engine to the pedal, which a torque of ours would replace."""
        if self._settings.torque_map is None:
            self._findings.note("Driving is asked for, but `acceleration` has no 'torque_map'.")
            return None
        torque = self._settings.torque_map.torque(report["demand"], report.get("truck_speed"))
        return None if self.driver_torque.percent(report.get("accelerator")) > torque else torque

    def _release_brakes(self) -> None:
        self._send_xbr(None, is_emergency=False)
        self._xbr_releases = max(self._xbr_releases - 1, 0)

    def _send_xbr(self, demand: float | None, *, is_emergency: bool) -> None:
        settings = self._settings
        frame = requests.xbr(
            demand,
            requests.PRIORITIES["highest" if is_emergency else "medium" if demand else "low"],
            settings.address,
            settings.brakes,
            self._xbr_count,
            # A retarder is slow, and brakes only the driven axle.
            may_use_retarder=settings.retarder and demand is not None and not is_emergency,
        )
        self._send(frame.id, True, frame.data, False)
        self._xbr_count, self._ticks_since_xbr = self._xbr_count + 1, 0

    def _ask_engine(self, mode: int, torque: float) -> None:
        self._tsc1_releases = RELEASE_REPEATS
        self._send_tsc1(mode, torque)

    def _release_engine(self) -> None:
        if self._tsc1_releases:
            self._send_tsc1(requests.OFF, 0.0)
            self._tsc1_releases -= 1

    def _send_tsc1(self, mode: int, torque: float) -> None:
        count = self._tsc1_count if self._settings.tsc1_checksum else None
        frame = self._tsc1.request(mode, torque, count)
        self._send(frame.id, True, frame.data, False)
        self._tsc1_count += 1
