"""Names a truck's tf frames, and keeps clear of the transforms that other nodes give."""

import cmath

from fusion_core.analysis.views.messages import Fields, header, point, quaternion
from fusion_core.data.topics import OWN_TF_MARK

BASE, ODOM, MAP = "base_link", "odom", "map"
_OWN_PREFIX = "fusion_"


class Frames:
    """In tf a frame has one parent, which one node gives (REP 105).

    Where another node gives that of base_link or odom, our frames above it get names of their own,
    and hang below it instead.
    """

    def __init__(self, namespace: str = "") -> None:
        self._prefix = f"{namespace.strip('/')}/".lstrip("/")
        self._given: set[str] = set()

    def note_given(self, child_frame_id: str) -> None:
        """Takes note that another node gives this frame's parent."""
        child = child_frame_id.lstrip("/")
        if child.startswith(self._prefix):
            self._given.add(child.removeprefix(self._prefix))

    def name(self, frame: str) -> str:
        if frame == BASE:
            is_taken = False
        else:
            below = {ODOM: {BASE}, MAP: {BASE, ODOM}}.get(frame, {frame})
            is_taken = not below.isdisjoint(self._given)
        return self._prefix + _OWN_PREFIX * is_taken + frame

    def header(self, stamp_ns: int, frame: str) -> Fields:
        return header(stamp_ns, self.name(frame))

    def transform(
        self, stamp_ns: int, parent: str, child: str, position: complex, yaw: float
    ) -> Fields:
        """Gives a TFMessage that places the child in the parent."""
        if parent != BASE and self.name(parent) != self._prefix + parent:
            parent, child, position, yaw = child, parent, -position * cmath.rect(1, -yaw), -yaw
        links = ((parent, child, position, yaw), (BASE, OWN_TF_MARK, 0j, 0.0))
        return {
            "transforms": [
                {
                    "header": self.header(stamp_ns, above),
                    "child_frame_id": self.name(below),
                    "transform": {"translation": point(shift), "rotation": quaternion(turn)},
                }
                for above, below, shift, turn in links
            ]
        }
