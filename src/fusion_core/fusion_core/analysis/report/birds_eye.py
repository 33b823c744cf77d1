"""Lays out the scene at one moment as a picture for report.html, fitted to what matters.

In the picture y points down, as in SVG, so it is the scene's y with the other sign.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fusion_core.analysis.geometry import Array
from fusion_core.analysis.scene import colours
from fusion_core.analysis.scene.model import Group, Layer
from fusion_core.plugin.shapes import Box, Drawable, Line, Points, Polygon, Text

LEGEND = {
    "truck": colours.TRUCK,
    "path": colours.PATH,
    "lead": colours.LEAD,
    "threat": colours.THREAT,
    "track": colours.TRACK,
    "clutter": colours.CLUTTER,
    **colours.OF_ROLE,
    "free_space": colours.FREE_SPACE,
    "truth": colours.TRUTH,
}
_ROLES = {colour: role for role, colour in LEGEND.items()}
_OF_THE_TRUCK = (Group.TRUCK, Group.PATH, Group.WARNINGS)

# A track matters within this of the truck or its path: in the next lane, or at the kerb.
_NEAR_M = 6.0
# The picture reaches at least this far ahead of the bumper, and holds no drawing beyond that.
_MIN_AHEAD_M, _MAX_DRAWING_M = 15.0, 200.0
_MARGIN_SHARE = 0.05
# Width over height. A steeper picture fills the screen, and a flatter one has no room for text.
_MIN_ASPECT, _MAX_ASPECT = 2.2, 6.0
_LETTERS_ACROSS = 80
_MAX_TICKS = 10
# Of more tracks only the lead is labelled, since the labels would hide each other.
_MAX_LABELS = 15
# Keeps a page with a hundred pictures light. No sensor's dots are told apart beyond this.
_MAX_POINTS = 400


class Element(NamedTuple):
    """An SVG element. The page escapes its attributes and its text."""

    tag: str
    attributes: dict[str, str]
    text: str = ""


class BirdsEye(NamedTuple):
    """One picture from above, in metres."""

    left: float
    top: float
    width: float
    height: float
    elements: list[Element]

    @property
    def letter_size(self) -> float:
        return self.width / _LETTERS_ACROSS

    @property
    def ticks(self) -> range:
        """The distances ahead of the rear axle that are marked."""
        step = next(s for s in (5, 10, 25, 50, 100, 5000) if self.width / s <= _MAX_TICKS)
        margin = 2 * self.letter_size
        first = math.ceil((self.left + margin) / step) * step
        return range(first, math.floor(self.left + self.width - margin) + 1, step)

    def holds(self, points: Array) -> Array:
        """Says of each point of the scene whether it is in the picture."""
        x, y = points[:, 0] - self.left, -points[:, 1] - self.top
        is_in: Array = (x >= 0) & (x <= self.width) & (y >= 0) & (y <= self.height)
        return is_in


def birds_eye(layers: Sequence[Layer]) -> BirdsEye | None:
    """Lays out the layers, or gives None if they show nothing but the truck."""
    if all(layer.group in _OF_THE_TRUCK for layer in layers):
        return None
    picture = _fitted(layers)
    labels: list[Element] = []
    for layer in layers:
        shown = [each for each in layer.shapes if _is_shown(each, picture)]
        is_crowded = layer.group is Group.TRACKS and len(shown) > _MAX_LABELS
        for shape in sorted(shown, key=lambda each: each.colour in colours.NOTABLE):
            if isinstance(shape, Text):
                labels.append(_text(shape.x, shape.y, shape.text, shape.colour, "middle"))
                continue
            picture.elements.append(_element(shape, picture))
            is_named = not is_crowded or shape.colour in colours.NOTABLE
            if isinstance(shape, Box) and shape.label and is_named:
                beside = _points(shape)[:, 0].max() + picture.letter_size / 3
                labels.append(_text(beside, shape.y, shape.label, shape.colour, "start"))
    picture.elements.extend(labels)
    return picture


def _shapes(layers: Sequence[Layer], *groups: Group) -> Iterator[Drawable]:
    return (shape for layer in layers if layer.group in groups for shape in layer.shapes)


def _points(shape: Drawable) -> Array:
    if isinstance(shape, Box):
        return np.array(shape.corners())
    points: Array = np.array([(shape.x, shape.y)]) if isinstance(shape, Text) else shape.points
    return points


def _tracks_that_matter(layers: Sequence[Layer]) -> list[Drawable]:
    outlines = [_points(each) @ (1, 1j) for each in _shapes(layers, Group.TRUCK, Group.PATH)]
    shares = np.linspace(0.0, 1.0, 8)[:, None]
    edges = np.concatenate([(o + shares * (np.roll(o, 1) - o)).ravel() for o in outlines])
    return [
        box
        for box in _shapes(layers, Group.TRACKS)
        if isinstance(box, Box)
        and (box.colour in colours.NOTABLE or np.abs(edges - complex(box.x, box.y)).min() < _NEAR_M)
    ]


def _fitted(layers: Sequence[Layer]) -> BirdsEye:
    bumper = max(_points(each)[:, 0].max() for each in _shapes(layers, Group.TRUCK))
    wanted = [np.array([(bumper + _MIN_AHEAD_M, _NEAR_M), (0.0, -_NEAR_M)])]
    wanted += map(_points, [*_shapes(layers, *_OF_THE_TRUCK), *_tracks_that_matter(layers)])
    for points in map(_points, _shapes(layers, Group.DRAWINGS)):
        wanted.append(points[np.hypot(*points.T) <= _MAX_DRAWING_M])
    points = np.concatenate(wanted)
    low, high = points.min(axis=0), points.max(axis=0)
    # Room for the label of what is furthest ahead.
    high[0] += _MARGIN_SHARE * (high[0] - low[0])
    (x, y), (width, height) = (low + high) / 2, high - low + 2 * _MARGIN_SHARE * (high - low).max()
    width, height = max(width, height * _MIN_ASPECT), max(height, width / _MAX_ASPECT)
    box = (x - width / 2, -y - height / 2, width, height)
    left, top, width, height = (round(float(each), 1) for each in box)
    return BirdsEye(left, top, width, height, [])


def _is_shown(shape: Drawable, picture: BirdsEye) -> bool:
    """A line or an area may cross the picture, and have no point in it."""
    points = _points(shape)
    return bool(len(points) if isinstance(shape, Line | Polygon) else picture.holds(points).any())


def _element(shape: Box | Points | Line | Polygon, picture: BirdsEye) -> Element:
    role, colour = _ROLES.get(shape.colour, "drawn"), shape.colour
    if isinstance(shape, Box):
        sides = shape.x - shape.length / 2, -shape.y - shape.width / 2, shape.length, shape.width
        place = dict(zip(("x", "y", "width", "height"), (f"{s:.2f}" for s in sides), strict=True))
        if shape.yaw:
            place["transform"] = (
                f"rotate({-math.degrees(shape.yaw):.0f} {shape.x:.2f} {-shape.y:.2f})"
            )
        return Element("rect", {"class": role, "color": colour, **place})
    points = shape.points[picture.holds(shape.points)] if type(shape) is Points else shape.points
    thinned = points[:: math.ceil(len(points) / _MAX_POINTS)].tolist()
    pairs = [f"{x:.1f},{-y:.2f}" for x, y in thinned]
    if isinstance(shape, Points):
        dots = "".join(f"M{each}h0" for each in pairs)
        return Element("path", {"class": role, "color": colour, "d": dots})
    tag = "polygon" if isinstance(shape, Polygon) else "polyline"
    return Element(tag, {"class": role, "color": colour, "points": " ".join(pairs)})


def _text(x: float, y: float, text: str, colour: str, anchor: str) -> Element:
    place = {"x": f"{x:.1f}", "y": f"{-y:.1f}", "text-anchor": anchor}
    return Element("text", {"color": colour, **place}, text)
