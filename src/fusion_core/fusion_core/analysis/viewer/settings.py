"""What the user asks of the viewer, and what Rerun must be told to keep to this machine."""

import os
import sys
from collections.abc import MutableMapping, Sequence
from importlib.util import find_spec
from typing import NamedTuple

from fusion_core.errors import UserError

LOOPBACK = "127.0.0.1"
TILE_HOST = "tile.openstreetmap.org"
TIMELINE = "seconds"


class ViewSettings(NamedTuple):
    """The viewer's options on the command line."""

    plots: Sequence[str] = ()
    """Each is SENSOR.KEY."""
    at_s: float | None = None
    has_map: bool = False
    web: bool = False
    port: int | None = None

    @property
    def is_in_browser(self) -> bool:
        return self.web or self.port is not None or not has_screen()


def has_screen() -> bool:
    is_desktop = sys.platform in ("win32", "darwin")
    return is_desktop or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def check_installed() -> None:
    """Raises UserError without Rerun. It does not import it, which takes a second."""
    if find_spec("rerun") is None or find_spec("rerun_bindings") is None:
        raise UserError(
            "The viewer needs Rerun, which is an extra. In this project's folder, run: "
            'pip install ".[view]"'
        )


def turn_off_analytics(environment: MutableMapping[str, str]) -> None:
    """Rerun's only switch that leaves the user's own configuration alone is the variable CI."""
    environment["CI"] = "1"
    for name in ("FORCE_RERUN_ANALYTICS", "TELEMETRY_ENABLED"):
        environment.pop(name, None)
