"""Estimates the pose from GNSS fixes, odometry and, if there is one, a road map."""

import cmath
import math
from typing import NamedTuple

from fusion_plugins.localization import mixture, model
from fusion_plugins.localization.geodesy import GeoPosition
from fusion_plugins.localization.gyro_drift import GyroDrift
from fusion_plugins.localization.map_matcher import MapMatcher
from fusion_plugins.localization.mixture import Candidate, Spread, forked
from fusion_plugins.localization.moving_off import MovingOff
from fusion_plugins.localization.pose_filter import (
    JITTER_S,
    OUTLIER_GATE,
    Noise,
    PoseFilter,
    Residual,
)
from fusion_plugins.localization.receiver import ReceiverModel
from fusion_plugins.localization.reflection import MAX_OFFSET_M, Reflection
from fusion_plugins.motion.odometry import SEGMENT_S, Odometry, Segment

# A fix that is later than the first is of no use. Odometry is kept for a hidden delay more.
MAX_DELAY_S, _MAX_HIDDEN_DELAY_S = 5.0, 3.0
# Receivers give a larger figure when they have lost the sky.
_WORST_ACCURACY_M = 50.0
# Fixes that wander further than this while the wheels read zero are those of a truck that moves.
_CARRIED_M = 60.0
# The odometry's errors last about this long, so they add up faster than noise would.
_ODOMETRY_ERROR_S = 2.0
# A receiver that turns out poor within about this time has been so from the start.
_HINDSIGHT_S = 20.0
# Fixes that may be right after all lie within so many sigma.
_DOUBT_SIGMAS = 2.5
# Buildings reflect alike for blocks, so averaging leaves this share of their error.
_LASTING_SHARE = 0.9
# After a jump, the heading may be off by this much more, in rad.
_JUMP_YAW = 0.05
# A fix that is repeated after this much driving is an old one.
_REPEATED_M = 0.5
# After this long without wheels, the last speed says nothing, and the pose is the fixes'.
_NO_WHEELS_S = 2.0
# When the clock skips more than this, the truck may be anywhere.
_MAX_PAUSE_S = 60.0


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
    """Runs the candidates' filters: starts them, feeds them, and restarts them after a jump.

    `antenna` is the antenna's position on the truck, as ahead + left * 1j.
    """

    def __init__(
        self,
        odometry: Odometry,
        start_s: float,
        antenna: complex = 0j,
        matcher: MapMatcher | None = None,
    ) -> None:
        self.antenna = antenna
        self.candidates = [Candidate(PoseFilter(odometry, start_s))]
        """The most likely comes first."""
        self.receiver = ReceiverModel()
        self.origin: GeoPosition | None = None
        self.rejected = self.jumps = 0
        self._odometry = odometry
        self._matcher = matcher
        self._reflection = Reflection()
        self._gyro_drift = GyroDrift()
        self._moving_off = MovingOff()
        self._waiting: list[Fix] = []
        self._last: Fix | None = None
        self._driven_m = 0.0
        # The last fix less the pose, with all of the receiver's error in it.
        self._disagreement: complex | None = None
        self._is_started = self._has_heading = self._knows_delays = self._is_carried = False
        self._worst_wander_m = self._sound_s = 0.0
        self._spread: Spread | None = None

    @property
    def filter(self) -> PoseFilter:
        """That of the most likely candidate."""
        return self.candidates[0].filter

    def add(self, fix: Fix) -> None:
        """Queues a fix for the next `estimate`, unless its accuracy is useless."""
        if fix.accuracy_m is None or fix.accuracy_m <= _WORST_ACCURACY_M:
            self._waiting.append(fix)

    def estimate(self, now_s: float) -> Estimate | None:
        """Processes the queued fixes, and returns the pose at this time.

        Returns None before the first fix, and while neither wheels nor fixes are fresh.
        """
        odometry = self._odometry
        # A fix waits until the odometry of its time is in.
        until_s = odometry.measured_until(now_s)
        if until_s > self.filter.time_s + _MAX_PAUSE_S:
            self._stop()
            self._last, self.filter.time_s = None, until_s - MAX_DELAY_S
        self._waiting.sort(key=lambda fix: fix.stamp_s)
        is_fresh = False
        while self._waiting and self._waiting[0].stamp_s <= until_s:
            fix = self._waiting.pop(0)
            if fix.stamp_s > self.filter.time_s + SEGMENT_S:
                self._advance(fix.stamp_s)
            if fix.stamp_s >= self.filter.time_s - MAX_DELAY_S:
                self._use(fix)
                is_fresh = True
        if until_s >= self.filter.time_s + SEGMENT_S * 0.75:
            self._advance(until_s)
            odometry.forget_before(until_s - MAX_DELAY_S - _MAX_HIDDEN_DELAY_S)
        if self._last is None or not (is_fresh or odometry.speed.is_known(now_s)):
            return None
        return self._at(now_s, self._last)

    def _at(self, now_s: float, last: Fix) -> Estimate:
        pose, receiver = self.filter, self.receiver
        travel = pose.travel_to(now_s)
        yaw, speed = math.remainder(travel.yaw, math.tau), pose.speed_at(now_s)
        if not self._is_started:
            unknown_m = self._driven_m + abs(travel.offset) + abs(self.antenna)
            accuracy_m = math.hypot(receiver.wander_m, receiver.scatter_m, unknown_m)
            return Estimate(last.position, yaw, speed, accuracy_m, math.pi)
        spread = self._spread = self._spread or mixture.spread(self.candidates)
        doubt_m = max(self._reflection.doubt_m, abs(pose.wander)) / _DOUBT_SIGMAS
        # A road is a second witness, which does not share the reflections.
        lasting_m = 0.0 if self.candidates[0].road else receiver.excess_m * _LASTING_SHARE
        accuracy_m = max(spread.position_m, doubt_m, lasting_m)
        return Estimate(pose.position.moved(travel.offset), yaw, speed, accuracy_m, spread.yaw)

    def _advance(self, to_s: float) -> None:
        for segment in self._odometry.segments(self.filter.time_s, to_s):
            may_reverse = self._moving_off.may_reverse(segment)
            if not self._is_started:
                if self._last and segment.length and segment.has_speed:
                    self._start(self._last)
            elif may_reverse:
                self._keep(forked(self.candidates, mixture.in_either_direction))
            self._predict(segment)

    def _predict(self, segment: Segment) -> None:
        pose, receiver = self.filter, self.receiver
        unseen_s = pose.time_s - self._last.stamp_s if self._last else 0.0
        wander_m = max(receiver.wander_m, min(abs(pose.wander), _CARRIED_M) / 2)
        noise = Noise(wander_m, receiver.wander_s, self._gyro_drift.after(unseen_s))
        for each in self.candidates:
            each.filter.predict(segment, noise)
        self._driven_m += abs(segment.length)
        self._spread = None
        forward = [each for each in self.candidates if not each.filter.is_reversed]
        if len(forward) < len(self.candidates):
            mixture.weigh_reversing(self.candidates, segment.length, segment.last_speed)
            self._keep(forward if forward and self._moving_off.has_sign else self.candidates)
        if self._matcher and self._has_heading and self._matcher.is_due(segment):
            is_sound = pose.time_s <= self._sound_s + receiver.outage_s
            self._keep(self._matcher.matched(self.candidates, moves_pose=not is_sound))

    def _keep(self, found: list[Candidate]) -> None:
        self.candidates = mixture.reduced(found, keeps_many=not self._has_heading)
        self._spread = None

    def _use(self, fix: Fix) -> None:
        last, has_wheels = self._last, fix.stamp_s - self._odometry.speed.newest_s < _NO_WHEELS_S
        if last and last.position == fix.position and self._driven_m > _REPEATED_M and has_wheels:
            return
        driven_m, self._driven_m = self._driven_m, 0.0
        self._last, self.origin = fix, self.origin or fix.position
        receiver, duration_s = self.receiver, max(fix.stamp_s - last.stamp_s, 0.0) if last else 0.0
        is_after_outage = duration_s > receiver.outage_s
        receiver.take_stated(fix.accuracy_m, duration_s)
        if not has_wheels:
            self._stop()
        elif not self._is_started:
            if last and duration_s and not (is_after_outage or driven_m or self._is_carried):
                receiver.learn(last.position.offset_to(fix.position), duration_s, 0j, 0.0)
        elif is_after_outage and self._has_heading and not mixture.has_heading(self.candidates):
            self._start(fix, keeps_heading=True)
        else:
            if is_after_outage:
                self._disagreement = None
            self._reflection.pass_time(duration_s, receiver.outage_s, is_standing=not driven_m)
            self._screen(fix, duration_s)
            self._join_if_wrong(fix, is_standing=not driven_m)

    def _join_if_wrong(self, fix: Fix, *, is_standing: bool) -> None:
        """Gives the pose up if the fixes are further from it, or for longer, than errors are."""
        reflection, wander_m = self._reflection, abs(self.filter.wander)
        if is_standing and wander_m > _CARRIED_M:
            # As on a ferry, or with a stuck sensor. The disagreement was not the receiver's fault.
            self._stop()
            self.receiver, self._is_carried = ReceiverModel(), True
        elif reflection.is_jump or wander_m > MAX_OFFSET_M:
            self._start(fix, keeps_heading=self._has_heading)
            self._reflection = reflection.joined()
        else:
            return
        self.jumps += 1

    def _screen(self, fix: Fix, duration_s: float) -> None:
        """Learns what is wrong with a fix, and passes it on without a reflection's offset."""
        reflection, pose, receiver = self._reflection, self.filter, self.receiver
        residual = pose.residual(fix.stamp_s, fix.position.moved(-reflection.offset), self.antenna)
        self._learn_receiver(residual, duration_s)
        if receiver.wander_m > self._worst_wander_m and not self._allow_for_past_fixes():
            self._start(fix)
            return
        if reflection.offset:
            direct = residual._replace(offset=residual.offset + reflection.offset)
            squared, reflected = (pose.weigh(e, receiver.scatter_m)[0] for e in (direct, residual))
            if squared <= min(OUTLIER_GATE, reflected):
                reflection.end()
                residual = direct
            elif not receiver.is_sound and receiver.wander_m > abs(reflection.offset) / 4:
                # Among buildings, one jump more is part of the wander.
                for each in self.candidates:
                    each.filter.wander += reflection.offset
                reflection.end()
        self._correct(
            fix._replace(position=fix.position.moved(-reflection.offset)), residual, duration_s
        )

    def _correct(self, fix: Fix, residual: Residual, duration_s: float) -> None:
        """Updates every candidate. `residual` is the best one's."""
        reflection, pose, scatter_m = self._reflection, self.filter, self.receiver.scatter_m
        before = pose.state[model.GYRO_BIAS], pose.covariance.item(model.GYRO_BIAS, model.GYRO_BIAS)
        users = []
        for each in self.candidates:
            own = each.filter
            is_used, log_likelihood = own.correct(
                residual if own is pose else own.residual(fix.stamp_s, fix.position, self.antenna),
                scatter_m,
            )
            each.log_weight += log_likelihood
            mixture.admit_delay(each)
            if is_used:
                users.append(own)
        self._gyro_drift.learn(pose, *before, duration_s)
        self._keep(self.candidates)
        residual = self.filter.residual(fix.stamp_s, fix.position, self.antenna)
        self._disagreement = residual.offset + self.filter.wander + reflection.offset
        if self.filter in users:
            reflection.add_inlier()
            if self.receiver.is_sound and not reflection.offset:
                self._sound_s = fix.stamp_s
            self._has_heading = self._has_heading or mixture.has_heading(self.candidates)
        else:
            self.rejected += 1
            jitter_m = abs(residual.velocity) * JITTER_S
            reflection.add_outlier(residual.offset, 3 * math.hypot(scatter_m, jitter_m))

    def _learn_receiver(self, residual: Residual, duration_s: float) -> None:
        if self._disagreement is None or not duration_s:
            return
        pose, speed = self.filter, abs(residual.velocity)
        step = residual.offset + pose.wander + self._reflection.offset - self._disagreement
        variances = (pose.covariance.item(n, n) for n in (model.SPEED_SCALE, model.YAW))
        drift = complex(*map(math.sqrt, variances)) * math.sqrt(
            duration_s * max(duration_s, _ODOMETRY_ERROR_S)
        )
        if not self._has_heading:
            drift += (1 + 1j) * duration_s * mixture.spread(self.candidates).yaw
        heading = cmath.rect(1.0, residual.yaw)
        self.receiver.learn(step / heading, duration_s, drift * speed, speed * JITTER_S)

    def _allow_for_past_fixes(self) -> bool:
        """Widens the position's error, as the receiver has proved worse than it was taken for.

        Returns False if the heading, too, rests on such fixes alone.
        """
        before_m, wander_m = self._worst_wander_m, self.receiver.wander_m
        self._worst_wander_m = wander_m
        share = math.exp(-self._reflection.trust_s / _HINDSIGHT_S)
        if share > 0.5 and wander_m > 2 * before_m and not self.receiver.is_sound:
            return False
        share = min(max(share, (self.receiver.usual_wander_m / wander_m) ** 2), 1.0)
        for each in self.candidates:
            each.filter.doubt_past_fixes((wander_m**2 - before_m**2) * share)
        return True

    def _start(self, fix: Fix, *, keeps_heading: bool = False) -> None:
        """Puts candidates with every heading on a fix."""
        best, receiver = self.candidates[0], self.receiver
        best.road = None
        if not self._knows_delays:
            polled_s = self._odometry.speed.period_s() / 2
            usual_s = model.PRIORS[model.SPEED_DELAY].sigma
            best.filter.reset_state(model.SPEED_DELAY, 0.0, max(polled_s, usual_s))
        found = list(mixture.with_any_heading(best))
        if keeps_heading:
            found.append(best)
            best.filter.covariance[model.YAW, model.YAW] += _JUMP_YAW**2
        if not self._knows_delays:
            found = forked(found, mixture.with_any_delay)
        if not self._moving_off.has_sign:
            found = forked(found, mixture.in_either_direction)
        for each in found:
            each.filter.reset_position(
                fix.stamp_s, fix.position, self.antenna, receiver.wander_m, 2 * receiver.scatter_m
            )
        self._is_started, self._knows_delays, self._is_carried = True, True, False
        self._has_heading, self._disagreement, self._sound_s = False, None, fix.stamp_s
        self._reflection, self._worst_wander_m = Reflection(), receiver.wander_m
        self._keep(found)

    def _stop(self) -> None:
        """Falls back on the last fix, until the truck drives again."""
        del self.candidates[1:]
        self.filter.is_reversed = self._is_started = self._has_heading = False
        self.candidates[0].road = None
