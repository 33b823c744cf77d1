"""Says which tracks are sure enough to be shown, and lays them out as the arrays of `tracks`."""

import cmath
import math

import numpy as np

from fusion_core import compiled, compiled_part
from fusion_plugins.tracking.kernels.plausibility import SOLID_RCS
from fusion_plugins.tracking.kernels.records import Matrix, Track, Tracks
from fusion_plugins.tracking.kernels.shape import is_clutter, is_faint, position_of, velocity_of

KEYS = ("id", "x", "y", "vx", "vy", "kind", "existence", "rcs", "length", "width", "yaw")
KEYS_WITHOUT_BOX = KEYS[:-3]
# A confirmed track is shown while it has this much evidence; through a miss, only with the second.
_SHOWN, _SHOWN_COASTING = 1.7, 4.0
# What a camera alone sees is not shown for this long after an object list has missed it.
_DENIED_S = 0.3
# What only radars see is believed so far at first, fully after these times, and so far if faint.
_AT_FIRST, _STANDING_SURE_S, _MOVING_SURE_S, _FAINT = 0.1, 4.0, 0.8, 0.4


@compiled_part
def is_shown(track: Track) -> bool:
    least = _SHOWN_COASTING if track.missed_s else _SHOWN
    return bool(track.id and track.evidence >= least and track.seen_s - track.denied_s > _DENIED_S)


@compiled_part
def _existence(track: Track) -> float:
    """Returns the probability that it is an object. Noise and glints do not last."""
    probability = 1 / (1 + math.exp(-track.evidence))
    if track.optical_hits:
        return probability
    sure_s = _STANDING_SURE_S if is_clutter(track) else _MOVING_SURE_S
    probability *= min((track.seen_s - track.first_s) / sure_s + _AT_FIRST, 1.0)
    is_weak = is_faint(track) or (is_clutter(track) and track.rcs < SOLID_RCS)
    return probability * (_FAINT if is_weak else 1.0)


@compiled
def table_of(tracks: Tracks, own_speed: float) -> tuple[Matrix, bool]:
    """Returns a row for each of KEYS, and whether any track has a box."""
    count = 0
    for track in tracks:
        count += is_shown(track)
    table, column, has_box = np.empty((len(KEYS), count)), 0, False
    for track in tracks:
        if not is_shown(track):
            continue
        position, velocity = position_of(track), velocity_of(track) - own_speed
        has_box |= track.has_box
        values = (
            float(track.id), position.real, position.imag, velocity.real, velocity.imag,
            float(track.kind), _existence(track), track.rcs,
            track.length if track.has_box and track.length else math.nan,
            track.width if track.has_box and track.width else math.nan,
            cmath.phase(track.axis) if track.has_box and track.has_yaw else math.nan,
        )  # fmt: skip
        for key in range(len(KEYS)):
            table[key, column] = values[key]
        column += 1
    return table, has_box
