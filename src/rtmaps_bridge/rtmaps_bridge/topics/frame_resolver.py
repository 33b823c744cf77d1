"""Finds where the frame of each of a sensor's messages is, and waits for tf where it must."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any, Protocol

from fusion_core import DataContainer
from fusion_core.adapters import OBJECT_ROLES, SECOND_NS, Findings, Mount, Pose, Sensor, stamp_of
from rtmaps_bridge.topics.transforms import (
    BASE,
    IDENTITY,
    FrameLookup,
    TransformBuffer,
    frame_name,
    is_named_as_world,
)

# A message waits this long for tf, by its sensor's own stamps. No scan is of use much later.
_WAIT_NS, _MAX_WAITING = SECOND_NS // 2, 100
# If none of its first messages could be placed in this time, tf is not merely late.
_GIVE_UP_NS, _MAX_LEFT_OUT = 3 * SECOND_NS, 300
_MAX_NAMED = 8


class SensorReader(Protocol):
    """What a FrameResolver needs of a reader, whether of a standard type or a mapped one."""

    sensor: Sensor
    is_learning: bool
    """Whether a message may yet settle how all later ones are read."""

    def forward_axis(self, *, is_optical: bool) -> tuple[int, float] | None:
        """Returns the frame's axis that the keys map to x, and its sign, if they remap axes."""

    def report(self, message: Any, by_tf: FrameLookup | None) -> DataContainer | None:
        """Returns a message's report. Without `by_tf`, the sensor's mount gives its frame."""


class _UnresolvedFrameError(Exception):
    """Raised when a frame's pose is unknown. Its text says why, and what to do."""


class FrameResolver:
    """Holds a sensor's messages until their frame is known, and then passes them to its reader.

    Its reports keep the order of the messages.
    """

    def __init__(
        self, reader: SensorReader, topic: str, transforms: TransformBuffer, findings: Findings
    ) -> None:
        self._reader = reader
        self.sensor = reader.sensor
        self._topic = topic
        self._findings = findings
        self._is_objects = self.sensor.role in OBJECT_ROLES
        self._is_mounted = "mount" in self.sensor.model_fields_set
        self._is_unmounted_laser = self.sensor.role == "laser" and not self._is_mounted
        self.expects_tf = False
        self.start(transforms)

    def start(self, transforms: TransformBuffer) -> None:
        """Forgets all messages, and uses this tf tree from now on."""
        self._transforms = transforms
        self._waiting: deque[tuple[int, Any]] = deque()
        self._has_resolved = self._has_waited = False
        self._first_ns: int | None = None
        self._left_out = 0
        self.is_unplaced = False
        """Whether tf was needed for the last message, and could not place its frame."""

    @property
    def is_learning(self) -> bool:
        return self._reader.is_learning

    def take(self, message: Any) -> Iterator[DataContainer]:
        """Queues a message, and yields the reports of those that need not wait."""
        needs_lookup = self._is_objects or (self.expects_tf and not self._is_mounted)
        is_ready = not needs_lookup or self._frame_of(message) in ("", BASE)
        if is_ready and not self._waiting and not self._is_unmounted_laser:
            if (report := self._reader.report(message, None)) is not None:
                yield report
            return
        self._waiting.append((_stamp_of(message), message))
        yield from self.release()

    def release(self, *, is_over: bool = False) -> Iterator[DataContainer]:
        """Yields the reports of the queued messages that need not wait any longer."""
        waiting = self._waiting
        while waiting:
            stamp_ns, message = waiting[0]
            may_wait = not is_over and abs(waiting[-1][0] - stamp_ns) <= _WAIT_NS
            may_wait &= len(waiting) <= _MAX_WAITING
            was_unplaced, self.is_unplaced = self.is_unplaced, False
            try:
                by_tf = self._look_up(self._frame_of(message), stamp_ns, may_wait=may_wait)
            except _UnresolvedFrameError as error:
                if may_wait:
                    self.is_unplaced = was_unplaced
                    return
                waiting.popleft()
                self._leave_out(stamp_ns, str(error), is_over=is_over)
                continue
            waiting.popleft()
            self._has_resolved = True
            if self._is_unmounted_laser and by_tf is None:
                self._tell_of_unplaced_laser(stamp_ns)
            if (report := self._reader.report(message, by_tf)) is not None:
                yield report

    def _look_up(self, frame: str, stamp_ns: int, *, may_wait: bool) -> FrameLookup | None:
        if frame == BASE and self._is_unmounted_laser:
            return FrameLookup(IDENTITY, is_world=False)
        if frame in ("", BASE):
            return None
        sensor = self.sensor
        measured_ns = stamp_ns and stamp_ns - round(sensor.delay * SECOND_NS)
        found = self._transforms.look_up(frame, measured_ns)
        is_world = found.is_world if found else is_named_as_world(frame)
        if not self._is_objects:
            own = self._of_own_frame(None if is_world else found, may_wait=may_wait)
            self.is_unplaced = not (found or is_world or self._is_mounted)
            return own
        pose = found.pose if found else None
        is_optical = "optical" in frame.lower()
        if not sensor.mount.model_fields_set & {"roll", "pitch"} and sensor.role != "radar":
            is_optical |= bool(pose and pose.is_optical)
        forward_axis = None if is_world else self._reader.forward_axis(is_optical=is_optical)
        lacks_rotation = is_optical and not forward_axis and not sensor.mount.pose.is_optical
        if self._is_mounted and not (is_world or lacks_rotation):
            return None
        if pose and forward_axis:
            yaw = pose.heading_of(forward_axis[0]) + (math.pi if forward_axis[1] < 0 else 0.0)
            return FrameLookup(Pose(Mount(yaw=yaw).rotation, pose.position), is_world=False)
        if pose:
            return found
        advice = self._advice(frame, found, is_world=is_world, lacks_rotation=lacks_rotation)
        raise _UnresolvedFrameError(
            f"The objects of '{sensor.name}' on {self._topic} are in the frame '{frame}', which "
            f"cannot be placed: {advice}"
        )

    def _advice(
        self, frame: str, found: FrameLookup | None, *, is_world: bool, lacks_rotation: bool
    ) -> str:
        if found:
            return (
                "tf has no pose of it at the time of their stamps. Does tf come twice a second or "
                "more, and on their clock?"
            )
        frames = self._transforms.frames()
        known = f" (tf has {', '.join(frames[:_MAX_NAMED])})" if frames else ""
        if is_world:
            return f"the truck moves in it, and no tf says how{known}. Supply /tf down to {BASE}."
        rotated = ", roll: -90 deg, yaw: -90 deg" if lacks_rotation else ""
        mount = "" if "base" in frame.lower() else f"x: 4.8, z: 1.5{rotated}"
        return (
            f"no tf links it with {BASE}{known}. Supply /tf_static or, if it is fixed to the "
            "truck, say in a profile where it sits from the rear axle, like "
            f"'sensors: {{{self.sensor.name}: {{mount: {{{mount}}}}}}}'."
        )

    def _of_own_frame(self, found: FrameLookup | None, *, may_wait: bool) -> FrameLookup | None:
        """What is no object list is taken to be at base_link, if nothing says otherwise."""
        if self._is_mounted or (
            self.sensor.role == "imu" and self._reader.forward_axis(is_optical=False)
        ):
            return None
        if found and found.pose:
            return found
        if self.sensor.role == "laser" and self.expects_tf and may_wait and not self._has_waited:
            raise _UnresolvedFrameError
        self._has_waited = True
        return None

    def _tell_of_unplaced_laser(self, stamp_ns: int) -> None:
        """Not at once, since live tf may be found a little later than the scans."""
        self._first_ns = stamp_ns if self._first_ns is None else self._first_ns
        if abs(stamp_ns - self._first_ns) > _GIVE_UP_NS:
            name = self.sensor.name
            self._findings.note(
                f"Nothing says where '{name}' on {self._topic} sits, so it counts as being at the "
                "rear axle. Supply /tf_static, or say in a profile where it sits from there, like "
                f"'sensors: {{{name}: {{mount: {{x: 5.1}}}}}}'."
            )

    def _leave_out(self, stamp_ns: int, problem: str, *, is_over: bool) -> None:
        name, self._left_out = self.sensor.name, self._left_out + 1
        self.is_unplaced = True
        self._first_ns = stamp_ns if self._first_ns is None else self._first_ns
        is_long = abs(stamp_ns - self._first_ns) > _GIVE_UP_NS or self._left_out > _MAX_LEFT_OUT
        why = problem if self._has_resolved else ""
        self._findings.skip(f"messages of '{name}' whose frame cannot be placed", why)
        if not self._has_resolved and (is_over or is_long):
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
