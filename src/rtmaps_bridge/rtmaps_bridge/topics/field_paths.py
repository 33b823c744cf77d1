"""Paths into a ROS message of any type, such as `motion.accel` or `tracks[].position.x`."""

import dataclasses
import re
from array import array
from operator import attrgetter
from typing import Any

import numpy as np

from fusion_core.adapters import choices

_PATH = re.compile(r"[A-Za-z]\w*(\[\d*\])?(\.[A-Za-z]\w*(\[\d*\])?)*", re.ASCII)
_STEP = re.compile(r"(\w+)(?:\[(\d*)\])?")
_SEQUENCES = (list, tuple, array, bytes, np.ndarray)


class PathError(Exception):
    """Raised when a path does not fit a message's type, and so no message of that type."""


class FieldPath:
    """Reads and writes one field of a message by its path. Raises ValueError if malformed."""

    def __init__(self, text: str) -> None:
        if not _PATH.fullmatch(text) or text.count("[]") > 1:
            raise ValueError(f"'{text}' is no path like motion.accel, covariance[0] or tracks[].x")
        self.text = str(text)
        self.is_list = "[]" in text
        self._steps = [(step[1], step[2]) for step in _STEP.finditer(text)]

    def read(self, message: Any) -> Any:
        """Returns a number, a text or a list of them; None if an index is past its array's end."""
        return self._plain(self._walk(message, self._steps))

    def write(self, message: Any, value: Any) -> None:
        """Sets the field. With `[]`, each value goes into one element, which must exist."""
        self._write(message, self._steps, value)

    def lists(self, message: Any) -> tuple[Any, str]:
        """Returns the message that holds the field with the `[]`, and that field's name."""
        at = [index for _, index in self._steps].index("")
        return self._walk(message, self._steps[:at]), self._steps[at][0]

    def _walk(self, value: Any, steps: list[tuple[str, str | None]]) -> Any:
        for position, (name, index) in enumerate(steps):
            value = self._field(value, name, index is not None)
            if index == "":
                return self._walk_each(value, steps[position + 1 :])
            if index is not None:
                if int(index) >= len(value):
                    return None
                value = value[int(index)]
        return value

    def _walk_each(self, elements: Any, steps: list[tuple[str, str | None]]) -> list[Any]:
        if not (len(elements) and steps) or any(index is not None for _, index in steps):
            return [self._walk(each, steps) for each in elements]
        # All are of one type, so a path that fits the first fits them all.
        self._walk(elements[0], steps)
        return list(map(attrgetter(".".join(name for name, _ in steps)), elements))

    def _write(self, message: Any, steps: list[tuple[str, str | None]], value: Any) -> None:
        (name, index), rest = steps[0], steps[1:]
        field = self._field(message, name, index is not None)
        if not rest and not index:
            setattr(message, name, self._as(field, _within_range(message, name, value)))
        elif not rest:
            old = self._plain(field[int(index or 0)])
            field[int(index or 0)] = self._as(old, _within_range(message, name, value))
        elif index == "":
            for element, each in zip(field, value, strict=True):
                self._write(element, rest, each)
        else:
            self._write(field if index is None else field[int(index)], rest, value)

    def _as(self, old: Any, value: Any) -> Any:
        """rclpy aborts the process on a field of the wrong type, so the old value's is kept."""
        if isinstance(old, array | np.ndarray):
            is_float = np.asarray(old).dtype.kind == "f"
            items = [float(each) if is_float else round(each) for each in np.atleast_1d(value)]
            if isinstance(old, array):
                return array(old.typecode, items)
            return np.array(items, dtype=old.dtype).reshape(old.shape)
        if isinstance(old, str):
            return str(value) if isinstance(value, str) else "" if not value else f"{value:g}"
        if isinstance(old, bool | float):
            return type(old)(value)
        if isinstance(old, int):
            return round(value)
        raise PathError(f"{self.text} is no number, text or array of numbers")

    def _field(self, message: Any, name: str, is_indexed: bool) -> Any:
        if name not in (names := _field_names(message)):
            hint = "Add [] or an index before it." if isinstance(message, _SEQUENCES) else ""
            raise PathError(f"{self.text}: no field '{name}'. {hint or choices(name, names)}")
        value = getattr(message, name)
        if is_indexed and not isinstance(value, _SEQUENCES):
            raise PathError(f"{self.text}: '{name}' is no array")
        return value

    def _plain(self, value: Any) -> Any:
        if isinstance(value, array | np.ndarray):
            return np.asarray(value)
        if isinstance(value, list) and {*map(type, value)} <= {float, int, bool, str}:
            return value
        if isinstance(value, _SEQUENCES):
            return [self._plain(each) for each in value]
        if names := _field_names(value):
            raise PathError(f"{self.text} is a message. Go on to one of: {', '.join(names)}")
        return value.item() if isinstance(value, np.generic) else value


def _within_range(message: Any, name: str, value: Any) -> Any:
    """rclpy would wrap an integer round, and so turn braking into driving."""
    whole = re.search(r"\b(u?)int(\d+)", message.get_fields_and_field_types()[name])
    if not whole or isinstance(value, str):
        return value
    bits = int(whole[2])
    low = 0 if whole[1] else -(2 ** (bits - 1))
    numbers = [
        min(max(round(each), low), low + 2**bits - 1) for each in np.atleast_1d(value).tolist()
    ]
    return numbers if np.ndim(value) else numbers[0]


_known_fields: dict[type, list[str]] = {}


def _field_names(message: Any) -> list[str]:
    cls = type(message)
    if cls not in _known_fields:
        if hasattr(cls, "get_fields_and_field_types"):  # rclpy's
            _known_fields[cls] = list(cls.get_fields_and_field_types())
        else:  # rosbags' are dataclasses, with their constants in capitals.
            fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
            _known_fields[cls] = [
                f.name for f in fields if f.name[0] != "_" and not f.name.isupper()
            ]
    return _known_fields[cls]
