"""Validators that the settings of several adapters share."""

from typing import Any


def as_list(value: Any) -> Any:
    """Lets one item stand for a list of one."""
    return value if isinstance(value, list) else [value]
