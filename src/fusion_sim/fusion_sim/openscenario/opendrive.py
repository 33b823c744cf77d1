"""Looks up lanes, markings and obstacles in an OpenDRIVE file, which esmini does not tell."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from fusion_sim.openscenario.xml_files import read_xml

# One drives over or under an object of these types, and over any that is lower than this.
_NO_OBSTACLES = ("crosswalk", "gantry", "parkingSpace", "patch", "roadMark", "roadSurface", "wind")
_LOW_M = 0.2
# The places of a route are no further apart than twice this.
_NEAR_M = 2.0


class Border(NamedTuple):
    """The line between two lanes, or at the road's edge."""

    offset: float
    """To the left of the middle of a lane, facing along the road."""
    is_marked: bool


class RoadNetwork:
    """The roads of an OpenDRIVE file. Raises UserError."""

    def __init__(self, path: str | None) -> None:
        roads = read_xml(Path(path), "OpenDRIVE").findall("road") if path else []
        self._roads = {each.get("id"): each for each in roads}
        self._objects = {
            name: list(filter(_is_plain_obstacle, each.iterfind("objects/object")))
            for name, each in self._roads.items()
        }

    def borders(self, road: str, s: float, lane: int) -> list[Border]:
        """Returns those across the road at `s`, from right to left. Empty off any road."""
        given = self._roads.get(road)
        section = _in_force([] if given is None else given.iterfind("lanes/laneSection"), "s", s)
        if section is None:
            return []
        s -= _number(section, "s")
        lanes = {round(_number(each, "id")): each for each in section.iterfind("*/lane")}
        outer = {0: 0.0}
        for number in sorted(lanes.keys() - {0}, key=abs):
            side = 1 if number > 0 else -1
            outer[number] = outer.get(number - side, 0.0) + side * _width(lanes[number], s)
        if lane not in outer or not lane:
            return []
        middle = (outer[lane] + outer.get(lane - (1 if lane > 0 else -1), 0.0)) / 2
        return [Border(outer[n] - middle, _is_marked(lanes.get(n), s)) for n in sorted(outer)]

    def obstacle_at(self, road: str, s: float, t: float, width: float, height: float) -> str:
        """Names an object that stands in the way of a vehicle of this size there, if one does."""
        for each in self._objects.get(road, ()):
            yaw, length, across = (_number(each, key) for key in ("hdg", "length", "width"))
            across = abs(length * math.sin(yaw)) + abs(across * math.cos(yaw))
            reach = width / 2 + max(across / 2, _number(each, "radius"))
            is_near = abs(_number(each, "s") - s) <= _NEAR_M and abs(_number(each, "t") - t) < reach
            if is_near and _number(each, "zOffset") < height:
                return each.get("name") or each.get("id") or "an object"
        return ""


def _is_plain_obstacle(element: Element) -> bool:
    """One that is repeated or has an outline need not be where its `s` and `t` are."""
    is_plain = element.find("repeat") is None and element.find(".//outline") is None
    top = _number(element, "zOffset") + _number(element, "height")
    return is_plain and element.get("type") not in _NO_OBSTACLES and top >= _LOW_M


def _in_force(elements: Iterable[Element], start: str, s: float) -> Element | None:
    begun = [each for each in elements if _number(each, start) <= max(s, 0.0) + 1e-6]
    return begun[-1] if begun else None


def _width(lane: Element, s: float) -> float:
    width = _in_force(lane.iterfind("width"), "sOffset", s)
    if width is None:
        return 0.0
    s -= _number(width, "sOffset")
    return sum(_number(width, name) * s**power for power, name in enumerate("abcd"))


def _is_marked(lane: Element | None, s: float) -> bool:
    mark = None if lane is None else _in_force(lane.iterfind("roadMark"), "sOffset", s)
    return mark is not None and mark.get("type", "none") != "none"


def _number(element: Element, attribute: str) -> float:
    """As esmini reads one: zero for what is none."""
    try:
        return float(element.get(attribute, 0))
    except ValueError:
        return 0.0
