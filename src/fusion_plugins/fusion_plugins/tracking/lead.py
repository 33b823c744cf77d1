"""Picks the object that is in the truck's path."""

import cmath
import math
from typing import NamedTuple

from fusion_core import Kind
from fusion_plugins.motion.ego import MAX_ACCELERATION, is_jump
from fusion_plugins.tracking.path import Path
from fusion_plugins.tracking.track import Track
from fusion_plugins.tracking.tracker import Tracker

# A car's middle is in the way up to about 0.9 m beside the truck, and is surely not beyond that.
# Radars and paths are rough, so an object enters well inside, and leaves only there.
_ENTERS_M, _LEAVES_M = 0.45, 0.9
# Posts, barriers and parked cars stand close to the path all day, so what stands is held to more.
_STANDING_ENTERS_M, _STANDING_LEAVES_M = 0.1, 0.5
_STANDING_SPEED = 1.5
# In a marked lane, a known vehicle enters once this much of its width is in the way.
_HALF_WIDTHS_M: dict[int, float] = {Kind.CAR: 0.9, Kind.TRUCK: 1.25, Kind.BUS: 1.25}
_OVERLAP_M = 0.25
# Without a lane the path is less sure, so this much of a box must be in the way, and as much more
# as the path would move if the driver straightened the wheel.
_UNMARKED_OVERLAP_M = 0.5
# Without a lane, a correction of the wheel looks like a bend of this curvature, and loses no lead.
_STEERING_JITTER = 5e-4
# It must have been inside, or outside, for this long.
_SETTLES_S, _STANDING_SETTLES_S = 0.2, 0.4
# The present yaw rate tells the road for about this long, which matters for what stands.
_YAW_RATE_HOLDS_S = 5.0
# A post where a bend begins lies dead ahead. What the camera does not see must come nearer:
# into the time for a warning if it is out of the camera's range, and else so near that a path
# which is wrong about the bend is right about the post.
_BEYOND_CAMERA_S, _RADAR_ALONE_S = 4.2, 1.5
_ALWAYS_TRUSTED_M = 15.0
# The lead's acceleration is smoothed over this, or longer without a radar's sure speed.
_ACCELERATION_S, _SURE_SPEED = 0.2, 0.2
# An object may seem to be this far behind the bumper when it touches it.
_TOUCHING_M = 1.0
# A box beside the cab that reaches no further ahead than this may be the truck itself.
_OWN_BODY_M = 2.0
# Dirt on a radar keeps pace this near the bumper, where at this speed no road user turns up.
_DIRT_M, _DIRT_FROM_SPEED, _DIRT_CLOSING_SPEED = 2.0, 3.0, 0.5


class Lead(NamedTuple):
    """The nearest object in the truck's path. Its fields are the keys of the `lead` result."""

    id: int
    gap: float
    closing_speed: float
    time_to_collision: float
    speed: float
    acceleration: float
    seen_for: float


class LeadSelector:
    """Decides, with hysteresis, which tracks are in the path, and picks the nearest."""

    def __init__(self, width: float, bumper: float, tracker: Tracker) -> None:
        self.lead: Lead | None = None
        self._half_width = width / 2
        self._bumper = bumper
        self._tracker = tracker
        self._time_s = 0.0
        self._smooth_speed = self._own_speed = 0.0
        # For each track: whether it is in the path, and since when it has seemed otherwise.
        self._in_path: dict[int, tuple[bool, float]] = {}

    def select(
        self, time_s: float, tracks: list[Track], path: Path, own_speed: float | None
    ) -> Lead | None:
        """Returns the lead, if there is one. Without the truck's speed, all count as moving."""
        speed, before, self._in_path = own_speed or 0.0, self._in_path, {}
        nearest: tuple[float, Track, float] | None = None
        for track in tracks:
            track_id, position = track.id, track.filter.position
            front_m = (
                position.real + track.box.length * abs(track.box.axis().real) / 2
                if track.box
                else position.real
            )
            if position.real < self._bumper - _TOUCHING_M and front_m < self._bumper + _OWN_BODY_M:
                continue
            along, left, direction = path.locate(position, speed)
            ground_speed = ((track.filter.velocity + speed) * cmath.rect(1.0, -direction)).real
            is_standing = own_speed is not None and ground_speed < _STANDING_SPEED
            is_in, since_s = before.get(track_id, (False, time_s))
            jitter_m = (
                0.0 if path.is_lane or is_standing or not is_in else _STEERING_JITTER * along**2 / 2
            )
            margin_m = _margin(is_in, is_standing, _reach(track, path, along, direction)) + jitter_m
            is_seen_in = abs(left) <= self._half_width + margin_m
            if is_seen_in and not is_in and self._is_radar_dirt(track, speed):
                is_seen_in = False
            if track.box and (is_in or is_seen_in):
                along += track.box.nearest_along(direction, left, self._half_width)
            # A lead that has come to a stop stays one, however slowly the truck creeps up.
            if is_seen_in and is_standing and not is_in:
                is_seen_in = along - self._bumper <= self._trusted_range_m(track, path, abs(speed))
            if is_seen_in == is_in:
                since_s = time_s
            elif time_s - since_s >= (
                _STANDING_SETTLES_S if is_standing and not path.is_lane else _SETTLES_S
            ):
                is_in, since_s = is_seen_in, time_s
            self._in_path[track_id] = is_in, since_s
            if is_in and (nearest is None or along < nearest[0]):
                nearest = along, track, ground_speed
        if is_jump(speed - self._own_speed, time_s - self._time_s):
            # The wheels have failed or come back. The lead has done nothing.
            self._smooth_speed += speed - self._own_speed
        self.lead = nearest and self._describe(time_s, *nearest, speed)
        self._time_s, self._own_speed = time_s, speed
        return self.lead

    def _is_radar_dirt(self, track: Track, speed: float) -> bool:
        return (
            track.filter.position.real - self._bumper < _DIRT_M
            and speed > _DIRT_FROM_SPEED
            and abs(track.filter.velocity.real) < _DIRT_CLOSING_SPEED
            and not track.box
            and any(self._tracker.cameras_without_detection(track))
        )

    def _trusted_range_m(self, track: Track, path: Path, speed: float) -> float:
        """How far off something that stands may be, and yet be taken for an obstacle."""
        if cameras := self._tracker.cameras_without_detection(track):
            return _ALWAYS_TRUSTED_M + speed * (
                _RADAR_ALONE_S if any(cameras) else _BEYOND_CAMERA_S
            )
        return math.inf if path.is_lane else _ALWAYS_TRUSTED_M + _YAW_RATE_HOLDS_S * speed

    def _describe(
        self, time_s: float, along: float, track: Track, ground_speed: float, own: float
    ) -> Lead:
        track_id, (mean, half) = track.id, track.filter.velocity_covariance
        if self.lead is None or self.lead.id != track_id:
            self._smooth_speed = ground_speed
        smooth_s = _ACCELERATION_S * max(math.sqrt(mean + half.real) / _SURE_SPEED, 1.0)
        kept = math.exp(min(self._time_s - time_s, 0.0) / smooth_s)
        self._smooth_speed = ground_speed + (self._smooth_speed - ground_speed) * kept
        gap, closing = max(along - self._bumper, 0.0), own - ground_speed
        # A smoothed ramp trails by its slope times the smoothing. That is smoothed once more.
        slope = (ground_speed - self._smooth_speed) / smooth_s
        slope = min(max(slope, -MAX_ACCELERATION), MAX_ACCELERATION)
        before = self.lead.acceleration if self.lead and self.lead.id == track_id else 0.0
        return Lead(
            track_id,
            gap,
            closing,
            gap / closing if closing > 0 else math.inf,
            ground_speed,
            slope + (before - slope) * kept,
            track.seen_for_s(time_s),
        )


def _reach(track: Track, path: Path, along: float, direction: float) -> float:
    """How far beside the truck its middle may be, while enough of it is in the way."""
    usual_m = _HALF_WIDTHS_M.get(track.kind, 0.0) if path.is_lane else 0.0
    half_m = track.box.half_across(direction) if track.box else 0.0
    half_m = half_m if track.box and track.box.width else max(half_m, usual_m)
    if path.is_lane:
        return half_m - _OVERLAP_M
    return half_m - _UNMARKED_OVERLAP_M - abs(path.curvature) * along**2 / 2


def _margin(is_in: bool, is_standing: bool, reach_m: float) -> float:
    enters, leaves = (
        (_STANDING_ENTERS_M, _STANDING_LEAVES_M) if is_standing else (_ENTERS_M, _LEAVES_M)
    )
    wider = max(reach_m - enters, 0.0)
    return (leaves if is_in else enters) + wider
