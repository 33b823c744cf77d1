"""Describes where a sensor sits on the truck, and which way it faces."""

import math
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import field_validator

from fusion_core.data.pose import Pose
from fusion_core.profile.fields import Metres, Radians, Settings
from fusion_core.profile.length_limit import length_limit


class Mount(Settings):
    """The sensor's pose in base_link: turned by roll, then pitch, then yaw, about fixed axes."""

    x: Annotated[Metres, length_limit(60, 4)] = 0.0
    y: Annotated[Metres, length_limit(10, 0.8)] = 0.0
    z: Annotated[Metres, length_limit(10, 1.5)] = 0.0
    roll: Radians = 0.0
    pitch: Radians = 0.0
    yaw: Radians = 0.0

    @field_validator("roll", "pitch", "yaw")
    @classmethod
    def _is_not_degrees(cls, angle: float) -> float:
        if abs(angle) > math.tau:
            raise ValueError(
                f"{angle:g} rad is more than a turn; for degrees write '{angle:g} deg'"
            )
        return angle

    @cached_property
    def pose(self) -> Pose:
        return Pose(self.rotation, np.array([self.x, self.y, self.z]))

    @cached_property
    def rotation(self) -> np.ndarray[Any, Any]:
        """Turns a vector in the sensor's axes into one in the truck's."""
        cr, cp, cy = (math.cos(angle) for angle in (self.roll, self.pitch, self.yaw))
        sr, sp, sy = (math.sin(angle) for angle in (self.roll, self.pitch, self.yaw))
        return np.array(
            [
                [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
                [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
                [-sp, cp * sr, cp * cr],
            ]
        )
