"""Turns a layer of the scene into rviz markers in base_link."""

from collections.abc import Iterator
from typing import TypeGuard

from fusion_core.analysis.scene.colours import CLUTTER, rgb
from fusion_core.analysis.scene.model import Group, Layer
from fusion_core.analysis.views.messages import Fields, duration, point, pose
from fusion_core.plugin.shapes import Box, Drawable, Points, Polygon, Text

_CUBE, _LINE_STRIP, _CUBE_LIST, _SPHERE_LIST, _TEXT, _TRIANGLE_LIST = 1, 4, 6, 7, 9, 11
_CLEAR: Fields = {"action": 3}
# The scene is flat, so these only make it easier to see. A vehicle this long or wide is tall.
_TALL_FROM_M, _TALL_FROM_WIDTH_M = 8.0, 2.4
_BOX_HEIGHT_M, _TALL_HEIGHT_M, _CLUTTER_M = 1.5, 3.6, 0.7
_DOT_M, _LINE_M, _PATH_OPACITY = 0.45, 0.18, 0.85
_LETTERS_M, _WARNING_LETTERS_M, _SPACE_SHARE = 1.9, 2.5, 0.35
_LABEL_COLOUR = "#ffffff"
# rviz shades a face, and draws on a dark ground.
_TRUCK_COLOUR, _PATH_COLOUR = "#ffffff", "#66c8ff"
_NAMESPACES = {Group.TRUCK: "truck", Group.PATH: "path", Group.WARNINGS: "warning"}


def markers(layer: Layer, head: Fields) -> list[Fields]:
    """Gives the markers that replace those of the layer's last report."""
    common = {
        "header": head,
        "ns": _NAMESPACES.get(layer.group, layer.sensor),
        "pose": pose(0j),
        "lifetime": duration(layer.lifetime_ns),
        "frame_locked": True,
    }
    shapes, drawn = layer.shapes, []
    if layer.group is Group.TRACKS:
        # A raw radar gives hundreds, and rviz is slow with a marker for each.
        shapes = [each for each in shapes if not _is_clutter(each)]
        if places := [
            point(complex(e.x, e.y), _CLUTTER_M / 2) for e in layer.shapes if _is_clutter(e)
        ]:
            drawn.append(_marker(_CUBE_LIST, CLUTTER, (_CLUTTER_M,) * 3) | {"points": places})
    drawn += [each for shape in shapes for each in _drawn(shape, layer.group)]
    found = [common | each | {"id": number} for number, each in enumerate(drawn)]
    if layer.group is Group.TRACKS:
        return [_CLEAR, *(m | {"ns": "ids" if m["type"] == _TEXT else "boxes"} for m in found)]
    if layer.group is Group.DRAWINGS:
        # Other drawings share the topic.
        return [_CLEAR | {"ns": layer.sensor}, *found]
    return found or ([_CLEAR] if layer.group is Group.WARNINGS else [])


def _is_clutter(shape: Drawable) -> TypeGuard[Box]:
    return isinstance(shape, Box) and shape.colour == CLUTTER and shape.length <= 1.0


def _drawn(shape: Drawable, group: Group) -> Iterator[Fields]:
    if isinstance(shape, Text):
        size = _WARNING_LETTERS_M if group is Group.WARNINGS else _LETTERS_M
        yield _text(shape, size)
    elif isinstance(shape, Box):
        yield from _box(shape, group)
    elif isinstance(shape, Points):
        dots = [point(complex(*each), _DOT_M / 2) for each in shape.points.tolist()]
        yield _marker(_SPHERE_LIST, shape.colour, (_DOT_M,) * 3) | {"points": dots}
    elif group is Group.PATH:
        yield _strip(shape.points.tolist(), _PATH_COLOUR)
    else:
        points = [point(complex(*each)) for each in shape.points.tolist()]
        points += points[:1] if isinstance(shape, Polygon) else []
        yield _marker(_LINE_STRIP, shape.colour, (_LINE_M, 0.0, 0.0)) | {"points": points}


def _box(box: Box, group: Group) -> Iterator[Fields]:
    is_truck = group is Group.TRUCK
    is_tall = box.length >= _TALL_FROM_M or box.width >= _TALL_FROM_WIDTH_M
    height = _TALL_HEIGHT_M if is_tall and group is not Group.DRAWINGS else _BOX_HEIGHT_M
    cube = _marker(
        _CUBE, _TRUCK_COLOUR if is_truck else box.colour, (box.length, box.width, height)
    )
    yield cube | {"pose": pose(complex(box.x, box.y), box.yaw, height / 2)}
    # A track's id would be taken for a part of its speed.
    label = box.label.partition(" ")[2] if group is Group.TRACKS else box.label
    if label and box.colour != CLUTTER:
        yield _text(Text(box.x, box.y, label, _LABEL_COLOUR), _LETTERS_M, height)


def _strip(outline: list[list[float]], colour: str) -> Fields:
    """Fills an outline that runs up one side and down the other."""
    corners = [point(complex(*each)) for each in outline]
    points = [
        corners[each]
        for n in range(len(corners) // 2 - 1)
        for each in (n, -n - 1, n + 1, n + 1, -n - 1, -n - 2)
    ]
    return _marker(_TRIANGLE_LIST, colour, (1.0, 1.0, 1.0), _PATH_OPACITY) | {"points": points}


def _text(text: Text, size: float, over_m: float = _TALL_HEIGHT_M) -> Fields:
    above = pose(complex(text.x, text.y), z=over_m + size)
    marker = _marker(_TEXT, text.colour, (_SPACE_SHARE * size, 0.0, size))
    return marker | {"text": text.text, "pose": above}


def _marker(kind: int, colour: str, size: tuple[float, ...], opacity: float = 1.0) -> Fields:
    shares = [each / 255 for each in rgb(colour)]
    return {
        "type": kind,
        "scale": dict(zip("xyz", size, strict=True)),
        "color": dict(zip("rgba", (*shares, opacity), strict=True)),
    }
