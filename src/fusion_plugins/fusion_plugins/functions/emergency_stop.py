"""Decides when an emergency stop that has begun is over."""

import math

from fusion_plugins.functions.approach import Approach
from fusion_plugins.functions.obstacles import Obstacle
from fusion_plugins.motion.ego import is_jump

# Working sensors must show the path clear for this long. A longer pause between scans is no view.
_CLEAR_S, _MAX_PAUSE_S = 0.42, 0.15
# Nearer than this, a sensor may lose what is still there.
_TOO_CLOSE_M = 2.0
# What is this much further off is the next in line, after the one that it braked for has gone.
_NEXT_M = 5.0
# What is beside the path keeps the stop going while a collision is this likely.
_STILL_POSSIBLE = 0.3
# Without its speed, the truck is taken to slow by no more than this, so the stop cannot end early.
_LEAST_DECELERATION = 3.0
_STOPPED_SPEED, _ROLLING_SPEED = 0.2, 1.0
# A lead that slows by more than this still brakes.
_STILL_BRAKING = 1.0
# After a stop the brakes stay on, for the driver to take over.
_HOLD_NS = 2_000_000_000


class EmergencyStop:
    """Goes on by prediction, until the truck has stood or is seen to be out of danger."""

    def __init__(self, obstacle: Obstacle, approach: Approach, now_ns: int) -> None:
        self._id, self._approach = obstacle.id, approach
        self._stepped_ns = self._scanned_ns = now_ns
        self._believed, self._doubted_speed = (approach.speed, now_ns), math.nan
        self._clear_s = 0.0
        self._held_until_ns: int | None = None

    def goes_on(
        self, now_ns: int, speed: float | None, deceleration: float, scan: list[Obstacle] | None
    ) -> bool:
        """`scan` is None between scans, and `speed` is None or NaN while it is not known."""
        if self._held_until_ns is not None:
            return now_ns < self._held_until_ns
        approach = self._approach.after((now_ns - self._stepped_ns) / 1e9)
        if has_speed := self._is_believed(speed, now_ns):
            approach = approach._replace(speed=speed or 0.0, deceleration=deceleration)
        else:
            approach = approach._replace(deceleration=_LEAST_DECELERATION)
        self._approach, self._stepped_ns = approach, now_ns
        if approach.speed < _STOPPED_SPEED:
            self._held_until_ns = now_ns + _HOLD_NS
            return True
        if scan is None:
            return True
        pause_s, self._scanned_ns = min((now_ns - self._scanned_ns) / 1e9, _MAX_PAUSE_S), now_ns
        near = [each for each in scan if each.id == self._id or each.gap < approach.gap + _NEXT_M]
        seen = [each for each in near if each.overlap > 0 or each.probability > _STILL_POSSIBLE]
        is_too_close = abs(approach.gap) <= _TOO_CLOSE_M
        if not is_too_close:
            seen = [each for each in seen if each.missed_for < _CLEAR_S]
        if not seen:
            is_passed = any(each.id == self._id and not each.missed_for for each in near)
            self._clear_s += pause_s if is_passed or not is_too_close else 0.0
            return self._clear_s < _CLEAR_S
        approaches = [each.approach(approach.speed, approach.deceleration, now_ns) for each in seen]
        self._id, self._clear_s, self._approach = seen[0].id, seen[0].missed_for, approaches[0]
        return not (has_speed and all(map(_is_left_behind, approaches)))

    def _is_believed(self, speed: float | None, now_ns: int) -> bool:
        """A reading that has leapt is not believed until it changes: wheels lock, and fail."""
        if speed is None or not math.isfinite(speed) or speed == self._doubted_speed:
            return False
        before, before_ns = self._believed
        if is_jump(speed - before, (now_ns - before_ns) / 1e9):
            self._doubted_speed = speed
            return False
        self._believed = speed, now_ns
        return True


def _is_left_behind(approach: Approach) -> bool:
    """Whether the truck is no faster than a lead that rolls on."""
    rolls_on = approach.lead_speed > _ROLLING_SPEED and approach.lead_deceleration < _STILL_BRAKING
    return rolls_on and approach.closing_speed <= 0
