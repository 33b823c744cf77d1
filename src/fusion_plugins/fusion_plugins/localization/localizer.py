"""From fixes and odometry to a pose. Knows nothing of plugins."""

import cmath
import math
from typing import NamedTuple

from fusion_plugins.localization import model
from fusion_plugins.localization.alignment import Alignment, Fit
from fusion_plugins.localization.earth import Place
from fusion_plugins.localization.pose_filter import PoseFilter, Residual
from fusion_plugins.motion.odometry import PIECE_S, Odometry

# A fix that is later than this is of no use, and odometry is kept as long.
MOST_DELAY_S = 5.0
# One sigma of a receiver that does not give its accuracy, unless its fixes scatter more.
_USUAL_ACCURACY_M = 1.0
# Receivers give a larger figure when they have lost the sky.
_WORST_ACCURACY_M = 50.0
# From one fix to the next, a receiver's error changes by at least this share of its accuracy.
_LEAST_SCATTER = 0.25
_LEAST_SCATTER_M = 0.05
# The scatter is learnt from about this many fixes, and one outlier counts as three sigma.
_SCATTER_FIXES = 20
_SCATTER_CLIP = 3.0
# With the heading known this well, in rad, the filter's linear model holds.
_HEADING_FOUND = 0.15
# Rejected fixes that agree with each other for this long are right. Reflections pass sooner.
_JUMP_S = 5.0
_FEWEST_AGREEING = 3
# After this long they are right even if they do not agree with the wheels, as on a ferry.
_LOST_S = 30.0
# A fix that is repeated after this much driving is an old one.
_REPEATED_M = 0.5
# After this long without wheels, the last speed says nothing, and the pose is the fixes'.
_NO_WHEELS_S = 2.0
# When the clock skips more than this, the truck may be anywhere.
_LONGEST_PAUSE_S = 60.0
# A receiver that proves later than the first, in s, is no usual one, and gets the second as sigma.
_UNUSUAL_DELAY_S, _ANY_DELAY_S = 0.2, 0.5


class Fix(NamedTuple):
    stamp_s: float
    place: Place
    accuracy_m: float | None = None


class Estimate(NamedTuple):
    place: Place
    yaw: float
    speed: float
    accuracy_m: float
    yaw_accuracy: float


class Localizer:
    """`antenna` is where that sits on the truck, as ahead + left * 1j."""

    def __init__(self, odometry: Odometry, start_s: float, antenna: complex = 0j) -> None:
        self.filter = PoseFilter(odometry, start_s, antenna)
        self.origin: Place | None = None
        self.rejected = self.jumps = 0
        self._odometry = odometry
        self._waiting: list[Fix] = []
        self._alignment = Alignment()
        self._has_heading = False
        self._last: tuple[Fix, complex] | None = None
        self._last_offset: complex | None = None
        self._scatter_m = _USUAL_ACCURACY_M * _LEAST_SCATTER
        self._samples = 1
        self._is_usual = True
        self._rejecting_since_s: float | None = None
        self._doubt_m = 0.0

    def add(self, fix: Fix) -> None:
        if fix.accuracy_m is None or fix.accuracy_m <= _WORST_ACCURACY_M:
            self._waiting.append(fix)

    def estimate(self, now_s: float) -> Estimate | None:
        """None before the first fix, and while neither wheels nor fixes tell of the present."""
        pose, odometry = self.filter, self._odometry
        # A fix waits until the odometry of its time is in.
        until_s = odometry.measured_until(now_s)
        if until_s > pose.time_s + _LONGEST_PAUSE_S:
            pose.time_s, self._has_heading = until_s - MOST_DELAY_S, False
            self._trust_again()
        self._waiting.sort(key=lambda fix: fix.stamp_s)
        is_fresh = False
        while self._waiting and self._waiting[0].stamp_s <= until_s:
            fix = self._waiting.pop(0)
            if fix.stamp_s > pose.time_s + PIECE_S:
                pose.advance(fix.stamp_s)
            if fix.stamp_s >= pose.time_s - MOST_DELAY_S:
                self._use(fix)
                is_fresh = True
        if until_s >= pose.time_s + PIECE_S * 0.75:
            pose.advance(until_s)
            odometry.forget_before(until_s - MOST_DELAY_S - 1.0)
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
            accuracy_m = max(accuracy_m, self._doubt_m)
            return Estimate(pose.place.moved(travel.offset), yaw, speed, accuracy_m, yaw_accuracy)
        # The truck has driven on since the last fix, nobody knows where to.
        assert self._last
        fix, on_path = self._last
        driven_m = abs(pose.path - on_path) + abs(travel.offset)
        accuracy_m = math.hypot(pose.wander_m, self._scatter_m, driven_m)
        return Estimate(fix.place, yaw, speed, accuracy_m, math.pi)

    def _use(self, fix: Fix) -> None:
        pose, on_path = self.filter, self.filter.antenna_on_path(fix.stamp_s)
        last, has_wheels = self._last, fix.stamp_s - self._odometry.speed.newest_s < _NO_WHEELS_S
        is_repeated = last and last[0].place == fix.place and abs(on_path - last[1]) > _REPEATED_M
        if is_repeated and has_wheels:
            return
        self._last, self.origin = (fix, on_path), self.origin or fix.place
        accuracy_m = fix.accuracy_m or max(_USUAL_ACCURACY_M, self._scatter_m)
        pose.wander_m = accuracy_m
        scatter_m = max(self._scatter_m, accuracy_m * _LEAST_SCATTER)
        if not has_wheels:
            self._has_heading = False
            self._trust_again()
            return
        if not self._has_heading:
            if last:
                self._learn_scatter(
                    abs(last[0].place.offset_to(fix.place)) - abs(on_path - last[1])
                )
                scatter_m = max(scatter_m, self._scatter_m)
            fit = self._alignment.add(fix.stamp_s, on_path, fix.place, 2 * scatter_m)
            if fit.sigma <= _HEADING_FOUND and fit.size >= _FEWEST_AGREEING:
                self._start_anew(fix, fit, scatter_m)
            return
        residual = pose.residual(fix.stamp_s, fix.place)
        before, self._last_offset = self._last_offset, residual.offset
        if before is not None:
            # Across the road only: along it, a varying delay adds to the scatter.
            self._learn_scatter(((residual.offset - before) / cmath.rect(1.0, residual.yaw)).imag)
        if pose.correct(residual, scatter_m):
            self._last_offset = pose.residual(fix.stamp_s, fix.place).offset
            self._trust_again()
            if self._is_usual and abs(pose.state[model.GNSS_DELAY]) > _UNUSUAL_DELAY_S:
                self._is_usual = False
                pose.doubt(model.GNSS_DELAY, _ANY_DELAY_S)
        else:
            self._reconsider(fix, on_path, residual, scatter_m)

    def _learn_scatter(self, step_m: float) -> None:
        """From how much the error has changed from one fix to the next."""
        self._samples = min(self._samples + 1, _SCATTER_FIXES)
        sample = min(step_m**2 / 2, (_SCATTER_CLIP * self._scatter_m) ** 2)
        variance = self._scatter_m**2 + (sample - self._scatter_m**2) / self._samples
        self._scatter_m = max(math.sqrt(variance), _LEAST_SCATTER_M)

    def _reconsider(self, fix: Fix, on_path: complex, residual: Residual, scatter_m: float) -> None:
        self.rejected += 1
        if self._rejecting_since_s is None:
            self._rejecting_since_s = fix.stamp_s
        fit = self._alignment.add(fix.stamp_s, on_path, fix.place, 2 * scatter_m)
        rejecting_s = fix.stamp_s - self._rejecting_since_s
        do_agree = fit.size >= _FEWEST_AGREEING
        if do_agree or rejecting_s >= _JUMP_S:
            # They may be right, so they should lie within three sigma.
            self._doubt_m = abs(residual.offset) / 2.5
        is_steady = fix.stamp_s - fit.since_s >= _JUMP_S or fit.sigma <= _HEADING_FOUND
        if (do_agree and is_steady and rejecting_s >= _JUMP_S) or rejecting_s >= _LOST_S:
            self.jumps += 1
            self._start_anew(fix, fit, scatter_m)

    def _start_anew(self, fix: Fix, fit: Fit, scatter_m: float) -> None:
        pose = self.filter
        yaw = pose.path_yaw + fit.turn
        is_off = abs(math.remainder(yaw - pose.state[model.YAW], math.tau)) > 3 * fit.sigma
        if not self._has_heading:
            pose.doubt(model.SPEED_DELAY, self._odometry.speed.period_s() / 2)
        if not self._has_heading or (is_off and fit.sigma <= _HEADING_FOUND):
            pose.turn_to(yaw, _HEADING_FOUND)
        else:
            pose.doubt(model.YAW, min(fit.sigma, _HEADING_FOUND))
        pose.move_to(fix.stamp_s, fix.place, 2 * scatter_m)
        self._has_heading, self._last_offset = True, None
        self._trust_again()

    def _trust_again(self) -> None:
        self._alignment.clear()
        self._rejecting_since_s, self._doubt_m = None, 0.0
