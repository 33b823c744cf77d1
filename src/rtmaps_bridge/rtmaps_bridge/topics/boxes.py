"""Readers for objects that have a size and a heading."""

import cmath
import math
from operator import add
from typing import Any

import numpy as np

from fusion_core import Kind
from fusion_core.adapters import Pose
from rtmaps_bridge.topics.quaternions import rotation_of
from rtmaps_bridge.topics.range_sensors import ObjectReader
from rtmaps_bridge.topics.reader import over_the_ground

_KINDS = {kind.name.lower(): kind for kind in Kind} | {
    "van": Kind.CAR,
    "trailer": Kind.TRUCK,
    "motorbike": Kind.MOTORCYCLE,
    "cyclist": Kind.BICYCLE,
    "person": Kind.PEDESTRIAN,
}
_AUTOWARE_KINDS = {
    1: Kind.CAR,
    2: Kind.TRUCK,
    3: Kind.BUS,
    4: Kind.TRUCK,
    5: Kind.MOTORCYCLE,
    6: Kind.BICYCLE,
    7: Kind.PEDESTRIAN,
    8: Kind.ANIMAL,
}
# What it can drive over, and under.
_DRIVABLE = (10, 11)
_POLYGON = 2
_UNKNOWN = (math.nan,) * 3
_UNTURNED = (0.0, 0.0, 0.0, 1.0)
# Of a UUID, this many bytes fit into a float.
_ID_BYTES = 6

Vector = tuple[float, ...]


class BoxReader(ObjectReader):
    """The base of readers whose objects are oriented 3D boxes."""

    def boxes(
        self, own: dict[str, Any], shapes: list[tuple[Vector, Vector]], pose: Pose | None
    ) -> dict[str, Any]:
        """Transforms the objects into base_link, and adds their sizes and yaw.

        Each shape is a quaternion in the message's frame, and the sizes along its axes.
        """
        rotation = (pose or self.sensor.mount.pose).rotation.tolist()
        if not any(max(size) > 0 for _, size in shapes):
            return self.in_base_link(own, pose)
        length, width, height, yaw = np.array([_box(rotation, *each) for each in shapes]).T
        sizes = {"length": length, "width": width, "height": height}
        return self.in_base_link(own | sizes, pose, yaw=yaw)


class Detections(BoxReader):
    """Reads vision_msgs/Detection3DArray, as it has been since Noetic."""

    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        detections = message.detections
        best = [
            max((getattr(r, "hypothesis", r) for r in each.results), key=_score, default=None)
            for each in detections
        ]
        own = _columns("x y z", list(map(_position_of, detections)))
        own["kind"] = [_KINDS.get(_class_of(each), Kind.UNKNOWN) for each in best]
        own["score"] = [each.score if each else math.nan for each in best]
        ids = [getattr(each, "id", None) or getattr(each, "tracking_id", "") for each in detections]
        if ids and all(each.isdecimal() for each in ids):
            own["id"] = list(map(float, ids))
        shapes = [(_xyzw(e.bbox.center.orientation), _xyz(e.bbox.size)) for e in detections]
        return self.boxes(own, shapes, pose)


class RadarTracks(BoxReader):
    """Reads radar_msgs/RadarTracks."""

    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        tracks = message.tracks
        own = _columns("x y z vx vy vz", [_xyz(e.position) + _xyz(e.velocity) for e in tracks])
        own["id"] = [_number_of(each.uuid) for each in tracks]
        if any(each.acceleration.x or each.acceleration.y for each in tracks):
            own |= _columns("ax ay", [_xyz(each.acceleration)[:2] for each in tracks])
        values = self.boxes(own, [(_UNTURNED, _xyz(each.size)) for each in tracks], pose)
        values.pop("ay", None)
        return values


class AutowareObjects(BoxReader):
    """Reads Autoware's detected or tracked objects.

    Their twist is over the ground, and along the object's own axes.
    """

    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        objects = [each for each in message.objects if _label_of(each) not in _DRIVABLE]
        if count := len(message.objects) - len(objects):
            self.findings.leave(f"objects of '{self.sensor.name}' labelled as drivable", count)
        rows, shapes = [], []
        for each in objects:
            kinematics = each.kinematics
            location = kinematics.pose_with_covariance.pose
            quaternion = _xyzw(location.orientation)
            axes = rotation_of(*quaternion)
            offset, size = _bounds(each.shape)
            velocity = _rotated(axes, _xyz(kinematics.twist_with_covariance.twist.linear))
            middle = map(add, _rotated(axes, offset), _xyz(location.position))
            rows.append(
                (*middle, *(velocity if getattr(kinematics, "has_twist", True) else _UNKNOWN))
            )
            shapes.append((quaternion, size))
        own = _columns("x y z vx vy vz", rows)
        if not np.isfinite(own["vx"]).any():
            own = {key: own[key] for key in "xyz"}
        own["kind"] = [_AUTOWARE_KINDS.get(_label_of(each), Kind.UNKNOWN) for each in objects]
        own["score"] = [each.existence_probability or math.nan for each in objects]
        if objects and hasattr(objects[0], "object_id"):
            own["id"] = [_number_of(each.object_id) for each in objects]
        return over_the_ground(self.sensor, self.boxes(own, shapes, pose))


def _box(frame: list[list[float]], quaternion: Vector, size: Vector) -> Vector:
    """Of its three axes the steepest is its height, and the first of the others its length."""
    x, y, z, w = quaternion
    if x or y or frame[2][2] != 1.0:
        own = zip(*rotation_of(x, y, z, w), strict=True)
        axes = [_rotated(frame, axis) for axis in own]
        up = max(range(3), key=lambda axis: abs(axes[axis][2]))
        along, across = (axis for axis in range(3) if axis != up)
        rises = [abs(axis[2]) * each for axis, each in zip(axes, size, strict=True) if each > 0]
        size = size[along], size[across], sum(rises) if size[up] > 0 else 0.0
        ahead = complex(*axes[along][:2])
    else:
        ahead = complex(w, z) ** 2 * complex(frame[0][0], frame[1][0])
    length, width, height = size
    return (
        length if length > 0 else math.nan,
        width if width > 0 else math.nan,
        height if height > 0 else math.nan,
        cmath.phase(ahead) if x or y or z or w else math.nan,
    )


def _rotated(rotation: list[list[float]], vector: Vector) -> list[float]:
    x, y, z = vector
    return [a * x + b * y + c * z for a, b, c in rotation]


def _bounds(shape: Any) -> tuple[Vector, Vector]:
    """Its middle along its own axes, and its size."""
    corners, (x, y, z) = shape.footprint.points, _xyz(shape.dimensions)
    if shape.type != _POLYGON or not corners:
        return (0.0, 0.0, 0.0), (x, y or x * (shape.type != 0), z)
    xs, ys = [each.x for each in corners], [each.y for each in corners]
    middle = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2, 0.0
    return middle, (max(xs) - min(xs), max(ys) - min(ys), z)


def _columns(keys: str, rows: list[Vector]) -> dict[str, Any]:
    names = keys.split()
    return dict(zip(names, np.array(rows, dtype=float).reshape(-1, len(names)).T, strict=True))


def _position_of(detection: Any) -> Vector:
    """Some detectors leave the box empty, and give a pose with the class."""
    if any(middle := _xyz(detection.bbox.center.position)):
        return middle
    poses = [_xyz(each.pose.pose.position) for each in detection.results if hasattr(each, "pose")]
    return next(filter(any, poses), _UNKNOWN)


def _label_of(found: Any) -> int:
    best = max(found.classification, key=_probability, default=None)
    return int(best.label) if best else 0


def _class_of(hypothesis: Any) -> str:
    """A class that is a number means nothing without the detector's own list."""
    return str(getattr(hypothesis, "class_id", None) or getattr(hypothesis, "id", "")).lower()


def _number_of(uuid: Any) -> float:
    """Drivers count in a UUID's first bytes or in its last, so all of them go into the number."""
    data = bytes(uuid.uuid)
    return float(int.from_bytes(data, "little") % (2 ** (8 * _ID_BYTES) - 1))


def _score(hypothesis: Any) -> float:
    return float(hypothesis.score)


def _probability(classification: Any) -> float:
    return float(classification.probability)


def _xyz(vector: Any) -> Vector:
    return vector.x, vector.y, vector.z


def _xyzw(quaternion: Any) -> Vector:
    return quaternion.x, quaternion.y, quaternion.z, quaternion.w
