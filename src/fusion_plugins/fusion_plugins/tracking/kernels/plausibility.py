"""Tells what the truck would hit from a radar's ghosts, drain covers and bridges."""

from fusion_core import compiled_part
from fusion_plugins.tracking.kernels.echo import fades_like_a_sign
from fusion_plugins.tracking.kernels.life_cycle import is_in_view, seen_for_s
from fusion_plugins.tracking.kernels.records import CAMERA, Sensors, Track
from fusion_plugins.tracking.kernels.shape import is_clutter, is_faint, position_of
from fusion_plugins.tracking.kernels.swept_path import Path

# A camera or a lidar must have seen it this often, and within this time.
_SIGHTINGS, _SIGHTED_S = 3, 1.0
# What only a radar sees must be seen for this long, and in this share of its scans.
_SOLID_S, _SOLID_SHARE, _SPARSE_SHARE = 0.5, 0.7, 0.5
# If it stands, it must reflect this well; or as a motorcycle does, if it is surely a body.
SOLID_RCS, _BODY_RCS = 3.0, 0.0
# A radar with fewer standing returns than this leaves out what lies flat. With one that has more,
# a body shows by giving several returns in this share of the scans.
_SPARSE_CLUTTER, _SEVERAL_SHARE = 30.0, 0.35
# What hangs overhead has left the beam by this distance. It is suspected of what reflects more than
# a car, and of what a working camera does not see; the latter must not have faded by this much.
_OVERHEAD_FROM_M, _SUSPECT_RCS, _FADED_DENIED_DB = 30.0, 13.5, 3.5
# For how long what stands must have been seen: a body, or a single point that may be a glint from
# the ground. Where a working camera sees nothing, the second of each.
_BODY_S, _BODY_DENIED_S, _POINT_S, _POINT_DENIED_S = 1.0, 1.5, 2.5, 3.0
# What lies flat glints only near by. So that point must also have been seen from this far, or else
# reflect this well for twice as long.
_FOLLOWED_FROM_M, _PLAIN_RCS = 95.0, 8.0
# What a camera does not see counts only from this time to collision on, or within this distance.
_DENIED_S, _DENIED_M = 2.6, 12.0
# A threat that was lost and is found again need not prove itself anew for longer than this.
_FOUND_S = 0.1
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
    if now_s - track.found_s < _POINT_DENIED_S:
        return seen_s >= _FOUND_S
    # What is now below a camera's view was in it a moment ago.
    is_denied, place = False, position_of(track) + max(_BELOW_VIEW_M - gap, 0.0)
    has_camera = False
    for each in sensors:
        if each.role == CAMERA and now_s - each.scanned_s < _SIGHTED_S:
            has_camera, is_denied = True, is_denied or is_in_view(each, place)
    keeps_pace = (
        gap < _DIRT_M and path.speed > _DIRT_FROM_SPEED and abs(closing) < _DIRT_CLOSING_SPEED
    )
    share = _SPARSE_SHARE if track.clutter < _SPARSE_CLUTTER else _SOLID_SHARE
    if (has_camera and keeps_pace) or seen_s < _SOLID_S or track.radar_share < share:
        return False
    if not (is_clutter(track) and path.is_speed_known):
        return not is_faint(track)
    if is_denied and gap > max(_DENIED_S * closing + _DIRT_M, _DENIED_M):
        return False
    if gap > _OVERHEAD_FROM_M and _may_be_overhead(track, is_denied):
        return False
    return _is_solid(track, is_denied, seen_s)


@compiled_part
def is_body(track: Track) -> bool:
    """Whether what a radar sees standing cannot be a glint from the ground."""
    return bool(track.clutter < _SPARSE_CLUTTER or track.several_share > _SEVERAL_SHARE)


@compiled_part
def is_post(track: Track) -> bool:
    """Whether only a radar that reports little else sees it, and sees it stand."""
    return bool(is_clutter(track) and track.clutter < _SPARSE_CLUTTER)


@compiled_part
def _may_be_overhead(track: Track, is_denied: bool) -> bool:
    if is_denied and not track.best_rcs - track.rcs <= _FADED_DENIED_DB:
        return True
    return fades_like_a_sign(track, is_denied or track.best_rcs > _SUSPECT_RCS)


@compiled_part
def _is_solid(track: Track, is_denied: bool, seen_s: float) -> bool:
    if track.rcs < (_BODY_RCS if is_body(track) else SOLID_RCS) and not track.kind:
        return False
    if is_body(track):
        return seen_s >= (_BODY_DENIED_S if is_denied else _BODY_S)
    if not is_denied:
        return seen_s >= (_BODY_S if track.rcs >= _PLAIN_RCS else _POINT_S)
    is_plain = track.rcs >= _PLAIN_RCS and seen_s >= 2 * _POINT_DENIED_S
    return bool(is_plain or (track.farthest >= _FOLLOWED_FROM_M and seen_s >= _POINT_DENIED_S))
