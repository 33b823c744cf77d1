"""Starts Rerun's own window, on loopback and cut off from other machines."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from fusion_core.analysis.viewer.sdk import rr
from fusion_core.analysis.viewer.settings import LOOPBACK, TILE_HOST, TIMELINE, turn_off_analytics
from fusion_core.engine.process.signals import wait_for_stop
from fusion_core.errors import UserError

# No option keeps the window from asking GitHub for a newer version. Nothing listens on port 0.
_DEAD_PROXY = f"http://{LOOPBACK}:0"
_PROGRAMS = ("Rerun.app/Contents/MacOS/Rerun", "rerun.exe", "rerun")
_POLL_S = 0.2
NO_WINDOW = "Rerun's window has ended with an error. --web shows the same in a browser."


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def window_environment(has_map: bool) -> dict[str, str]:
    """Gives the variables with which the window reaches loopback alone, and the map's tiles."""
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    turn_off_analytics(environment)
    environment.setdefault("RUST_LOG", "error")
    reached = ",".join([LOOPBACK, "localhost", *[TILE_HOST] * has_map])
    return environment | {
        "HTTP_PROXY": _DEAD_PROXY,
        "HTTPS_PROXY": _DEAD_PROXY,
        "NO_PROXY": reached,
    }


class Window:
    """Rerun's native viewer, as a process of its own. `arguments` say what it opens."""

    def __init__(self, *arguments: str, has_map: bool) -> None:
        self._port = free_port()
        listening = ["--bind", LOOPBACK, "--port", str(self._port)]
        self._process = subprocess.Popen(
            [*_program(), *listening, "--hide-welcome-screen", *arguments],
            env=window_environment(has_map),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )

    @property
    def status(self) -> int | None:
        """Its exit status, or None while it is open."""
        return self._process.poll()

    def stay(self, at_s: float | None, stop: threading.Event) -> None:
        """Pauses at `at_s` once all is loaded, and returns when it is closed or `stop` is set."""
        is_placed = False
        try:
            while not wait_for_stop(stop, _POLL_S):
                if self.status is not None:
                    # Ctrl-C reaches the window too.
                    if self.status and not stop.wait(_POLL_S):
                        raise UserError(NO_WINDOW)
                    return
                is_placed = is_placed or self._place_cursor(at_s)
        finally:
            self._process.terminate()
            self._process.wait()

    def _place_cursor(self, at_s: float | None) -> bool:
        # It raises various errors for as long as the window is starting.
        with suppress(Exception):
            socket.create_connection((LOOPBACK, self._port)).close()
            viewer = rr.Viewer.connect(f"rerun+http://{LOOPBACK}:{self._port}/relay")
            state = viewer.get_state()
            if state.active_recording and not state.loading:
                viewer.set_time(TIMELINE, duration=at_s, play_state="paused")
                return True
        return False


def _program() -> list[str]:
    """The program itself where it is found, since its Python wrapper would leave it running."""
    spec = find_spec("rerun_cli")
    folders = (spec and spec.submodule_search_locations) or ()
    found = [path for f in folders for name in _PROGRAMS if (path := Path(f, name)).is_file()]
    return [str(found[0])] if found else [sys.executable, "-m", "rerun"]
