"""Packs a plugin's shapes into the values of an ordinary result, and unpacks them.

`shape`, `colour` and `count` have an entry for each shape, and `text` is a JSON list with one.
`numbers` holds `count` numbers of each in turn: its points as x, y, x, y, or its own fields.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

import numpy as np

from fusion_core.data.container import DataContainer
from fusion_core.errors import choices
from fusion_core.plugin.shapes import COLOURS, Box, Drawable, Line, Points, Polygon, Text

DRAWING_PREFIX = "drawing."
# What is not renewed vanishes, so a dead sensor or plugin leaves no ghosts.
LIFETIME_S = 0.7
MAX_LIFETIME_S = 60.0
# More would hold up rviz, and swell a report.
MAX_SHAPES, MAX_POINTS, MAX_TEXT_LENGTH = 1000, 20_000, 200
# No sensor sees this far. A position in a map's frame mostly lies beyond it.
MAX_DISTANCE_M = 10_000.0

# A shape's place in here is its number in a bag.
_CLASSES = (Points, Line, Polygon, Box, Text)
_NAME = re.compile(rf"(shadow\..+\.)?{re.escape(DRAWING_PREFIX)}")
_HEX_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")
_Array = np.ndarray[Any, Any]


def is_drawing(sensor: str) -> bool:
    """Whether a result of this name is a drawing, also of a plugin in shadow."""
    return bool(_NAME.match(sensor))


def packed(given: Iterable[object], lifetime_s: float) -> dict[str, Any]:
    """Checks shapes, or lists of them, and packs them. Raises TypeError or ValueError."""
    if not isinstance(lifetime_s, Real) or not 0 < lifetime_s <= MAX_LIFETIME_S:
        raise ValueError(
            f"lifetime_s must be over 0 and at most {MAX_LIFETIME_S:g}, not {lifetime_s!r}"
        )
    shapes = list(_flattened(given))
    if len(shapes) > MAX_SHAPES:
        raise ValueError(f"a drawing may have {MAX_SHAPES:,} shapes, not {len(shapes):,}")
    numbers = [_numbers(each) for each in shapes]
    if sum(map(len, numbers)) > 2 * MAX_POINTS:
        raise ValueError(f"a drawing may have {MAX_POINTS:,} points; this has more")
    return {
        "shape": [next(n for n, c in enumerate(_CLASSES) if isinstance(s, c)) for s in shapes],
        "colour": [_colour(each.colour) for each in shapes],
        "count": [len(each) for each in numbers],
        "numbers": np.concatenate(numbers) if numbers else (),
        "text": json.dumps([_text(each) for each in shapes]),
        "lifetime": float(lifetime_s),
    }


def unpacked(drawing: DataContainer) -> list[Drawable]:
    """Gives a drawing's shapes, with their colours as '#rrggbb'.

    For a result that only has a drawing's name, it raises one of the usual errors of bad data.
    """
    numbers, start = drawing["numbers"], 0
    if not (np.abs(numbers) <= MAX_DISTANCE_M).all():
        raise ValueError("it has a point that is nowhere")
    shapes: list[Drawable] = []
    columns = [map(int, drawing[key][:MAX_SHAPES]) for key in ("shape", "colour", "count")]
    for number, rgb, count, text in zip(*columns, json.loads(drawing["text"]), strict=True):
        own, colour, start = numbers[start : start + count], f"#{rgb % 2**24:06x}", start + count
        cls: Any = _CLASSES[number]
        if cls in (Box, Text):
            words = str(text)[:MAX_TEXT_LENGTH].encode(errors="replace").decode()
            shapes.append(cls(*own.reshape(5 if cls is Box else 2).tolist(), words, colour))
        else:
            shapes.append(cls(own.reshape(-1, 2), colour))
    return shapes


def _flattened(given: Iterable[object]) -> Iterator[Drawable]:
    for each in given:
        is_list = isinstance(each, Iterable) and not isinstance(each, str | np.ndarray)
        for shape in each if is_list else [each]:  # type: ignore[attr-defined]
            if not isinstance(shape, _CLASSES):
                raise TypeError(
                    f"draw() takes Points, Line, Polygon, Box and Text, not {type(shape).__name__}"
                )
            yield shape


def _numbers(shape: Drawable) -> _Array:
    name = type(shape).__name__
    if isinstance(shape, Box):
        numbers = _fields(shape, "x", "y", "length", "width", "yaw")
        if shape.length < 0 or shape.width < 0:
            raise ValueError("the length and width of a Box cannot be negative")
    elif isinstance(shape, Text):
        numbers = _fields(shape, "x", "y")
    else:
        numbers = _pairs(shape)
    if not (is_near := np.abs(numbers) <= MAX_DISTANCE_M).all():
        raise ValueError(
            f"a {name} has the number {numbers[~is_near][0]:g}; each must be finite, and at most "
            f"{MAX_DISTANCE_M:,.0f} m from the truck, in base_link"
        )
    return numbers


def _fields(shape: Box | Text, *names: str) -> _Array:
    values = [getattr(shape, name) for name in names]
    for name, value in zip(names, values, strict=True):
        if not isinstance(value, Real):
            raise TypeError(f"'{name}' of a {type(shape).__name__} must be a number, not {value!r}")
    return np.array(values, float)


def _pairs(shape: Points | Line | Polygon) -> _Array:
    if isinstance(shape.points, Iterator):
        # The shape may be drawn again.
        shape.points = list(shape.points)
    try:
        points = np.asarray(shape.points)
    except ValueError:
        points = np.array(math.nan)
    if points.size and (points.shape[1:] != (2,) or points.dtype.kind not in "fiu"):
        raise TypeError(
            f"the points of a {type(shape).__name__} must be pairs of numbers, such as "
            "[(0, 0), (10, 1)] or zip(x, y)"
        )
    return points.astype(float).ravel()


def _colour(colour: object) -> int:
    code = COLOURS.get(str(colour), str(colour))
    if not _HEX_COLOUR.fullmatch(code):
        raise ValueError(f"no colour {colour!r}. {choices(code, COLOURS)} Or give '#rrggbb'")
    return int(code[1:], 16)


def _text(shape: Drawable) -> str:
    text = shape.text if isinstance(shape, Text) else shape.label if isinstance(shape, Box) else ""
    return str(text)[:MAX_TEXT_LENGTH]
