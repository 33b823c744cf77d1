"""Defines the types of field that profiles are made of. Adapters use them for their settings."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from fusion_core.data.shape import check_name
from fusion_core.data.units import quantity


class Settings(BaseModel):
    """The base of every section of a profile. A key that it does not declare is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Text(str):
    """Text that remembers the folder of the profile that it stands in."""

    folder: Path


class CarriedText(str):
    """Text from the profile that a bag carries, and so perhaps from another machine."""


def in_unit(unit: str) -> BeforeValidator:
    """Lets a number be written with any unit of the same quantity."""

    def convert(value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("should be a number")
        return quantity(value, unit) if isinstance(value, str) else value

    return BeforeValidator(convert)


def _location(value: Any) -> Path:
    if isinstance(value, Path):
        return value
    if not isinstance(value, str):
        raise ValueError("should be the path of a file")
    expanded = os.path.expandvars(value)
    if unset := re.search(r"\$\{?(\w+)", expanded):
        raise ValueError(f"the environment variable {unset[1]} is not set")
    folder = value.folder if isinstance(value, Text) else Path()
    # A profile written on Windows also serves on the truck.
    return (folder / os.path.expanduser(expanded.replace("\\", "/"))).absolute()


def existing_file(value: Any) -> Path:
    """Resolves a path against its profile's folder. Raises ValueError if no file is there."""
    path = _location(value)
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return path


def _valid_name(name: str) -> str:
    check_name(name, "a name")
    return name


Name = Annotated[str, AfterValidator(_valid_name)]


Metres = Annotated[float, in_unit("m")]
Radians = Annotated[float, in_unit("rad")]
Seconds = Annotated[float, in_unit("s")]
File = Annotated[Path, BeforeValidator(existing_file)]
# A file that need not exist yet.
Location = Annotated[Path, BeforeValidator(_location)]
