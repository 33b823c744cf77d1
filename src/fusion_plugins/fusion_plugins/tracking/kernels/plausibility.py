"""Tells what the truck would hit from a radar's ghosts, drain covers and bridges."""

import math

from fusion_core import compiled_part
from fusion_plugins.tracking.kernels.life_cycle import is_in_view, seen_for_s
from fusion_plugins.tracking.kernels.records import CAMERA, Sensors, Track
from fusion_plugins.tracking.kernels.shape import is_clutter, is_faint, position_of
from fusion_plugins.tracking.kernels.swept_path import Path

# A camera or a lidar must have seen it this often, and within this time.
_SIGHTINGS, _SIGHTED_S = 3, 1.0
# What only a radar sees standing must be seen this long and this often, and reflect this well.
_SOLID_S, _SOLID_SHARE, SOLID_RCS = 0.5, 0.7, 3.0
# A sign or a bridge fades as it leaves the beam, which it has done by this distance. If a working
# camera sees nothing there, less of that is enough.
_FADED_DB, _FADED_DENIED_DB, _OVERHEAD_FROM_M = 6.0, 3.5, 30.0
# A glint from the ground is gone sooner than the first. What such a camera does not see must last
# for the second, and counts only from this time to collision on.
_STANDING_SEEN_S, _DENIED_SEEN_S, _DENIED_S = 1.0, 3.0, 2.6
# What lies flat glints only near by. So it must also have been seen from this far, or else reflect
# this well for twice as long.
_FOLLOWED_FROM_M, _PLAIN_RCS = 95.0, 8.0
_BELOW_VIEW_M = 5.0
# Dirt on a radar keeps pace this near the bumper, where at this speed no road user turns up.
_DIRT_M, _DIRT_FROM_SPEED, _DIRT_CLOSING_SPEED = 2.0, 3.0, 0.5
# Echoes that run along a wall seem to cross. So a radar alone is believed about a heading only
# if it has long seen a strong echo, in this share of its scans, and in this share moving.
_HEADING_S, _HEADING_RCS, _HEADING_SHARE, _MOVING_SHARE = 0.8, 3.0, 0.8, 0.9


@compiled_part
def is_sighted(track: Track) -> bool:
    """Whether a camera or a lidar has its share in what is known of it."""
    return bool(track.optical_hits >= _SIGHTINGS and track.seen_s - track.optical_s < _SIGHTED_S)


@compiled_part
def is_heading_sure(track: Track) -> bool:
    if is_sighted(track):
        return True
    is_steady = track.radar_share > _HEADING_SHARE and track.seen_s - track.first_s > _HEADING_S
    return bool(is_steady and track.moving_share > _MOVING_SHARE and not track.rcs < _HEADING_RCS)


@compiled_part
def is_real(
    track: Track, sensors: Sensors, path: Path, gap: float, closing: float, now_s: float
) -> bool:
    """Whether it is something that the truck would hit, and no ghost, drain cover or bridge."""
    seen_s = seen_for_s(track, now_s)
    if is_sighted(track):
        return seen_s >= 0.2
    # What is now below a camera's view was in it a moment ago.
    is_denied, place = False, position_of(track) + max(_BELOW_VIEW_M - gap, 0.0)
    has_camera = False
    for each in sensors:
        if each.role == CAMERA and now_s - each.scanned_s < _SIGHTED_S:
            has_camera, is_denied = True, is_denied or is_in_view(each, place)
    keeps_pace = (
        gap < _DIRT_M and path.speed > _DIRT_FROM_SPEED and abs(closing) < _DIRT_CLOSING_SPEED
    )
    if (has_camera and keeps_pace) or seen_s < _SOLID_S or track.radar_share < _SOLID_SHARE:
        return False
    if not (is_clutter(track) and path.is_speed_known):
        return not is_faint(track)
    faded_db = track.best_rcs - track.rcs if gap > _OVERHEAD_FROM_M else 0.0
    if track.rcs < SOLID_RCS or faded_db > (_FADED_DENIED_DB if is_denied else _FADED_DB):
        return False
    if is_denied:
        if math.isnan(track.rcs) and gap > _OVERHEAD_FROM_M:
            return False
        is_plain = track.rcs >= _PLAIN_RCS and seen_s >= 2 * _DENIED_SEEN_S
        is_followed = track.farthest >= _FOLLOWED_FROM_M and seen_s >= _DENIED_SEEN_S
        return (is_plain or is_followed) and gap < _DENIED_S * closing + _DIRT_M
    return seen_s >= _STANDING_SEEN_S
