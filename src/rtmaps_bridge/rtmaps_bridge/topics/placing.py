"""Finds where the frame of each of a sensor's messages is, and waits for tf where it must."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any, Protocol

from fusion_core import DataContainer
from fusion_core.adapters import OBJECT_ROLES, SECOND_NS, Findings, Mount, Pose, Sensor, stamp_of
from rtmaps_bridge.topics.transforms import (
    BASE,
    Placement,
    Transforms,
    frame_name,
    is_named_as_world,
)

# A message waits this long for tf, by its sensor's own stamps. No scan is of use much later.
_WAIT_NS, _MOST_WAITING = SECOND_NS // 2, 100
# If none of its first messages could be placed in this time, tf is not merely late.
_GIVE_UP_NS, _MOST_LEFT_OUT = 3 * SECOND_NS, 300
_MOST_NAMED = 8


class SensorReader(Protocol):
    sensor: Sensor

    def forward(self, *, is_optical: bool) -> tuple[int, float] | None:
        """Where its keys turn the axes by hand: the frame's axis that they make x, and its sign."""

    def report(self, message: Any, by_tf: Placement | None) -> DataContainer | None:
        """Without `by_tf`, the sensor's mount places the message."""


class _UnplacedError(Exception):
    """Says why, and what to do."""


class Placer:
    """Stands before a reader. Its reports keep the order of the messages."""

    def __init__(
        self, reader: SensorReader, topic: str, transforms: Transforms, findings: Findings
    ) -> None:
        self._reader = reader
        self.sensor = reader.sensor
        self._topic = topic
        self._findings = findings
        self._is_objects = self.sensor.role in OBJECT_ROLES
        self._is_mounted = "mount" in self.sensor.model_fields_set
        self.expects_tf = False
        self.start(transforms)

    def start(self, transforms: Transforms) -> None:
        self._transforms = transforms
        self._waiting: deque[tuple[int, Any]] = deque()
        self._has_placed = self._has_waited = False
        self._first_ns: int | None = None
        self._left_out = 0

    def take(self, message: Any) -> Iterator[DataContainer]:
        needs_place = self._is_objects or (self.expects_tf and not self._is_mounted)
        if not self._waiting and (not needs_place or self._frame_of(message) in ("", BASE)):
            if (report := self._reader.report(message, None)) is not None:
                yield report
            return
        self._waiting.append((_stamp_of(message), message))
        yield from self.release()

    def release(self, *, is_over: bool = False) -> Iterator[DataContainer]:
        """The reports of the messages that need not wait any longer."""
        waiting = self._waiting
        while waiting:
            stamp_ns, message = waiting[0]
            may_wait = not is_over and abs(waiting[-1][0] - stamp_ns) <= _WAIT_NS
            may_wait &= len(waiting) <= _MOST_WAITING
            try:
                by_tf = self._placement(self._frame_of(message), stamp_ns, may_wait=may_wait)
            except _UnplacedError as error:
                if may_wait:
                    return
                waiting.popleft()
                self._leave_out(stamp_ns, str(error), is_over=is_over)
                continue
            waiting.popleft()
            self._has_placed = True
            if (report := self._reader.report(message, by_tf)) is not None:
                yield report

    def _placement(self, frame: str, stamp_ns: int, *, may_wait: bool) -> Placement | None:
        if frame in ("", BASE):
            return None
        sensor = self.sensor
        measured_ns = stamp_ns and stamp_ns - round(sensor.delay * SECOND_NS)
        found = self._transforms.placement(frame, measured_ns)
        is_world = found.is_world if found else is_named_as_world(frame)
        if not self._is_objects:
            return self._of_own_frame(None if is_world else found, may_wait=may_wait)
        pose = found.pose if found else None
        is_optical = "optical" in frame.lower()
        if not sensor.mount.model_fields_set & {"roll", "pitch"} and sensor.role != "radar":
            is_optical |= bool(pose and pose.is_optical)
        forward = None if is_world else self._reader.forward(is_optical=is_optical)
        lacks_rotation = is_optical and not forward and not sensor.mount.pose.is_optical
        if self._is_mounted and not (is_world or lacks_rotation):
            return None
        if pose and forward:
            yaw = pose.heading_of(forward[0]) + (math.pi if forward[1] < 0 else 0.0)
            return Placement(Pose(Mount(yaw=yaw).rotation, pose.position), is_world=False)
        if pose:
            return found
        way_out = self._way_out(frame, found, is_world=is_world, lacks_rotation=lacks_rotation)
        raise _UnplacedError(
            f"The objects of '{sensor.name}' on {self._topic} are in the frame '{frame}', which "
            f"cannot be placed: {way_out}"
        )

    def _way_out(
        self, frame: str, found: Placement | None, *, is_world: bool, lacks_rotation: bool
    ) -> str:
        if found:
            return (
                "tf has no pose of it at the time of their stamps. Does tf come twice a second or "
                "more, and on their clock?"
            )
        frames = self._transforms.frames()
        known = f" (tf has {', '.join(frames[:_MOST_NAMED])})" if frames else ""
        if is_world:
            return f"the truck moves in it, and no tf says how{known}. Supply /tf down to {BASE}."
        turned = ", roll: -90 deg, yaw: -90 deg" if lacks_rotation else ""
        mount = "" if "base" in frame.lower() else f"x: 4.8, z: 1.5{turned}"
        return (
            f"no tf links it with {BASE}{known}. Supply /tf_static or, if it is fixed to the "
            "truck, say in a profile where it sits from the rear axle, like "
            f"'sensors: {{{self.sensor.name}: {{mount: {{{mount}}}}}}}'."
        )

    def _of_own_frame(self, found: Placement | None, *, may_wait: bool) -> Placement | None:
        """What is no object list is taken to be at base_link, if nothing says otherwise."""
        if self._is_mounted or (
            self.sensor.role == "imu" and self._reader.forward(is_optical=False)
        ):
            return None
        if found and found.pose:
            return found
        if self.sensor.role == "laser" and self.expects_tf and may_wait and not self._has_waited:
            raise _UnplacedError
        self._has_waited = True
        return None

    def _leave_out(self, stamp_ns: int, problem: str, *, is_over: bool) -> None:
        name, self._left_out = self.sensor.name, self._left_out + 1
        self._first_ns = stamp_ns if self._first_ns is None else self._first_ns
        is_long = abs(stamp_ns - self._first_ns) > _GIVE_UP_NS or self._left_out > _MOST_LEFT_OUT
        why = problem if self._has_placed else ""
        self._findings.skip(f"messages of '{name}' whose frame cannot be placed", why)
        if not self._has_placed and (is_over or is_long):
            self._findings.doubt(problem, name)

    def _frame_of(self, message: Any) -> str:
        frame = getattr(message, "child_frame_id", None) if not self._is_objects else None
        if frame is None:
            frame = getattr(getattr(message, "header", None), "frame_id", "")
        # Some detectors name the frame in each detection alone.
        if not frame and (detections := getattr(message, "detections", None)):
            frame = getattr(getattr(detections[0], "header", None), "frame_id", "")
        return frame_name(frame)


def _stamp_of(message: Any) -> int:
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    return stamp_of(stamp) if stamp else 0
