"""Readers for what is around the truck."""

import math
from typing import Any

import numpy as np

from fusion_core import Kind
from rtmaps_bridge.mapping.mounting import laser_mounted
from rtmaps_bridge.topics.reader import Reader

_KINDS = {kind.name.lower(): kind for kind in Kind} | {
    "van": Kind.CAR,
    "trailer": Kind.TRUCK,
    "motorbike": Kind.MOTORCYCLE,
    "cyclist": Kind.BICYCLE,
    "person": Kind.PEDESTRIAN,
}


class Detections(Reader):
    def values(self, message: Any) -> dict[str, Any]:
        mount, detections = self.sensor.mount, message.detections
        centres = [each.bbox.center.position for each in detections]
        points = np.array([(c.x, c.y, c.z) for c in centres]).reshape(-1, 3) @ mount.rotation.T
        best = [
            max((result.hypothesis for result in each.results), key=lambda h: h.score, default=None)
            for each in detections
        ]
        values = {
            "x": points[:, 0] + mount.x,
            "y": points[:, 1] + mount.y,
            "kind": [
                _KINDS.get(h.class_id.lower(), Kind.UNKNOWN) if h else Kind.UNKNOWN for h in best
            ],
            "score": [h.score if h else math.nan for h in best],
        }
        if detections and all(each.id.isdecimal() for each in detections):
            values["id"] = [float(each.id) for each in detections]
        placed = np.isfinite(points).all(axis=1)
        if not placed.all():
            self.findings.skip(f"objects of '{self.sensor.name}' without a position")
        return {key: np.asarray(array, dtype=float)[placed] for key, array in values.items()}


class Scan(Reader):
    """As in REP 117, infinity is a beam with no return, and NaN an invalid one."""

    def values(self, message: Any) -> dict[str, Any]:
        ranges = np.array(message.ranges, dtype=float)
        ranges[ranges > message.range_max] = math.inf
        ranges[(ranges < message.range_min) | (ranges <= 0)] = math.nan
        scan = {
            "angle_min": float(message.angle_min),
            "angle_increment": float(message.angle_increment),
            "range_max": float(message.range_max),
            "ranges": ranges,
        }
        return laser_mounted(self.sensor, scan)
