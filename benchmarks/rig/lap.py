"""An adapter that gives the bundled run live, over and over, as a busy truck would.

Speed and yaw rate come as J1939 frames, among 4,000 a second on a virtual bus. The laser's scans
are stretched to 1,080 beams and repeated at 50 Hz. Stamps are the times at which reports were due.
"""

import struct
import time
from collections.abc import Callable
from itertools import count, cycle, islice
from math import ceil

import can
import numpy as np

from fusion_core import DataContainer
from fusion_core.adapters import AdapterSetup, Feed, Output
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.data.container import with_stamp
from fusion_core.installation import data_folder
from fusion_core.profile.profile import Profile
from rig.threads import Threaded

BEAMS = 1080
FRAMES_PER_MS = 4
OWN_MESSAGES = 10
_PASSED_ON = ("radar", "left_radar", "right_radar", "camera", "lane", "gnss")
_EBC2, _VDC2, _OWN, _UNUSED = 0x18FEBF0B, 0x18F0090B, 0x100, 0x18FF0000


class _Nowhere(Output):
    def send(self, report: DataContainer) -> None:
        """A recorded drive obeys nothing."""

    def release(self) -> None:
        """Nor is there anything to release."""


class Lap(Threaded):
    grid_ns = 200_000_000
    """A lap lasts a multiple of this, so that each meets the scans and frames in the same phase."""

    def __init__(self, setup: AdapterSetup) -> None:
        super().__init__(setup)
        self.actuator_outputs = {name: _Nowhere() for name in setup.actuators()}

    def lap(self) -> list[tuple[int, DataContainer]]:
        return list(RecordedInput([data_folder("bags") / "test_track"], Profile("simulated")))

    def listen(self, bus: can.BusABC) -> None:
        """Takes what the truck has been sent. It is called each millisecond."""

    def bodies(self) -> list[Callable[[Feed], None]]:
        self._lap = self.lap()
        self._newest = {report.sensor: report for _, report in reversed(self._lap)}
        return [self._reports, self._scans, self._frames]

    def _reports(self, feed: Feed) -> None:
        first_ns, last_ns = self._lap[0][0], self._lap[-1][0]
        length_ns = ceil((last_ns - first_ns) / self.grid_ns) * self.grid_ns
        for shift_ns in count(time.time_ns() - first_ns, length_ns):
            for arrival_ns, report in self._lap:
                if self.stopping.wait(max(arrival_ns + shift_ns - time.time_ns(), 0) / 1e9):
                    return
                self._newest[report.sensor] = report
                if report.sensor in _PASSED_ON:
                    feed(with_stamp(report, report.stamp_ns + shift_ns))

    def _scans(self, feed: Feed) -> None:
        for due_ns in self.ticks(0.02):
            scan = self._newest["laser"]
            ranges, step = scan["ranges"], scan["angle_increment"]
            stretched = ranges[np.arange(BEAMS) * len(ranges) // BEAMS]
            values = {**scan, "ranges": stretched, "angle_increment": step * len(ranges) / BEAMS}
            feed(DataContainer("laser", due_ns, values, scan.units))

    def _frames(self, feed: Feed) -> None:
        """Of each 40 frames, 2 are the truck's motion, 15 feed ten more sensors, and 23 none."""
        numbers = cycle(range(40))
        own = cycle(range(_OWN, _OWN + OWN_MESSAGES))
        with can.Bus("lap", "virtual", preserve_timestamps=True) as bus:
            for due_ns in self.ticks(0.001):
                for number in islice(numbers, FRAMES_PER_MS):
                    frame_id, data = _UNUSED + (number << 8), bytes(8)
                    if number == 0:
                        frame_id, data = _EBC2, self._speed()
                    elif number == 20:
                        frame_id, data = _VDC2, self._turning()
                    elif number % 8 in (1, 3, 6):
                        frame_id = next(own)
                    bus.send(can.Message(due_ns / 1e9, frame_id, frame_id > 0x7FF, data=data))
                self.listen(bus)

    def _speed(self) -> bytes:
        return struct.pack("<H", round(self._newest["wheels"]["speed"] * 3.6 * 256)) + b"\xff" * 6

    def _turning(self) -> bytes:
        angle, yaw_rate = self._newest["steering"]["angle"], self._newest["imu"]["yaw_rate"]
        raw = round((angle + 31.374) * 1024), 0xFF, round((yaw_rate + 3.92) * 8192), 0xFFFF, 0xFF
        return struct.pack("<HBHHB", *raw)
