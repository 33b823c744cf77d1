"""The busy truck, coming upon a standing car over and over, with its brakes on the CAN bus.

It says when each radar scan enters the bridge, and when each braking begins on the bus.
"""

import time
from collections.abc import Callable
from functools import partial

import can

from fusion_core import DataContainer, Plugin, on
from fusion_core.adapters import Feed
from fusion_core.adapters.simulator import make_simulator
from fusion_core.profile.profile import Profile
from rig.lap import Lap
from rig.threads import say

# In this stretch of the scenario the car closes in from 92 to 37 m, and the truck does not obey.
_FROM_S, _TO_S = 2.6, 5.1
_XBR, _CONTROL_MODE_BYTE, _CONTROL_MODE_BITS = 0x040B2A, 2, 0x30


class Approaches(Lap):
    grid_ns = 1
    _is_braking = False

    def lap(self) -> list[tuple[int, DataContainer]]:
        drive = list(make_simulator(Profile("simulated")).drive("stationary_target", 1))
        return [each for each in drive if _FROM_S <= (each[0] - drive[0][0]) / 1e9 <= _TO_S]

    def start(self, feed: Feed) -> None:
        super().start(partial(_timed, feed))

    def listen(self, bus: can.BusABC) -> None:
        while frame := bus.recv(0):
            if frame.arbitration_id & 0xFFFFFF == _XBR:
                is_braking = bool(frame.data[_CONTROL_MODE_BYTE] & _CONTROL_MODE_BITS)
                if is_braking and not self._is_braking:
                    say("frame", frame.timestamp)
                self._is_braking = is_braking


def _timed(feed: Callable[[DataContainer], object], report: DataContainer) -> None:
    entered = time.time()
    feed(report)
    if report.sensor == "radar":
        say("scan", report.stamp_ns, entered)


class Trigger(Plugin):
    """Says the stamp of each radar scan that has set off the emergency braking."""

    @on("emergency_braking")
    def tell(self, status: DataContainer) -> None:
        if status["state"] == "braking":
            (cause,) = (each for each in status.origin.causes if each.sensor == "lead")
            for lead in self.system.between("lead", cause.last_ns, cause.last_ns):
                if lead.origin.sensor_sequence == cause.last_sequence:
                    say("trigger", *(e.last_ns for e in lead.origin.causes if e.sensor == "radar"))
