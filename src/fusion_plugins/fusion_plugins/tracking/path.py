"""Predicts the truck's path: along the lane if that is known, and else by its own turning."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fusion_plugins.motion.ego import Motion
from fusion_plugins.tracking.kernels.swept_path import LANE_CURVATURE_AT_M, PATH

_USUAL_LANE_M = 3.5
_LANE_WIDTHS_M = (2.2, 5.5)
_LANE_KEYS = ("left", "right", "heading", "curvature")
# Below this distance, a turn says nothing of the curvature.
_MIN_DRIVEN_M = 0.3
# A turn that has lost this share of its curvature, and this much more, is opening.
_OPENING_SHARE, _OPENING = 0.05, 0.0005
_METRES = np.arange(LANE_CURVATURE_AT_M + 1)
# Heading out of the lane at these speeds is a change of lane: with a turn signal, and without one
# once the truck is this far off the middle.
_SIGNALLED_DRIFT, _DRIFT, _DRIFTED_M = 0.15, 0.3, 0.35


class PathPredictor:
    """Fills in `path`, a PATH record, for each scan."""

    def __init__(self, width: float, bumper: float) -> None:
        self.path = np.zeros(1, PATH)[0]
        self.path["half_width"], self.path["bumper"] = width / 2, bumper
        self.curvature = 0.0
        """Of the road, as far as it can be seen."""
        self._curvatures = self.path["curvatures"]
        # The metre of the drive up to which those are the lane camera's.
        self._metre: int | None = None

    def follow_lane(
        self, lane: Mapping[str, Any], turn_signal: float, speed: float, driven_m: float
    ) -> bool:
        """Returns False if the lane's markings make no sense, or it has no curvature."""
        left, right, heading, curvature = [lane.get(key, math.nan) for key in _LANE_KEYS]
        middle, width = (left + right) / 2, left - right
        if not math.isfinite(middle):
            width = _USUAL_LANE_M
            middle = left - width / 2 if math.isfinite(left) else right + width / 2
        is_sound = _LANE_WIDTHS_M[0] <= width <= _LANE_WIDTHS_M[1] and abs(middle) <= _USUAL_LANE_M
        if not (is_sound and abs(curvature) < 1):
            return False
        heading = heading if abs(heading) < 1 else 0.0
        self._remember(curvature, math.floor(driven_m))
        drift, offset, path = -heading * speed, -middle, self.path
        is_signalled = turn_signal * drift > _SIGNALLED_DRIFT
        if drift * offset > 0 and (
            is_signalled or (abs(drift) > _DRIFT and abs(offset) > _DRIFTED_M)
        ):
            path["drift"], path["drifts_to"] = drift, math.copysign(width, drift)
        else:
            path["drift"], path["drifts_to"] = drift if drift * offset < 0 else 0.0, 0.0
        path["offset"], path["heading"], path["is_lane"] = middle, heading, True
        path["change"] = curvature - self._curvatures[LANE_CURVATURE_AT_M // 3]
        self.curvature = curvature
        return True

    def follow_turn(self, recent: Motion, earlier: Motion) -> None:
        """Continues the curvature that the truck has just driven."""
        path, curvature = self.path, _curvature_of(recent)
        self._curvatures.fill(curvature)
        path["offset"] = path["heading"] = path["drift"] = path["drifts_to"] = 0.0
        change = curvature - _curvature_of(earlier)
        path["is_lane"], path["change"] = False, change
        if change * curvature < 0 and abs(change) > _OPENING_SHARE * abs(curvature) + _OPENING:
            # The wheel is on its way back. The measured turn is that of half a stretch ago.
            stretches = _METRES / max(abs(recent.shift), _MIN_DRIVEN_M) + 0.5
            self._curvatures *= np.maximum(1 + stretches * change / curvature, 0.0)
        # A turn at a junction says nothing of where others drive.
        self._metre, self.curvature = None, curvature if abs(curvature) < 0.008 else 0.0

    def _remember(self, curvature: float, metre: int) -> None:
        """The camera's curvature lies ahead, so that of the road before it is an earlier one."""
        curvatures = self._curvatures
        passed = len(curvatures) if self._metre is None else metre - self._metre
        if not 0 <= passed < len(curvatures):
            curvatures.fill(curvature)
        elif passed:
            curvatures[:-passed] = curvatures[passed:]
            curvatures[-passed:] = curvature
        self._metre, curvatures[-1] = metre, curvature


def _curvature_of(motion: Motion) -> float:
    driven = abs(motion.shift)
    return motion.turn / driven if driven > _MIN_DRIVEN_M and motion.last_speed > 0 else 0.0
