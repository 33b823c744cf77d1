"""DataContainer: one report of one sensor."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import attrgetter, index
from typing import Any

import numpy as np

from fusion_core.data.bounded_cache import BoundedCache
from fusion_core.data.limits import MAX_REPORT_BYTES
from fusion_core.data.origin import BYTES_PER_CAUSE, UNSENT, Origin, OriginFields, origin_of
from fusion_core.data.shape import SHAPE_CACHE_BYTES, Shape, ValueType, shape_of
from fusion_core.data.values import BYTES_PER_OBJECT, FLOAT64, Normaliser, normalise, normaliser_of

Values = Mapping[str, Any] | Iterable[tuple[str, Any]]

# For each sensor, keys and Python types seen: the shape, the units that it was made with, and the
# values that need more than their type checked.
_Checks = tuple[tuple[int, str, Normaliser], ...]
_Known = tuple[Shape, dict[str, str] | None, _Checks]
_known: BoundedCache[tuple[object, ...], _Known] = BoundedCache(SHAPE_CACHE_BYTES)


class MissingKeyError(KeyError):
    """A KeyError whose message is a sentence, and so is shown without quotes."""

    def __str__(self) -> str:
        return str(self.args[0])


class _Draft:
    """A report while it is being made. It is frozen by becoming a DataContainer.

    So its fields are plain slots, which read three times as fast as properties.
    """

    __slots__ = ("_origin", "_values", "nbytes", "sensor", "shape", "stamp_ns")

    sensor: str
    stamp_ns: int
    """The time of measurement."""
    nbytes: int
    """An estimate of the memory that it takes, as counted by a Data Restriction."""
    shape: Shape
    """Its keys, units and types. Reports that are alike in these mostly share the object."""
    _origin: OriginFields
    _values: tuple[Any, ...]


class DataContainer(_Draft, Mapping[str, Any]):
    """An immutable report: named values, measured at one time.

    It reads like a dict, `report["speed"]`, or by position, `report.at(0)`. A value is a bool, an
    int, a float, text or a read-only numpy array of floats.
    """

    # Each read makes an array anew, since its shape and dtype can be set though it is read-only.
    __slots__ = ()

    def __new__(
        cls, sensor: str, stamp_ns: int, values: Values, units: Mapping[str, str] | None = None
    ) -> "DataContainer":
        if type(stamp_ns) is not int:
            stamp_ns = checked_stamp(stamp_ns, "stamp_ns")
        named = values if type(values) is dict else dict(values)
        given = tuple(named.values())
        signature = (sensor, *named, *map(type, given))
        known = _known.get(signature)
        if known is None or known[1] != units:
            known = _learn(signature, sensor, named, units)
        shape, _, to_check = known
        nbytes = shape.nbytes
        if to_check:
            given, nbytes = _checked(given, to_check, nbytes)
        report: Any = _Draft()
        report.sensor = shape.sensor
        report.stamp_ns = stamp_ns
        report.nbytes = nbytes
        report.shape = shape
        report._origin = UNSENT
        report._values = given
        report.__class__ = cls
        return report  # type: ignore[no-any-return]

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"a report cannot be changed, and so neither can its '{name}'")

    __delattr__ = __setattr__

    @property
    def units(self) -> dict[str, str]:
        """The unit of each key that has one."""
        shape = self.shape
        return {key: unit for key, unit in zip(shape.keys, shape.units, strict=True) if unit}

    @property
    def origin(self) -> Origin:
        """Who sent it, its numbers, and for a result the reports that it rests on."""
        return origin_of(self._origin)

    @property
    def source(self) -> str:
        """Who sent it: `origin.source`, in less time."""
        return self._origin[0]

    @property
    def run_id(self) -> int:
        """In which run: `origin.run_id`, in less time."""
        return self._origin[1]

    def at(self, position: int) -> Any:
        """The value of the key at this position."""
        try:
            return self.values()[position]
        except IndexError:
            raise IndexError(f"no value at position {position}; {self._contents()}") from None

    def __getitem__(self, key: str) -> Any:
        try:
            value = self._values[self.shape.index[key]]
        except KeyError:
            raise MissingKeyError(f"no key {key!r}; {self._contents()}") from None
        return _array_over(value) if type(value) is bytes else value

    def get(self, key: str, default: Any = None) -> Any:
        """The key's value, or `default` if the report lacks it."""
        position = self.shape.index.get(key)
        if position is None:
            return default
        value = self._values[position]
        return _array_over(value) if type(value) is bytes else value

    def values(self) -> tuple[Any, ...]:  # type: ignore[override]
        """All values, in the order of the keys."""
        if not self.shape.has_arrays:
            return self._values
        return tuple([_array_over(each) if type(each) is bytes else each for each in self._values])

    def __contains__(self, key: object) -> bool:
        return key in self.shape.index

    def __iter__(self) -> Iterator[str]:
        return iter(self.shape.keys)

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
            for kind, a, b in zip(self.shape.types, self.values(), other.values(), strict=True)
        )

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        units = f", units={self.units!r}" if self.units else ""
        return f"DataContainer({self.sensor!r}, {self.stamp_ns}, {dict(self)!r}{units})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _copy, (self.sensor, self.stamp_ns, dict(self), self.units, self._origin)

    def bits(self) -> tuple[object, ...]:
        """Equal for two reports that agree bit for bit, also in a zero's sign and in a NaN."""
        values = zip(self.shape.types, self._values, strict=True)
        return self._identity(), [
            np.float64(each).tobytes() if kind is ValueType.FLOAT else each for kind, each in values
        ]

    def _identity(self) -> tuple[object, ...]:
        shape = self.shape
        return shape.sensor, self.stamp_ns, shape.keys, shape.units, shape.types

    def _contents(self) -> str:
        return f"this report of '{self.sensor}' has: {', '.join(self.shape.keys) or 'no keys'}"


_FLOATING = (ValueType.FLOAT, ValueType.ARRAY)
_Array, _array_over = np.ndarray, np.frombuffer

# A report's `origin` as a plain tuple, for code that unpacks that of every report.
origin_fields: Callable[[DataContainer], OriginFields] = attrgetter("_origin")


def assemble(
    shape: Shape, stamp_ns: int, values: tuple[Any, ...], origin: OriginFields, nbytes: int
) -> DataContainer:
    """A report from parts that are known to be sound, without the constructor's checks."""
    report: Any = _Draft()
    report.sensor = shape.sensor
    report.stamp_ns = stamp_ns
    report.nbytes = nbytes
    report.shape = shape
    report._origin = origin
    report._values = values
    report.__class__ = DataContainer
    return report  # type: ignore[no-any-return]


def with_origin(report: DataContainer, origin: OriginFields) -> DataContainer:
    nbytes = report.nbytes + BYTES_PER_CAUSE * (len(origin[5]) - len(report._origin[5]))
    return assemble(report.shape, report.stamp_ns, report._values, origin, nbytes)


def with_stamp(report: DataContainer, stamp_ns: int) -> DataContainer:
    return assemble(report.shape, stamp_ns, report._values, report._origin, report.nbytes)


def checked_stamp(stamp_ns: Any, name: str) -> int:
    try:
        return index(stamp_ns)
    except TypeError:
        raise TypeError(f"{name} must be whole nanoseconds, an int, not {stamp_ns!r}") from None


def _copy(
    sensor: str, stamp_ns: int, values: Values, units: dict[str, str], origin: OriginFields
) -> DataContainer:
    """Unpickles through the constructor, so that a copy's arrays are read-only too."""
    return with_origin(DataContainer(sensor, stamp_ns, values, units), origin)


def _checked(given: tuple[Any, ...], checks: _Checks, nbytes: int) -> tuple[tuple[Any, ...], int]:
    """The values in their immutable forms, and `nbytes` with their sizes added."""
    values = list(given)
    for position, key, normalised in checks:
        value = given[position]
        # An object list is a dozen such arrays, for which the call would cost the most.
        if type(value) is _Array and value.ndim == 1 and value.dtype == FLOAT64:
            values[position] = content = value.tobytes()
            nbytes += BYTES_PER_OBJECT + len(content)
        else:
            _, values[position], size = normalised(key, value)
            nbytes += size
    if nbytes > MAX_REPORT_BYTES:
        raise ValueError(f"a report may hold {MAX_REPORT_BYTES >> 20} MiB; this is larger")
    return tuple(values), nbytes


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
