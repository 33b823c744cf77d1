"""Reads one number of each report of a stream into arrays, and remembers them in the cache."""

import math
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fusion_core.analysis.cache.folder import CacheFolder, digest_of
from fusion_core.analysis.cache.keys import software
from fusion_core.analysis.streams import Stream, merged
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer

Array = np.ndarray[Any, Any]
Number = Callable[[DataContainer], object]


class Column(NamedTuple):
    """For each report: when it came and its stamp, in seconds into the run, and a number or NaN."""

    arrival_s: Array
    stamp_s: Array
    value: Array


class Columns:
    """Gives columns of one run's streams."""

    def __init__(
        self, origin_ns: int, locate: Callable[[str], Path], cache: CacheFolder | None
    ) -> None:
        self._origin_ns = origin_ns
        self._locate = locate
        self._cache = cache

    def of(self, stream: Stream, number: Number) -> Column:
        """`number` is one of the framework's functions, and is known by its name."""
        read = self._recall if self._cache else self._read
        return Column(*np.frombuffer(read(stream, number)).reshape(-1, len(Column._fields)).T)

    def _recall(self, stream: Stream, number: Number) -> bytes:
        assert self._cache
        key = digest_of(software().framework, stream.digest, number.__name__, self._origin_ns)
        if (content := self._cache.read(key)) is None:
            self._cache.write(key, content := self._read(stream, number))
        return content

    def _read(self, stream: Stream, number: Number) -> bytes:
        rows, origin_ns = array("d"), self._origin_ns
        for arrival_ns, _, _, report in merged([stream], self._locate):
            value = number(report)
            rows.append((arrival_ns - origin_ns) / SECOND_NS)
            rows.append((report.stamp_ns - origin_ns) / SECOND_NS)
            rows.append(value if isinstance(value, int | float) else math.nan)
        return rows.tobytes()
