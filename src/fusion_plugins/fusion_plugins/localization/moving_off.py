"""Notices when a truck whose speed has no sign may have changed its direction."""

from fusion_plugins.motion.odometry import Segment

# A truck can only change direction below this speed, even between two readings. In m/s.
_SLOW = 0.6
# A change of speed by less than this is noise. In m/s.
_NOISE = 0.1


class MovingOff:
    """Follows the speed, and finds the moments at which it rises again from nearly zero."""

    def __init__(self) -> None:
        self.has_sign = False
        """Whether the speed has ever been negative, so that it tells the direction itself."""
        self._is_slowing = True
        # The lowest speed while it slows, and else the highest.
        self._extreme = _SLOW

    def may_reverse(self, segment: Segment) -> bool:
        speed = segment.last_speed
        self.has_sign |= speed < 0
        if self.has_sign or not segment.has_speed:
            return False
        if not self._is_slowing:
            self._is_slowing = speed < self._extreme - _NOISE
            self._extreme = speed if self._is_slowing else max(self._extreme, speed)
            return False
        lowest = self._extreme = min(self._extreme, speed)
        if speed <= lowest + _NOISE:
            return False
        self._is_slowing, self._extreme = False, speed
        return lowest <= _SLOW
