"""Finds where the frame of each of a sensor's messages is, and waits for tf where it must."""

from collections import deque
from collections.abc import Iterator
from typing import Any, Protocol

from fusion_core import DataContainer
from fusion_core.clock import SECOND_NS, stamp_of
from fusion_core.data.roles import OBJECT_ROLES
from fusion_core.inputs.findings import Findings
from fusion_core.profile.model import Sensor
from fusion_core.profile.mount import Mount
from rtmaps_bridge.topics.transforms import BASE, Placement, Transforms, frame_name

_WORLD_NAMES = ("map", "odom", "world", "earth", "utm", "enu")
# A message waits this long for tf, by its sensor's own stamps. No scan is of use much later.
_WAIT_NS, _MOST_WAITING = SECOND_NS // 2, 100
# If none of its first messages could be placed in this time, tf is not merely late.
_GIVE_UP_NS, _MOST_LEFT_OUT = 3 * SECOND_NS, 300


class SensorReader(Protocol):
    sensor: Sensor
    has_frame_axes: bool
    """Whether it reads all of the frame's axes as they are, so that any turn can be applied."""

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
        found = self._transforms.placement(frame, stamp_ns)
        is_world = found.is_world if found else frame.rpartition("/")[2].lower() in _WORLD_NAMES
        if not self._is_objects:
            return self._of_own_frame(None if is_world else found, may_wait=may_wait)
        is_optical = "optical" in frame.lower()
        if not self._reader.has_frame_axes and (
            is_optical or (found and found.pose and found.pose.is_optical)
        ):
            return self._turned_by_hand(found)
        is_enough = self._is_mounted and (not is_optical or self.sensor.mount.pose.is_optical)
        if is_enough and not is_world:
            return None
        if found and found.pose:
            return found
        name = self.sensor.name
        if found:
            way_out = "tf has no pose of it at the time of their stamps. Do both use one clock?"
        elif is_world:
            way_out = f"the truck moves in it, and no tf says how. Supply /tf from it to {BASE}."
        else:
            turned = ", roll: -90 deg, yaw: -90 deg" if is_optical else ""
            way_out = (
                f"no tf links it with {BASE}. Supply /tf_static, or say in a profile where it "
                f"sits: 'sensors: {{{name}: {{mount: {{x: 4.8, z: 1.5{turned}}}}}}}'."
            )
        raise _UnplacedError(
            f"The objects of '{name}' on {self._topic} are in the frame '{frame}', which cannot "
            f"be placed: {way_out}"
        )

    def _turned_by_hand(self, found: Placement | None) -> Placement | None:
        """Its keys have made an image's axes into x forward and y left."""
        if self._is_mounted:
            return None
        if not (found and found.pose):
            raise _UnplacedError(
                f"The objects of '{self.sensor.name}' on {self._topic} are in an optical frame "
                "that no tf places. Give the sensor a 'mount'."
            )
        x, y, z = found.pose.position.tolist()
        return found._replace(pose=Mount(x=x, y=y, z=z, yaw=found.pose.heading_of(2)).pose)

    def _of_own_frame(self, found: Placement | None, *, may_wait: bool) -> Placement | None:
        """What is no object list is taken to be at base_link, if nothing says otherwise."""
        if self._is_mounted or (self.sensor.role == "imu" and not self._reader.has_frame_axes):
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
        self._findings.skip(f"messages of '{name}' whose frame cannot be placed")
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
