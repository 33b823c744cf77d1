"""Finds the ranges in a scenario, such as `20..60 km/h`, and draws a value for each by the seed."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Any, NamedTuple

from fusion_core.adapters import Document, conversion

Key = tuple[str | int, ...]

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_UNIT = r"(?:[^\d\s.+-][^\s.]*|1/\S+)?"
_RANGE = re.compile(rf"\s*({_NUMBER})\s*({_UNIT})\s*\.{{2,3}}\s*({_NUMBER})\s*({_UNIT})\s*")
_TEXTS = ("description",)
_WHOLE_NUMBERS = ("lane", "lanes", "warning", "first_seed")
# A value is rounded to about this many steps of its range, so that it can be written down.
_STEPS = 1000


class Range(NamedTuple):
    """A number of a scenario that may lie anywhere between two ends."""

    key: Key
    low: float
    high: float
    unit: str

    @property
    def name(self) -> str:
        return ".".join(map(str, self.key)) + (f" ({self.unit})" if self.unit else "")

    def at(self, share: float) -> float:
        """Returns the value at a share of the way from `low` to `high`."""
        span = self.high - self.low
        if self.key[-1] in _WHOLE_NUMBERS and self.key[0] != "parameters":
            return math.floor(min(self.low + share * (span + 1), self.high))
        rounded = round(self.low + share * span, -math.floor(math.log10(span / _STEPS)))
        return min(max(rounded, self.low), self.high)


def ranges_in(document: Document) -> list[Range]:
    """Raises UserError."""
    ranges = []
    for key, text in _texts(document.data, ()):
        if key[0] not in _TEXTS and (match := _RANGE.fullmatch(text)):
            first, first_unit, last, unit = match.groups()
            unit = unit or first_unit
            try:
                scale, offset = conversion(first_unit or unit, unit)
            except ValueError as error:
                raise document.error(key, str(error)) from None
            low, high = float(first) * scale + offset, float(last)
            if not 0 < high - low < math.inf:
                raise document.error(key, "a range goes from a lower number to a higher, as 20..60")
            ranges.append(Range(key, low, high, unit))
    return ranges


def shares(dimensions: int, seed: int) -> list[float]:
    """Returns a point in the unit cube. Consecutive seeds fill it evenly, unlike random ones.

    It is Richtmyer's sequence, in which each axis goes round by the root of a prime.
    """
    primes = (n for n in count(2) if all(n % each for each in range(2, math.isqrt(n) + 1)))
    return [(0.5 + (seed - 1) % 2**32 * math.sqrt(each)) % 1 for each in islice(primes, dimensions)]


def with_values(data: Any, ranges: Sequence[Range], values: Sequence[float]) -> Any:
    """Returns a scenario's data with a value in place of each range."""
    for each, value in zip(ranges, values, strict=True):
        data = replaced(data, each.key, f"{value:.12g} {each.unit}" if each.unit else value)
    return data


def replaced(data: Any, key: Key, value: Any) -> Any:
    """Returns a copy of nested mappings and lists, with another value at a key."""
    if not key:
        return value
    copy = data.copy()
    copy[key[0]] = replaced(data[key[0]] if key[1:] else None, key[1:], value)
    return copy


def _texts(node: Any, key: Key) -> Iterator[tuple[Key, str]]:
    if isinstance(node, str):
        yield key, node
    elif isinstance(node, dict | list):
        for name, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _texts(child, (*key, name))
