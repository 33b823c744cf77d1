"""What the strength of a track's radar echo says: how solid it is, and whether it is overhead."""

import math

from fusion_core import compiled_part
from fusion_plugins.tracking.kernels.records import Sensor, Track
from fusion_plugins.tracking.kernels.shape import norm, position_of

# Shares and the cross-section are smoothed over this many scans.
SMOOTHED_SCANS = 10
# A cross-section varies by this much from scan to scan, in dB.
_NOISE_DB = 3.0
# What hangs overhead leaves the beam as the truck nears it, and loses in dB this many times
# 1 / range²: at a bridge's height and a beam of 8°, 8 dB at 64 m. What is on the ground loses none.
_SIGN_FADING = 33_000.0
# A third of that counts as fading, if it is this many sigmas from none.
_FADING_SHARE, _FADING_SIGMAS = 0.33, 1.5
# What is suspect must instead be this many sigmas from a sign's.
_NO_SIGN_SIGMAS = 2.5


@compiled_part
def note_echo(track: Track, sensor: Sensor) -> None:
    """Takes in the returns that a radar's scan has given the track."""
    share = 1 / min(track.radar_hits, SMOOTHED_SCANS)
    track.radar_share += (1 - track.radar_share) / SMOOTHED_SCANS
    track.several_share += ((track.scan_returns > 1) - track.several_share) / SMOOTHED_SCANS
    track.clutter = sensor.clutter
    if math.isnan(track.scan_rcs):
        return
    track.rcs = track.scan_rcs if math.isnan(track.rcs) else track.rcs
    track.rcs += (track.scan_rcs - track.rcs) * share
    if track.radar_hits >= SMOOTHED_SCANS:
        track.best_rcs = max(track.best_rcs, track.rcs)
    nearness = 1 / max(norm(position_of(track) - sensor.mount), 1.0) ** 2
    track.fit_count += 1
    apart = nearness - track.fit_nearness
    track.fit_nearness += apart / track.fit_count
    track.fit_rcs += (track.scan_rcs - track.fit_rcs) / track.fit_count
    track.fit_squares += apart * (nearness - track.fit_nearness)
    track.fit_products += apart * (track.scan_rcs - track.fit_rcs)


@compiled_part
def fades_like_a_sign(track: Track, is_suspect: bool) -> bool:
    """Whether its echo fades as the truck nears it. What is suspect must show that it does not."""
    if not track.fit_squares > 0:
        return False
    fading = -track.fit_products / track.fit_squares
    sigma = _NOISE_DB / math.sqrt(track.fit_squares)
    if is_suspect:
        return bool(
            fading > min(_FADING_SHARE * _SIGN_FADING, _SIGN_FADING - _NO_SIGN_SIGMAS * sigma)
        )
    return bool(fading > max(_FADING_SHARE * _SIGN_FADING, _FADING_SIGMAS * sigma))
