"""Estimates the pose from GNSS fixes and odometry."""

import cmath
import math
from typing import NamedTuple

from fusion_plugins.localization import model
from fusion_plugins.localization.alignment import Alignment, Fit
from fusion_plugins.localization.geodesy import GeoPosition
from fusion_plugins.localization.pose_filter import PoseFilter, Residual
from fusion_plugins.motion.odometry import SEGMENT_S, Odometry

# A fix that is later than this is of no use, and odometry is kept as long.
MAX_DELAY_S = 5.0
# One sigma of a receiver that does not give its accuracy, unless its fixes scatter more.
_USUAL_ACCURACY_M = 1.0
# Receivers give a larger figure when they have lost the sky.
_WORST_ACCURACY_M = 50.0
# From one fix to the next, a receiver's error changes by at least this share of its accuracy.
_MIN_SCATTER = 0.25
_MIN_SCATTER_M = 0.05
# The scatter is learnt from about this many fixes, and one outlier counts as three sigma.
_SCATTER_FIXES = 20
_SCATTER_CLIP = 3.0
# With the heading known this well, in rad, the filter's linear model holds.
_HEADING_FOUND = 0.15
# Rejected fixes that agree with each other for this long are right. Reflections pass sooner.
_JUMP_S = 5.0
_MIN_AGREEING = 3
# After this long they are right even if they do not agree with the wheels, as on a ferry.
_LOST_S = 30.0
# A fix that is repeated after this much driving is an old one.
_REPEATED_M = 0.5
# After this long without wheels, the last speed says nothing, and the pose is the fixes'.
_NO_WHEELS_S = 2.0
# When the clock skips more than this, the truck may be anywhere.
_MAX_PAUSE_S = 60.0
# A receiver that proves later than the first, in s, is no usual one, and gets the second as sigma.
_UNUSUAL_DELAY_S, _ANY_DELAY_S = 0.2, 0.5


class Fix(NamedTuple):
    """One GNSS position, with the receiver's own accuracy if it gives one."""

    stamp_s: float
    position: GeoPosition
    accuracy_m: float | None = None


class Estimate(NamedTuple):
    """The truck's pose and speed, with accuracies as one sigma."""

    position: GeoPosition
    yaw: float
    speed: float
    accuracy_m: float
    yaw_accuracy: float


class Localizer:
    """Runs the pose filter: initialises it, rejects outliers and recovers from jumps.

    `antenna` is the antenna's position on the truck, as ahead + left * 1j.
    """

    def __init__(self, odometry: Odometry, start_s: float, antenna: complex = 0j) -> None:
        self.filter = PoseFilter(odometry, start_s, antenna)
        self.origin: GeoPosition | None = None
        self.rejected = self.jumps = 0
        self._odometry = odometry
        self._waiting: list[Fix] = []
        self._alignment = Alignment()
        self._has_heading = False
        self._last: tuple[Fix, complex] | None = None
        self._last_offset: complex | None = None
        self._scatter_m = _USUAL_ACCURACY_M * _MIN_SCATTER
        self._samples = 1
        self._is_usual = True
        self._rejecting_since_s: float | None = None
        self._rejected_offset_m = 0.0

    def add(self, fix: Fix) -> None:
        """Queues a fix for the next `estimate`, unless its accuracy is useless."""
        if fix.accuracy_m is None or fix.accuracy_m <= _WORST_ACCURACY_M:
            self._waiting.append(fix)

    def estimate(self, now_s: float) -> Estimate | None:
        """Processes the queued fixes, and returns the pose at this time.

        Returns None before the first fix, and while neither wheels nor fixes are fresh.
        """
        pose, odometry = self.filter, self._odometry
        # A fix waits until the odometry of its time is in.
        until_s = odometry.measured_until(now_s)
        if until_s > pose.time_s + _MAX_PAUSE_S:
            pose.time_s, self._has_heading = until_s - MAX_DELAY_S, False
            self._clear_outliers()
        self._waiting.sort(key=lambda fix: fix.stamp_s)
        is_fresh = False
        while self._waiting and self._waiting[0].stamp_s <= until_s:
            fix = self._waiting.pop(0)
            if fix.stamp_s > pose.time_s + SEGMENT_S:
                pose.advance(fix.stamp_s)
            if fix.stamp_s >= pose.time_s - MAX_DELAY_S:
                self._use(fix)
                is_fresh = True
        if until_s >= pose.time_s + SEGMENT_S * 0.75:
            pose.advance(until_s)
            odometry.forget_before(until_s - MAX_DELAY_S - 1.0)
        if self._last is None or not (is_fresh or odometry.speed.is_known(now_s)):
            return None
        return self._at(now_s)

    def _at(self, now_s: float) -> Estimate:
        pose = self.filter
        travel = pose.travel_to(now_s)
        speed = model.true_speed(pose.state, self._odometry.speed.at(now_s)[0])
        yaw, accuracy_m = math.remainder(travel.yaw, math.tau), pose.accuracy_m()
        if self._has_heading:
            yaw_accuracy = min(math.sqrt(pose.covariance[model.YAW, model.YAW]), math.pi)
            accuracy_m = max(accuracy_m, self._rejected_offset_m)
            return Estimate(
                pose.position.moved(travel.offset), yaw, speed, accuracy_m, yaw_accuracy
            )
        # The truck has driven on since the last fix, nobody knows where to.
        assert self._last
        fix, on_path = self._last
        driven_m = abs(pose.path - on_path) + abs(travel.offset)
        accuracy_m = math.hypot(pose.wander_m, self._scatter_m, driven_m)
        return Estimate(fix.position, yaw, speed, accuracy_m, math.pi)

    def _use(self, fix: Fix) -> None:
        pose, on_path = self.filter, self.filter.antenna_on_path(fix.stamp_s)
        last, has_wheels = self._last, fix.stamp_s - self._odometry.speed.newest_s < _NO_WHEELS_S
        is_repeated = (
            last and last[0].position == fix.position and abs(on_path - last[1]) > _REPEATED_M
        )
        if is_repeated and has_wheels:
            return
        self._last, self.origin = (fix, on_path), self.origin or fix.position
        accuracy_m = fix.accuracy_m or max(_USUAL_ACCURACY_M, self._scatter_m)
        pose.wander_m = accuracy_m
        scatter_m = max(self._scatter_m, accuracy_m * _MIN_SCATTER)
        if not has_wheels:
            self._has_heading = False
            self._clear_outliers()
            return
        if not self._has_heading:
            if last:
                self._learn_scatter(
                    abs(last[0].position.offset_to(fix.position)) - abs(on_path - last[1])
                )
                scatter_m = max(scatter_m, self._scatter_m)
            fit = self._alignment.add(fix.stamp_s, on_path, fix.position, 2 * scatter_m)
            if fit.sigma <= _HEADING_FOUND and fit.size >= _MIN_AGREEING:
                self._reinitialise(fix, fit, scatter_m)
            return
        residual = pose.residual(fix.stamp_s, fix.position)
        before, self._last_offset = self._last_offset, residual.offset
        if before is not None:
            # Across the road only: along it, a varying delay adds to the scatter.
            self._learn_scatter(((residual.offset - before) / cmath.rect(1.0, residual.yaw)).imag)
        if pose.correct(residual, scatter_m):
            self._last_offset = pose.residual(fix.stamp_s, fix.position).offset
            self._clear_outliers()
            if self._is_usual and abs(pose.state[model.GNSS_DELAY]) > _UNUSUAL_DELAY_S:
                self._is_usual = False
                pose.inflate_variance(model.GNSS_DELAY, _ANY_DELAY_S)
        else:
            self._handle_outlier(fix, on_path, residual, scatter_m)

    def _learn_scatter(self, step_m: float) -> None:
        """Updates the fixes' noise from how much the error has changed between two of them."""
        self._samples = min(self._samples + 1, _SCATTER_FIXES)
        sample = min(step_m**2 / 2, (_SCATTER_CLIP * self._scatter_m) ** 2)
        variance = self._scatter_m**2 + (sample - self._scatter_m**2) / self._samples
        self._scatter_m = max(math.sqrt(variance), _MIN_SCATTER_M)

    def _handle_outlier(
        self, fix: Fix, on_path: complex, residual: Residual, scatter_m: float
    ) -> None:
        self.rejected += 1
        if self._rejecting_since_s is None:
            self._rejecting_since_s = fix.stamp_s
        fit = self._alignment.add(fix.stamp_s, on_path, fix.position, 2 * scatter_m)
        rejecting_s = fix.stamp_s - self._rejecting_since_s
        do_agree = fit.size >= _MIN_AGREEING
        if do_agree or rejecting_s >= _JUMP_S:
            # They may be right, so they should lie within three sigma.
            self._rejected_offset_m = abs(residual.offset) / 2.5
        is_steady = fix.stamp_s - fit.since_s >= _JUMP_S or fit.sigma <= _HEADING_FOUND
        if (do_agree and is_steady and rejecting_s >= _JUMP_S) or rejecting_s >= _LOST_S:
            self.jumps += 1
            self._reinitialise(fix, fit, scatter_m)

    def _reinitialise(self, fix: Fix, fit: Fit, scatter_m: float) -> None:
        pose = self.filter
        yaw = pose.path_yaw + fit.turn
        is_off = abs(math.remainder(yaw - pose.state[model.YAW], math.tau)) > 3 * fit.sigma
        if not self._has_heading:
            pose.inflate_variance(model.SPEED_DELAY, self._odometry.speed.period_s() / 2)
        if not self._has_heading or (is_off and fit.sigma <= _HEADING_FOUND):
            pose.reset_heading(yaw, _HEADING_FOUND)
        else:
            pose.inflate_variance(model.YAW, min(fit.sigma, _HEADING_FOUND))
        pose.reset_position(fix.stamp_s, fix.position, 2 * scatter_m)
        self._has_heading, self._last_offset = True, None
        self._clear_outliers()

    def _clear_outliers(self) -> None:
        self._alignment.clear()
        self._rejecting_since_s, self._rejected_offset_m = None, 0.0
