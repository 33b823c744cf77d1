"""DataContainer: one report of one sensor."""

from collections.abc import Iterable, Iterator, Mapping
from operator import index
from typing import Any

import numpy as np

from fusion_core.data.bounded_cache import BoundedCache
from fusion_core.data.limits import MAX_REPORT_BYTES
from fusion_core.data.origin import BYTES_PER_CAUSE, UNSENT, Origin, OriginFields
from fusion_core.data.shape import SHAPE_CACHE_BYTES, Shape, ValueType, shape_of
from fusion_core.data.values import Normaliser, normalise, normaliser_of

Values = Mapping[str, Any] | Iterable[tuple[str, Any]]

# For each sensor, keys and Python types seen: the shape, the units that it was made with, and the
# values that need more than their type checked.
_Checks = tuple[tuple[int, str, Normaliser], ...]
_Known = tuple[Shape, dict[str, str] | None, _Checks]
_known: BoundedCache[tuple[object, ...], _Known] = BoundedCache(SHAPE_CACHE_BYTES)


class MissingKeyError(KeyError):
    def __str__(self) -> str:
        return str(self.args[0])


class DataContainer(Mapping[str, Any]):
    """An immutable report: named values, measured at one time.

    It reads like a dict, `report["speed"]`, or by position, `report.at(0)`. A value is a bool, an
    int, a float, text or a read-only numpy array of floats.
    """

    # An array is handed out as a view, since its shape and dtype can be set though it is read-only.
    # The codec and the store, which handle every report, use these directly.
    __slots__ = ("_nbytes", "_origin", "_shape", "_stamp_ns", "_values")
    _nbytes: int
    _origin: OriginFields
    _shape: Shape
    _stamp_ns: int
    _values: tuple[Any, ...]

    def __init__(
        self, sensor: str, stamp_ns: int, values: Values, units: Mapping[str, str] | None = None
    ) -> None:
        if type(stamp_ns) is not int:
            stamp_ns = checked_stamp(stamp_ns, "stamp_ns")
        named = values if type(values) is dict else dict(values)
        given = tuple(named.values())
        signature = (sensor, *named, *map(type, given))
        known = _known.get(signature)
        if known is None or known[1] != units:
            known = _learn(signature, sensor, named, units)
        shape, _, to_check = known
        self._nbytes = shape.nbytes
        if to_check:
            given = self._checked(given, to_check)
        self._shape = shape
        self._stamp_ns = stamp_ns
        self._values = given
        self._origin = UNSENT

    def _checked(self, given: tuple[Any, ...], checks: _Checks) -> tuple[Any, ...]:
        values = list(given)
        for position, key, normalised in checks:
            _, values[position], size = normalised(key, given[position])
            self._nbytes += size
        if self._nbytes > MAX_REPORT_BYTES:
            raise ValueError(f"a report may hold {MAX_REPORT_BYTES >> 20} MiB; this is larger")
        return tuple(values)

    @property
    def sensor(self) -> str:
        return self._shape.sensor

    @property
    def stamp_ns(self) -> int:
        """The time of measurement."""
        return self._stamp_ns

    @property
    def units(self) -> dict[str, str]:
        """The unit of each key that has one."""
        shape = self._shape
        return {key: unit for key, unit in zip(shape.keys, shape.units, strict=True) if unit}

    @property
    def origin(self) -> Origin:
        """Who sent it, its numbers, and for a result the reports that it rests on."""
        return Origin._make(self._origin)

    @property
    def nbytes(self) -> int:
        """An estimate of the memory that it takes, as counted by a Data Restriction."""
        return self._nbytes

    def at(self, position: int) -> Any:
        try:
            return self.values()[position]
        except IndexError:
            raise IndexError(f"no value at position {position}; {self._contents()}") from None

    def __getitem__(self, key: str) -> Any:
        try:
            value = self._values[self._shape.index[key]]
        except KeyError:
            raise MissingKeyError(f"no key {key!r}; {self._contents()}") from None
        return value.view() if type(value) is _Array else value

    def get(self, key: str, default: Any = None) -> Any:
        position = self._shape.index.get(key)
        if position is None:
            return default
        value = self._values[position]
        return value.view() if type(value) is _Array else value

    def values(self) -> tuple[Any, ...]:  # type: ignore[override]
        if not self._shape.has_arrays:
            return self._values
        return tuple([each.view() if type(each) is _Array else each for each in self._values])

    def __contains__(self, key: object) -> bool:
        return key in self._shape.index

    def __iter__(self) -> Iterator[str]:
        return iter(self._shape.keys)

    def __len__(self) -> int:
        return len(self._values)

    def __bool__(self) -> bool:
        """A report is one even without keys."""
        return True

    def __eq__(self, other: object) -> bool:
        """Same sensor, stamp, keys, units and values, whoever sent them. NaN equals NaN."""
        if not isinstance(other, DataContainer):
            return NotImplemented
        return self._identity() == other._identity() and all(
            np.array_equal(a, b, equal_nan=True) if kind in _FLOATING else a == b
            for kind, a, b in zip(self._shape.types, self._values, other._values, strict=True)
        )

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        units = f", units={self.units!r}" if self.units else ""
        return f"DataContainer({self.sensor!r}, {self._stamp_ns}, {dict(self)!r}{units})"

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that a copy's arrays are read-only too.
        arguments = (self.sensor, self._stamp_ns, dict(self), self.units)
        return DataContainer, arguments, (None, {"_origin": self._origin, "_nbytes": self._nbytes})

    def _identity(self) -> tuple[object, ...]:
        shape = self._shape
        return shape.sensor, self._stamp_ns, shape.keys, shape.units, shape.types

    def _contents(self) -> str:
        return f"this report of '{self.sensor}' has: {', '.join(self._shape.keys) or 'no keys'}"


_FLOATING = (ValueType.FLOAT, ValueType.ARRAY)
_Array = np.ndarray
_new = object.__new__


def assemble(
    shape: Shape, stamp_ns: int, values: tuple[Any, ...], origin: OriginFields, nbytes: int
) -> DataContainer:
    """A report from parts that are known to be sound, without the constructor's checks."""
    report = _new(DataContainer)
    report._shape = shape
    report._stamp_ns = stamp_ns
    report._values = values
    report._origin = origin
    report._nbytes = nbytes
    return report


def with_origin(report: DataContainer, origin: OriginFields) -> DataContainer:
    nbytes = report._nbytes + BYTES_PER_CAUSE * (len(origin[5]) - len(report._origin[5]))
    return assemble(report._shape, report._stamp_ns, report._values, origin, nbytes)


def with_stamp(report: DataContainer, stamp_ns: int) -> DataContainer:
    return assemble(report._shape, stamp_ns, report._values, report._origin, report._nbytes)


def checked_stamp(stamp_ns: Any, name: str) -> int:
    try:
        return index(stamp_ns)
    except TypeError:
        raise TypeError(f"{name} must be whole nanoseconds, an int, not {stamp_ns!r}") from None


def _learn(
    signature: tuple[object, ...],
    sensor: str,
    named: Mapping[str, Any],
    units: Mapping[str, str] | None,
) -> _Known:
    types = tuple(normalise(key, value)[0] for key, value in named.items())
    # Units of absent keys are ignored, so one table serves all of a sensor's reports.
    key_units = tuple((units or {}).get(key, "") for key in named)
    shape = shape_of(sensor, tuple(named), key_units, types)
    to_check = tuple(
        (position, key, normaliser_of(type(value)))
        for position, (key, value) in enumerate(named.items())
        if type(value) not in (float, bool)
    )
    known = (shape, None if units is None else dict(units), to_check)
    return _known.keep(signature, known, shape.nbytes)
