"""Sends the scene's layers to Rerun, each under scene/GROUP/SENSOR."""

from array import array
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from fusion_core.analysis.scene import colours, truck
from fusion_core.analysis.scene.model import Group, Layer, Scene
from fusion_core.analysis.viewer.sdk import Stream, entity, rr, send
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.plugin.shapes import Box, Drawable, Points, Polygon, Text
from fusion_core.profile.profile import Profile

# The least time between two rows. Every scan, drawing and warning is shown.
_PERIODS_NS = {
    Group.PATH: SECOND_NS // 11,
    Group.LANES: SECOND_NS // 25,
    Group.TRACKS: SECOND_NS // 25,
}
# In points on the screen, so that nothing vanishes when the user zooms out.
_LINE_RADII = {Group.TRACKS: 1.0, Group.TRUCK: 1.5, Group.DRAWINGS: 1.0}
_THIN_LINE_RADIUS, _DOT_RADIUS, _LASER_RADIUS, _TEXT_RADIUS = 0.5, 2.0, 1.0, 0.01


class _Rows:
    """The rows of one entity that wait to be sent: either lines, or points."""

    def __init__(self) -> None:
        self.times_ns: list[int] = []
        self.counts: list[int] = []
        """For each row: its lines or points."""
        self.xy = array("f")
        self.ends = [0]
        """For each line: where it ends among the points."""
        self.colours: list[int] = []
        self.labels: list[str] = []

    def add(self, shape: Drawable) -> None:
        count, label = 1, ""
        if isinstance(shape, Box):
            corners, label = shape.corners(), shape.label
            self.xy.extend(chain(*corners, corners[0]))
        elif isinstance(shape, Text):
            label = shape.text
            self.xy.extend((shape.x, shape.y))
        else:
            points = shape.points.astype(np.float32)
            closing = points[:1].tobytes() if isinstance(shape, Polygon) else b""
            self.xy.frombytes(points.tobytes() + closing)
            count = len(points) if isinstance(shape, Points) else 1
        self.ends.append(len(self.xy) // 2)
        self.colours += [int(shape.colour[1:], 16) << 8 | 0xFF] * count
        self.labels.append(label)
        self.counts[-1] += count

    def columns(self, part: str) -> list[Any]:
        components, is_lines = rr.components, part == "lines"
        archetype = rr.LineStrips2D if is_lines else rr.Points2D
        points = components.Position2DBatch(np.frombuffer(self.xy, np.float32).reshape(-1, 2))
        if is_lines:
            strip_type = components.LineStrip2DBatch([]).as_arrow_array().type
            strips = pa.ListArray.from_arrays(self.ends, points.as_arrow_array(), type=strip_type)
            batches = [(archetype.descriptor_strips(), components.LineStrip2DBatch(strips))]
        else:
            batches = [(archetype.descriptor_positions(), points)]
        rgba = components.ColorBatch(pa.array(self.colours, pa.uint32()))
        batches.append((archetype.descriptor_colors(), rgba))
        if part != "dots":
            labels = components.TextBatch(pa.array(self.labels, pa.string()))
            batches.append((archetype.descriptor_labels(), labels))
        return [rr.ComponentColumn(*each, lengths=self.counts) for each in batches]


class _LayerRows:
    """One layer over time, as an entity for each of its parts: lines, dots and text."""

    def __init__(self, stream: Stream, group: Group, sensor: str) -> None:
        self.last_ns = -(2**62)
        self._stream = stream
        self._group = group
        self._path = ("scene", group.value, *([] if group in _ONE_OF_A_KIND else [sensor]))
        self._rows: dict[str, _Rows] = {}
        self._shown: set[str] = set()
        self._expires_ns = 0

    def add(self, time_ns: int, layer: Layer) -> None:
        self._expire(time_ns)
        self.last_ns, self._expires_ns = time_ns, time_ns + layer.lifetime_ns
        shapes = layer.shapes
        if self._group is Group.TRACKS:
            shapes = [*shapes, *_lead_label(shapes)]
        self._replace(time_ns, shapes)

    def flush(self, now_ns: int) -> None:
        self._expire(now_ns)
        for part, rows in self._rows.items():
            if rows.times_ns:
                send(self._stream, entity(*self._path, part), rows.times_ns, rows.columns(part))
                self._rows[part] = _Rows()

    def _expire(self, now_ns: int) -> None:
        if self._shown and now_ns >= self._expires_ns:
            self._replace(self._expires_ns, [])

    def _replace(self, time_ns: int, shapes: list[Drawable]) -> None:
        parts = [_PARTS.get(type(each), "lines") for each in shapes]
        for part in self._shown.union(parts):
            if part not in self._rows:
                self._rows[part] = _Rows()
                style = _style(self._group, part)
                self._stream.log(entity(*self._path, part), style, static=True)
            self._rows[part].times_ns.append(time_ns)
            self._rows[part].counts.append(0)
        for part, shape in zip(parts, shapes, strict=True):
            self._rows[part].add(shape)
        self._shown = set(parts)


_PARTS: dict[type, str] = {Points: "dots", Text: "text"}
_ONE_OF_A_KIND = (Group.PATH, Group.TRUTH, Group.TRACKS, Group.FREE_SPACE, Group.WARNINGS)


class SceneEntities:
    """Follows a run's reports, and sends each layer with an empty row for when it vanishes."""

    def __init__(self, stream: Stream, profile: Profile) -> None:
        self._stream = stream
        self._scene = Scene(profile)
        self._layers: dict[tuple[Group, str], _LayerRows] = {}
        corners = [each.corners() for each in truck.body(profile.vehicle) if isinstance(each, Box)]
        outlines = [[*each, each[0]] for each in corners]
        lines = rr.LineStrips2D(outlines, colors=[colours.rgb(colours.LANE)])
        stream.log("scene/truck", lines, _style(Group.TRUCK, "lines"), static=True)

    def add(self, time_ns: int, report: DataContainer) -> None:
        for group in self._scene.add(report):
            rows = self._layers.get((group, report.sensor))
            if rows is None:
                if group is Group.TRUCK or len(self._layers) >= MAX_SENSORS:
                    continue
                rows = _LayerRows(self._stream, group, report.sensor)
                self._layers[group, report.sensor] = rows
            if time_ns - rows.last_ns >= _PERIODS_NS.get(group, 0):
                rows.add(time_ns, self._scene.layer(group, report))

    def flush(self, now_ns: int) -> None:
        for rows in self._layers.values():
            rows.flush(now_ns)


def _lead_label(shapes: list[Drawable]) -> list[Drawable]:
    """Rerun's labels would hide the tracks, so the others show theirs under the pointer."""
    leads = (each for each in shapes if isinstance(each, Box) and each.colour in colours.NOTABLE)
    return [Text(each.x, each.y - each.width, f"#{each.label}", each.colour) for each in leads]


def _style(group: Group, part: str) -> Any:
    order = float(list(Group).index(group))
    if part == "lines":
        radius = rr.Radius.ui_points(_LINE_RADII.get(group, _THIN_LINE_RADIUS))
        is_labelled = group is Group.DRAWINGS
        return rr.LineStrips2D.from_fields(radii=radius, show_labels=is_labelled, draw_order=order)
    size = _LASER_RADIUS if group is Group.LASER else _DOT_RADIUS
    radius = rr.Radius.ui_points(_TEXT_RADIUS if part == "text" else size)
    return rr.Points2D.from_fields(radii=radius, show_labels=part == "text", draw_order=order)
