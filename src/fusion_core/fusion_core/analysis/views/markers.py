"""Turns a layer of the scene into rviz markers in base_link."""

from collections.abc import Iterator

from fusion_core.analysis.scene.colours import rgb
from fusion_core.analysis.scene.model import Group, Layer
from fusion_core.analysis.views.messages import Fields, duration, header, point, pose
from fusion_core.plugin.shapes import Box, Drawable, Points, Polygon, Text

_CUBE, _LINE_STRIP, _SPHERE_LIST, _TEXT = 1, 4, 7, 9
_CLEAR: Fields = {"action": 3}
# The scene is flat, so these only make it easier to see.
_BOX_HEIGHT_M, _TRUCK_HEIGHT_M, _BOX_OPACITY = 1.5, 3.0, 0.85
_DOT_M, _LINE_M = 0.6, 0.15
_LETTERS_M, _WARNING_LETTERS_M = 1.2, 2.5
_LABEL_COLOUR = "#ffffff"
_NAMESPACES = {Group.TRUCK: "truck", Group.PATH: "path", Group.WARNINGS: "warning"}


def markers(layer: Layer, stamp_ns: int) -> list[Fields]:
    """Gives the markers that replace those of the layer's last report."""
    common = {
        "header": header(stamp_ns, "base_link"),
        "ns": _NAMESPACES.get(layer.group, layer.sensor),
        "pose": pose(0j),
        "lifetime": duration(layer.lifetime_ns),
        "frame_locked": True,
    }
    drawn = [each for shape in layer.shapes for each in _drawn(shape, layer.group)]
    found = [common | each | {"id": number} for number, each in enumerate(drawn)]
    if layer.group is Group.TRACKS:
        return [_CLEAR, *(m | {"ns": "ids" if m["type"] == _TEXT else "boxes"} for m in found)]
    if layer.group is Group.DRAWINGS:
        # Other drawings share the topic.
        return [_CLEAR | {"ns": layer.sensor}, *found]
    return found or ([_CLEAR] if layer.group is Group.WARNINGS else [])


def _drawn(shape: Drawable, group: Group) -> Iterator[Fields]:
    if isinstance(shape, Text):
        size = _WARNING_LETTERS_M if group is Group.WARNINGS else _LETTERS_M
        yield _text(shape, size)
    elif isinstance(shape, Box):
        height = _TRUCK_HEIGHT_M if group is Group.TRUCK else _BOX_HEIGHT_M
        cube = _marker(_CUBE, shape.colour, (shape.length, shape.width, height), _BOX_OPACITY)
        yield cube | {"pose": pose(complex(shape.x, shape.y), shape.yaw, height / 2)}
        if shape.label:
            yield _text(Text(shape.x, shape.y, shape.label, _LABEL_COLOUR), _LETTERS_M)
    elif isinstance(shape, Points):
        dots = [point(complex(*each), _BOX_HEIGHT_M + _DOT_M / 2) for each in shape.points.tolist()]
        yield _marker(_SPHERE_LIST, shape.colour, (_DOT_M,) * 3) | {"points": dots}
    else:
        points = [point(complex(*each)) for each in shape.points.tolist()]
        points += points[:1] if isinstance(shape, Polygon) else []
        yield _marker(_LINE_STRIP, shape.colour, (_LINE_M, 0.0, 0.0)) | {"points": points}


def _text(text: Text, size: float) -> Fields:
    above = pose(complex(text.x, text.y), z=_BOX_HEIGHT_M + 1.5 * size)
    return _marker(_TEXT, text.colour, (0.0, 0.0, size)) | {"text": text.text, "pose": above}


def _marker(kind: int, colour: str, size: tuple[float, ...], opacity: float = 1.0) -> Fields:
    shares = [each / 255 for each in rgb(colour)]
    return {
        "type": kind,
        "scale": dict(zip("xyz", size, strict=True)),
        "color": dict(zip("rgba", (*shares, opacity), strict=True)),
    }
