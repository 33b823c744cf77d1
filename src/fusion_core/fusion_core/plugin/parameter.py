"""A plugin's declared parameters."""

import math
from pathlib import PurePath
from typing import Any, Generic, TypeVar, overload

from fusion_core.data.units import quantity
from fusion_core.profile.fields import existing_file

T = TypeVar("T")

_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    tuple: "a list",
}


class Parameter(Generic[T]):
    """A setting of a plugin: declared once as a class attribute, and read as `self.name`.

    The default's type is the parameter's: bool, int, float, text or a tuple. A profile may give a
    number with any unit of the same quantity, such as `80 km/h`. With `is_file`, text that is not
    empty must name a file, from the profile's folder, and the plugin gets its full path.
    """

    def __init__(
        self,
        default: T,
        *,
        unit: str = "",
        doc: str = "",
        minimum: float | None = None,
        maximum: float | None = None,
        is_file: bool = False,
    ) -> None:
        given: type = tuple if isinstance(default, list) else type(default)
        if given not in _TYPE_NAMES:
            raise TypeError(f"a parameter is a bool, int, float, str or tuple, not {default!r}")
        # `Parameter(25, unit="m/s")` is meant as a measure, not as a count.
        self._type = float if given is int and unit else given
        self.unit = unit
        self.doc = doc
        self.minimum = minimum
        self.maximum = maximum
        self.is_file = is_file
        self.default = self.check(default)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, plugin: None, owner: type) -> "Parameter[T]": ...
    @overload
    def __get__(self, plugin: object, owner: type) -> T: ...
    def __get__(self, plugin: object, owner: type) -> "Parameter[T] | T":
        if plugin is None:
            return self
        values = vars(plugin).get("_parameter_values")
        value: T = values.read(self.name) if values else self.default
        return value

    def check(self, value: Any) -> T:
        """The value as the plugin will see it. Raises ValueError."""
        if self.is_file and isinstance(value, PurePath):
            value = str(value)
        if self._type is float and isinstance(value, str):
            value = quantity(value, self.unit)
        accepted = {float: (int, float), tuple: (list, tuple)}.get(self._type, self._type)
        if not isinstance(value, accepted) or isinstance(value, bool) != (self._type is bool):
            raise ValueError(f"should be {_TYPE_NAMES[self._type]}, not {value!r}")
        checked: Any = self._type(existing_file(value) if self.is_file and value else value)
        if self._type is float and math.isnan(checked):
            raise ValueError("should be a number, not NaN")
        if self.minimum is not None and checked < self.minimum:
            raise ValueError(f"should be at least {self._show(self.minimum)}, not {checked:g}")
        if self.maximum is not None and checked > self.maximum:
            raise ValueError(f"should be at most {self._show(self.maximum)}, not {checked:g}")
        result: T = checked
        return result

    def _show(self, bound: float) -> str:
        return f"{bound:g} {self.unit}".rstrip()
