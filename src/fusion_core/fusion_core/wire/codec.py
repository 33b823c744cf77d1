"""Converts between DataContainer and the CDR bytes of fusion_msgs/DataContainer."""

import struct

from fusion_core.clock import SECOND_NS
from fusion_core.data.bounded_cache import BoundedCache
from fusion_core.data.container import DataContainer
from fusion_core.data.origin import OriginFields
from fusion_core.data.shape import Shape
from fusion_core.wire.layout import Layout, compile_layout
from fusion_core.wire.parser import LITTLE_ENDIAN, MalformedError, parse, skim

# Weighed like shapes: room for about a thousand layouts of eight keys.
_CACHE_BYTES = 2**20
# A sensor may alternate among this many sets of keys and still be decoded by the fast path.
_LAYOUTS_PER_SENSOR = 16
_HEADER_NS = 2**31 * SECOND_NS


def fits_header(stamp_ns: int) -> bool:
    """Tells whether a stamp fits a ROS header, which counts seconds in 32 bits."""
    return -_HEADER_NS <= stamp_ns < _HEADER_NS


def sensor_bytes(data: bytes) -> bytes:
    """Gives a key by which to group messages by sensor, without decoding them.

    It is the sensor's name if that and the frame id are short, and else other bytes of the message.
    """
    try:
        start = (data[12] + 23) & ~3
        return data[start : start + data[start - 4]]
    except IndexError:
        return b""


class Codec:
    """Encodes and decodes reports, through a compiled layout for each shape that it has met.

    The caches of layouts are bounded.
    """

    def __init__(self) -> None:
        self._writers: BoundedCache[tuple[Shape, str], Layout] = BoundedCache(_CACHE_BYTES)
        self._readers: BoundedCache[bytes, tuple[Layout, ...]] = BoundedCache(_CACHE_BYTES)

    def encode(self, report: DataContainer, origin: OriginFields | None = None) -> bytes:
        """Serialises a report, with its own origin unless another is given."""
        origin = origin or report._origin
        key = (report.shape, origin[0])
        layout = self._writers.get(key)
        if layout is None:
            layout = self._writers.keep(key, compile_layout(*key), report.shape.nbytes)
        try:
            return layout.encode(report, origin)
        except struct.error:
            if fits_header(report.stamp_ns):
                raise
            raise ValueError(f"the stamp {report.stamp_ns} ns is beyond ROS time") from None

    def decode(self, data: bytes) -> DataContainer:
        """Deserialises a report. Raises MalformedError if the bytes are not one."""
        name = sensor_bytes(data)
        report = self._by_known_layout(data, name)
        return self._learn(data, name) if report is None else report

    def sensor_and_keys(self, data: bytes) -> tuple[str, tuple[str, ...]]:
        """Gives a message's sensor and keys, quickly even where decoding it would be slow.

        For a malformed message they may be empty.
        """
        # A sensor with many layouts would cost more in trying them than in skimming.
        name = sensor_bytes(data)
        is_simple = len(self._readers.get(name, ())) < _LAYOUTS_PER_SENSOR
        if is_simple and (report := self._by_known_layout(data, name)):
            return report.sensor, report.shape.keys
        try:
            return skim(data)
        except MalformedError:
            return "", ()

    def _by_known_layout(self, data: bytes, name: bytes) -> DataContainer | None:
        for layout in self._readers.get(name, ()):
            try:
                report = layout.decode(data)
            except (struct.error, ValueError):
                continue
            if report is not None:
                return report
        return None

    def _learn(self, data: bytes, name: bytes) -> DataContainer:
        report, frame_id = parse(data)
        if data.startswith(LITTLE_ENDIAN):
            layout = compile_layout(report.shape, report._origin[0], frame_id)
            layouts = (layout, *self._readers.get(name, ())[: _LAYOUTS_PER_SENSOR - 1])
            # A cache that starts afresh keeps this sensor's other layouts, so they weigh too.
            self._readers.keep(name, layouts, sum(each.shape.nbytes for each in layouts))
        return report
