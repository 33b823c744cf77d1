"""Prints one sensor's reports from its own thread, so a slow reader never holds up the gate."""

import os
import sys
import threading
from queue import Full, Queue

from fusion_core.cli.export_formats import json_line
from fusion_core.cli.terminal import tell
from fusion_core.data.container import DataContainer

_MAX_WAITING = 10_000


class Echo:
    """Prints the reports of one sensor as JSON Lines, for `fusion run --echo`.

    It drops and counts what its reader is too slow for, and sets `stop` when the pipe closes.
    """

    def __init__(self, sensor: str | None, stop: threading.Event) -> None:
        self._sensor = sensor
        self._stop = stop
        self._waiting: Queue[DataContainer | None] = Queue(_MAX_WAITING)
        self._dropped = 0
        self._thread = threading.Thread(target=self._print, name="echo", daemon=True)

    def __enter__(self) -> "Echo":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._waiting.put(None)
        self._thread.join()
        if self._dropped:
            tell(
                f"warning: {self._dropped:,} reports were not echoed, as their reader was too slow."
            )

    def __call__(self, report: DataContainer) -> None:
        if report.sensor == self._sensor:
            try:
                self._waiting.put_nowait(report)
            except Full:
                self._dropped += 1

    def _print(self) -> None:
        while report := self._waiting.get():
            try:
                sys.stdout.write(json_line(report))
                sys.stdout.flush()
            except OSError:
                # As with `| head`. The output moves away, or Python would complain of it on exit.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                self._stop.set()
