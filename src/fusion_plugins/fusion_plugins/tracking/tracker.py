"""Tracks objects through the scans of any number of sensors."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fusion_plugins.motion.ego import Motion, is_jump
from fusion_plugins.tracking.alignment import Alignment
from fusion_plugins.tracking.kernels import records
from fusion_plugins.tracking.kernels.association import associate
from fusion_plugins.tracking.kernels.detections import detect
from fusion_plugins.tracking.kernels.life_cycle import account
from fusion_plugins.tracking.kernels.merging import tidy
from fusion_plugins.tracking.kernels.prediction import predict
from fusion_plugins.tracking.scan import MAX_OBJECTS, Array

# A scan that is later than this says little of the present.
MAX_DELAY_S = 1.0
MAX_SENSORS, _MAX_TRACKS = 64, 4 * MAX_OBJECTS
# No track outlasts a pause of this length.
_MAX_PAUSE_S = 5.0


class Tracker:
    """Predicts, associates, corrects and merges tracks, one scan at a time.

    `motion_between` gives the truck's own motion between two times.
    """

    def __init__(
        self, motion_between: Callable[[float, float], Motion], bumper: float, height: float
    ) -> None:
        self.time_s = -math.inf
        self.speed = 0.0
        """The truck's, to which the tracks' velocities over the ground refer: the last known."""
        self.is_speed_known = False
        self.driven_m = 0.0
        self.road_curvature = 0.0
        """What drives along the road is expected to follow it."""
        self.alignment = Alignment()
        self._motion_between = motion_between
        self._bumper, self._height = bumper, height
        self._all = np.zeros(_MAX_TRACKS, records.TRACK)
        self._all_sensors = np.zeros(MAX_SENSORS, records.SENSOR)
        self._detections = np.zeros(MAX_OBJECTS, records.DETECTION)
        self.tracks, self.sensors = self._all[:0], self._all_sensors[:0]
        self._scans = self._last_id = 0
        self._scanned_s: list[float] = []
        self._speed_s = -math.inf

    def new_sensor(self) -> Any:
        """Returns a SENSOR record to be filled in, or None if there are too many."""
        number = len(self.sensors)
        if number == MAX_SENSORS:
            return None
        self.sensors = self._all_sensors[: number + 1]
        self.sensors[number]["number"] = number
        self._scanned_s.append(-math.inf)
        return self.sensors[number]

    def add(self, number: int, sensor: Any, time_s: float, scan: Array) -> bool:
        """Updates the tracks with one sensor's scan. Returns False if it is too late to be used."""
        late_s = max(self.time_s - time_s, 0.0)
        if late_s > MAX_DELAY_S:
            return False
        if late_s:
            motion = self._steady(self._motion_between(time_s, self.time_s))
            speed, since = motion.first_speed, (motion.shift, motion.turn)
        else:
            motion = self._advance(time_s)
            speed, since = self.speed, (0j, 0.0)
        if 0 < (period_s := time_s - self._scanned_s[number]) < MAX_DELAY_S:
            sensor["period_s"] = period_s
        self._scanned_s[number], sensor["scanned_s"] = time_s, self.time_s
        self._scans += 1
        found = detect(scan, sensor, self._height, speed, motion.yaw_rate, *since, self._detections)
        detections, now_s = self._detections[:found], self.time_s
        if found:
            associate(self.tracks, detections, sensor, late_s)
        count = account(
            self._all, len(self.tracks), detections, sensor, self.sensors, self._scans, now_s,
            late_s, motion.is_known, self._bumper, self.road_curvature,
        )  # fmt: skip
        if found and motion.is_known:
            self.alignment.learn(number, sensor, self._all, detections, motion)
        count, self._last_id = tidy(self._all, count, self._scans, now_s, self._last_id)
        self.tracks = self._all[:count]
        return True

    def _advance(self, time_s: float) -> Motion:
        motion = self._motion_between(max(self.time_s, time_s - _MAX_PAUSE_S), time_s)
        jump = 0.0
        if motion.has_speed:
            # The wheels have failed or come back. Nothing else has changed its speed.
            if (
                is_jump(motion.last_speed - self.speed, motion.duration_s)
                or not self.is_speed_known
            ):
                jump = motion.last_speed - self.speed
            self.speed = motion.last_speed
        self.is_speed_known, self.time_s = motion.has_speed, time_s
        motion = self._steady(motion)
        self.driven_m += self.speed * motion.duration_s
        if len(self.tracks) and (motion.duration_s or jump):
            turn = motion.turn + motion.bias_turn
            predict(
                self.tracks, motion.duration_s, motion.shift, motion.turn, motion.is_known, jump,
                turn, self.road_curvature,
            )  # fmt: skip
        return motion

    def _steady(self, motion: Motion) -> Motion:
        """Without its speed, or with one that is at odds, the truck is taken to keep the last."""
        if motion.has_speed and not is_jump(motion.first_speed - self.speed, motion.duration_s):
            return motion
        speed = self.speed
        return motion._replace(shift=complex(speed * motion.duration_s), first_speed=speed)
