"""The shapes of the scene from above, in metres in base_link: x ahead and y to the left.

A colour is the name of one of COLOURS, or '#rrggbb'.
"""

import math
from dataclasses import dataclass
from typing import Any

# Each shows on a light and on a dark ground.
COLOURS = {
    "purple": "#a070e0",
    "red": "#e5393c",
    "orange": "#f08c00",
    "yellow": "#d4b800",
    "green": "#2fa84f",
    "cyan": "#12aab8",
    "blue": "#3d7ff0",
    "pink": "#ec5fa8",
    "grey": "#909090",
}
_DEFAULT_COLOUR = "purple"


@dataclass(slots=True, eq=False)
class _PointList:
    points: Any
    """Pairs of x and y: a list, `zip(x, y)`, or an array with two columns."""
    colour: str = _DEFAULT_COLOUR


class Points(_PointList):
    """A dot at each point."""

    __slots__ = ()


class Line(_PointList):
    """A line through the points."""

    __slots__ = ()


class Polygon(_PointList):
    """An area with the points as its corners."""

    __slots__ = ()


@dataclass(slots=True, eq=False)
class Box:
    """A rectangle around x and y, whose length points along `yaw`, in radians."""

    x: float
    y: float
    length: float
    width: float
    yaw: float = 0.0
    label: str = ""
    colour: str = _DEFAULT_COLOUR

    def corners(self) -> list[tuple[float, float]]:
        cos, sin = math.cos(self.yaw) / 2, math.sin(self.yaw) / 2
        ahead_x, ahead_y = self.length * cos, self.length * sin
        left_x, left_y = -self.width * sin, self.width * cos
        x, y = self.x, self.y
        return [
            (x + ahead_x + left_x, y + ahead_y + left_y),
            (x - ahead_x + left_x, y - ahead_y + left_y),
            (x - ahead_x - left_x, y - ahead_y - left_y),
            (x + ahead_x - left_x, y + ahead_y - left_y),
        ]


@dataclass(slots=True, eq=False)
class Text:
    """Words at x and y."""

    x: float
    y: float
    text: str
    colour: str = _DEFAULT_COLOUR


Drawable = Points | Line | Polygon | Box | Text
