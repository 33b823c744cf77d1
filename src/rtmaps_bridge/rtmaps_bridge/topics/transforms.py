"""The tree of frames that /tf and /tf_static describe, at any time of the last seconds."""

import math
import re
from bisect import bisect_left, insort
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from fusion_core.adapters import OWN_TF_MARK, SECOND_NS, Pose, stamp_of
from rtmaps_bridge.topics.quaternions import rotation_of

BASE = "base_link"
IDENTITY = Pose(np.eye(3), np.zeros(3))
_WORLD_WORDS = {"map", "odom", "world", "earth", "utm", "enu"}
_KEPT_NS = 10 * SECOND_NS
_MAX_SAMPLES, _MAX_FRAMES = 10_000, 4096
# Across a longer gap, a straight line is no account of how a frame has moved.
_MAX_GAP_NS = SECOND_NS

# x, y, z and a quaternion.
_Numbers = tuple[float, ...]


class FrameLookup(NamedTuple):
    """The result of looking up a frame in tf."""

    pose: Pose | None
    """In base_link. None if the frames are linked, but not at that time."""
    is_world: bool
    """Whether the truck moves in the frame."""


class _Link:
    """The recent history of one frame's pose in its parent."""

    def __init__(self, parent: str, *, is_static: bool) -> None:
        self.parent = parent
        self.is_static = is_static
        self.has_moved = False
        self.samples: list[tuple[int, _Numbers]] = []

    def add(self, stamp_ns: int, numbers: _Numbers) -> None:
        samples = self.samples
        if self.is_static or (samples and stamp_ns < samples[-1][0] - _KEPT_NS):
            samples.clear()
        self.has_moved |= bool(samples) and numbers != samples[-1][1]
        insort(samples, (stamp_ns, numbers), key=itemgetter(0))
        if samples[0][0] < stamp_ns - 2 * _KEPT_NS or len(samples) > 2 * _MAX_SAMPLES:
            first = bisect_left(samples, stamp_ns - _KEPT_NS, key=itemgetter(0))
            del samples[: max(first, len(samples) - _MAX_SAMPLES)]

    def at(self, stamp_ns: int, *, is_driven: bool, is_slow: bool) -> Pose | None:
        """Interpolates the pose at a stamp, or returns None if it is not known then.

        A slow link, such as from map to odom, only corrects, so its last value holds.
        """
        samples = self.samples
        # A mounting may be repeated on /tf now and then. Zero is ROS's word for the latest.
        if self.is_static or not stamp_ns or not (is_driven or self.has_moved):
            return _pose(samples[-1][1])
        index = bisect_left(samples, stamp_ns, key=itemgetter(0))
        if index < len(samples) and samples[index][0] == stamp_ns:
            return _pose(samples[index][1])
        if not 0 < index < len(samples):
            return _pose(samples[min(index, len(samples) - 1)][1]) if is_slow else None
        (first_ns, first), (last_ns, last) = samples[index - 1 : index + 1]
        if last_ns - first_ns > _MAX_GAP_NS and first != last and not is_slow:
            return None
        # A quaternion and its negative are one rotation, and the way between them is none.
        if sum(a * b for a, b in zip(first[3:], last[3:], strict=True)) < 0:
            last = (*last[:3], *(-each for each in last[3:]))
        share = (stamp_ns - first_ns) / (last_ns - first_ns)
        return _pose(tuple(a + (b - a) * share for a, b in zip(first, last, strict=True)))


class TransformBuffer:
    """Buffers tf messages, and looks up any frame's pose in base_link at a recent time."""

    def __init__(self) -> None:
        self.prefix = ""
        """Of this truck's frames, where several share a tree."""
        self._links: dict[str, _Link] = {}
        self._static: dict[str, FrameLookup | None] = {}

    def add(self, message: Any, *, is_static: bool) -> None:
        """Adds a TFMessage, unless it is one of the framework's own. Raises ValueError."""
        if any(each.child_frame_id.endswith(OWN_TF_MARK) for each in message.transforms):
            return
        for each in message.transforms:
            parent, child = frame_name(each.header.frame_id), frame_name(each.child_frame_id)
            t, q = each.transform.translation, each.transform.rotation
            numbers = (t.x, t.y, t.z, q.x, q.y, q.z, q.w)
            if not (math.isfinite(sum(numbers)) and any(numbers[3:]) and parent != child):
                raise ValueError(f"the transform from '{parent}' to '{child}' is none")
            link = self._links.get(child)
            if is_static or not link or link.parent != parent or link.is_static:
                if not link and len(self._links) >= _MAX_FRAMES:
                    raise ValueError(f"tf has more than {_MAX_FRAMES} frames")
                link = self._links[child] = _Link(parent, is_static=is_static)
                self._static.clear()
            link.add(stamp_of(each.header.stamp), numbers)

    def look_up(self, frame: str, stamp_ns: int) -> FrameLookup | None:
        """Looks up a frame. Returns None if no chain of transforms links it with base_link."""
        if frame in self._static:
            return self._static[frame]
        own, base = self._ancestors(frame), self._ancestors(self._base())
        common = next((each for each in own if each in base), None)
        if common is None:
            return None
        down, up = ([self._links[f] for f in way[: way.index(common)]] for way in (own, base))
        # ROS 1 repeats mountings on /tf too, so the truck drives along the first link that moves.
        driven = next((link for link in up if link.has_moved), None) or next(
            (link for link in up if not link.is_static and is_named_as_world(link.parent)), None
        )
        slow = up[up.index(driven) + 1 :] if driven and driven.has_moved else []
        frame_pose, base_pose = (_chained(links, stamp_ns, driven, slow) for links in (down, up))
        pose = frame_pose.within(base_pose.inverse()) if frame_pose and base_pose else None
        found = FrameLookup(pose, driven is not None)
        if all(link.is_static for link in down + up):
            self._static[frame] = found
        return found

    def has_rare_link(self) -> bool:
        """Returns whether a link on /tf has lately come so seldom that older messages matter."""
        histories = [link.samples for link in self._links.values() if not link.is_static]
        newest_ns = max((samples[-1][0] for samples in histories), default=0)
        return any(len(each) < 2 or each[-2][0] < newest_ns - _KEPT_NS for each in histories)

    def frames(self) -> list[str]:
        return sorted({*self._links, *(link.parent for link in self._links.values())})

    def _base(self) -> str:
        """Where a truck's frames have a prefix, and there is only one truck, its own."""
        if self.prefix and (own := f"{self.prefix}/{BASE}") in self.frames():
            return own
        if BASE in self._links:
            return BASE
        bases = [each for each in self.frames() if each.rpartition("/")[2] == BASE]
        return bases[0] if len(bases) == 1 else BASE

    def _ancestors(self, frame: str) -> list[str]:
        way = [frame]
        while (link := self._links.get(way[-1])) and link.parent not in way:
            way.append(link.parent)
        return way


def is_named_as_world(frame: str) -> bool:
    """Returns whether a frame's name, such as map or odom, marks it as world-fixed."""
    return not _WORLD_WORDS.isdisjoint(re.findall("[a-z]+", frame.rpartition("/")[2].lower()))


def frame_name(frame_id: str) -> str:
    """Returns a frame's id without the leading slash that ROS 1 allowed."""
    return frame_id.lstrip("/")


def _chained(
    links: list[_Link], stamp_ns: int, driven: _Link | None, slow: list[_Link]
) -> Pose | None:
    pose = IDENTITY
    for link in links:
        if (outer := link.at(stamp_ns, is_driven=link is driven, is_slow=link in slow)) is None:
            return None
        pose = pose.within(outer)
    return pose


def _pose(numbers: _Numbers) -> Pose:
    return Pose(np.array(rotation_of(*numbers[3:])), np.array(numbers[:3]))
