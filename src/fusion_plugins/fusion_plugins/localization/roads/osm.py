"""Reads the roads of an OpenStreetMap file into arrays."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fusion_core import UserError

Array = np.ndarray[Any, Any]

# OpenStreetMap keeps degrees in steps of this size.
DEGREES = 1e-7
WAY = np.dtype(
    [
        ("id", np.int64),
        ("first_point", np.int32),
        ("name_start", np.int32),
        ("name_end", np.int32),
        ("speed_limits", np.float64, 2),
        ("width", np.float32),
        ("oneway", np.int8),
        ("kind", np.int8),
    ]
)
"""One way. Its speed limits are forward and backward. `oneway` is 1, -1 for backward, or 0."""

# The roads that a truck may be on, with the lanes that they usually have in each direction.
_LANES = {
    "motorway": 2.0,
    **dict.fromkeys(("trunk", "primary", "secondary", "tertiary", "busway"), 1.0),
    **{f"{each}_link": 1.0 for each in ("motorway", "trunk", "primary", "secondary", "tertiary")},
    **dict.fromkeys(("unclassified", "residential", "road", "construction"), 0.8),
    **dict.fromkeys(("living_street", "service", "track", "escape", "raceway"), 0.6),
}
_KINDS = {each: number for number, each in enumerate(_LANES)}
_LANE_M = 3.3
_ONEWAY = {"yes": 1, "true": 1, "1": 1, "-1": -1, "reverse": -1}
_SPEED = re.compile(r"(\d+(?:\.\d+)?) ?(mph|km/h|kmh|kph)?")
_FORMATS = {".pbf": "pbf", ".gz": "osm.gz", ".bz2": "osm.bz2"}
_DELETED = re.compile(rb"""<way id=['"](-?\d+)['"][^>]* action=['"]delete""")
_FAILURE, _END_BYTES = re.compile(rb"<remark>([^<]*error[^<]*)"), 2000
# A line's well-known binary starts with its byte order, type and length, here as hex digits.
_WKB_HEADER = 18


class Roads(NamedTuple):
    """A map's roads."""

    points: Array
    """Latitude and longitude in `DEGREES`, way after way."""
    ways: Array
    names: Array
    """The bytes of all names, in UTF-8."""


def read_roads(file: Path) -> Roads:
    """Raises UserError if the file is damaged, or has no roads."""
    import osmium

    ways, lines, names, count = [], [], bytearray(), 0
    try:
        for way, line in _lines(file):
            tags = way.tags
            name = (tags.get("name") or tags.get("ref") or "").encode()
            ways.append((way.id, count, len(names), len(names) + len(name), *_traits(tags)))
            lines.append(line)
            names += name
            count += len(line) // 16
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise UserError(f"it is damaged, or no OpenStreetMap file: {error}") from None
    if not ways:
        raise UserError(
            "it has no roads, or lacks their nodes. From Overpass, ask for both: (._;>;); out;"
        )
    degrees = np.frombuffer(b"".join(lines), "<f8").reshape(-1, 2)[:, ::-1]
    points = np.rint(degrees / DEGREES).astype(np.int32, order="C")
    return Roads(points, np.array(ways, WAY), np.frombuffer(names, np.uint8))


def _lines(file: Path) -> Iterator[tuple[Any, bytes]]:
    """Each road with its longitudes and latitudes; in pieces, if an extract has cut it."""
    import osmium

    nodes: Any = osmium.index.create_map("flex_mem")
    locator = osmium.NodeLocationsForWays(nodes)
    locator.ignore_errors()
    # Two passes, as Overpass may write the ways before their nodes.
    osmium.apply(osmium.io.Reader(_opened(file), osmium.osm.NODE), locator)
    roads = osmium.filter.TagFilter(*(("highway", each) for each in _LANES))
    factory = osmium.geom.WKBFactory()
    ways, deleted = osmium.FileProcessor(_opened(file), osmium.osm.WAY), _deleted_ways(file)
    for way in ways.with_filter(roads).with_filter(locator):
        assert isinstance(way, osmium.osm.Way)
        if not way.visible or way.id in deleted or way.tags.get("area") == "yes":
            continue
        try:
            yield way, bytes.fromhex(factory.create_linestring(way)[_WKB_HEADER:])
        except (RuntimeError, osmium.InvalidLocationError):
            places = (_place(each, file) for each in way.nodes)
            for is_known, run in groupby(places, bool):
                if len(set(line := list(run))) > 1 and is_known:
                    yield way, np.array(line, "<f8").tobytes()


def _opened(file: Path) -> Any:
    """osmium knows suffixes only in lower case, and an export from the web site has none."""
    import osmium

    return osmium.io.File(str(file), _FORMATS.get(file.suffix.lower(), "osm"))


def _deleted_ways(file: Path) -> set[int]:
    """Reads what osmium passes over in XML. Raises ValueError if Overpass had given up."""
    if file.suffix.lower() in _FORMATS:
        return set()
    with file.open("rb") as stream, mmap(stream.fileno(), 0, access=ACCESS_READ) as text:
        if failure := _FAILURE.search(text[-_END_BYTES:]):
            raise ValueError(f"Overpass says '{failure[1].decode(errors='replace').strip()}'")
        is_edited = b"JOSM" in text[:_END_BYTES]
        return set(map(int, _DELETED.findall(text))) if is_edited else set()


def _place(node: Any, file: Path) -> tuple[float, float] | None:
    if node.location.valid():
        return node.lon, node.lat
    return _drawn_nodes(file).get(node.ref) if node.ref < 0 else None


@lru_cache(1)
def _drawn_nodes(file: Path) -> dict[int, tuple[float, float]]:
    """Those that were added in an editor. Their ids are negative, which osmium does not index."""
    import osmium

    nodes: Iterable[Any] = osmium.FileProcessor(_opened(file), osmium.osm.NODE)
    return {each.id: (each.lon, each.lat) for each in nodes if each.id < 0}


def _traits(tags: Any) -> tuple[tuple[float, float], float, int, int]:
    """A way's speed limits, width, direction and kind."""
    kind = tags["highway"]
    is_implied = kind == "motorway" or tags.get("junction") in ("roundabout", "circular")
    oneway = _ONEWAY.get(tags.get("oneway", "yes" if is_implied else "no"), 0)
    lanes = tags.get("lanes", "")
    count = int(lanes) if lanes in tuple("123456789") else _LANES[kind] * (1 if oneway else 2)
    general, heavy = _speed(tags.get("maxspeed")), _speed(tags.get("maxspeed:hgv"))
    forward, backward = (
        min(_speed(own) if (own := tags.get(key)) else general, heavy)
        for key in ("maxspeed:forward", "maxspeed:backward")
    )
    return (forward, backward), count * _LANE_M, oneway, _KINDS[kind]


@lru_cache(1024)
def _speed(tag: str | None) -> float:
    """In m/s. Infinite unless the tag is a number."""
    found = _SPEED.fullmatch((tag or "").strip())
    return float(found[1]) * (0.44704 if found[2] == "mph" else 1 / 3.6) if found else math.inf
