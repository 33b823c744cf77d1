"""Reads a store file for `fusion inspect` and `fusion export`."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from pathlib import Path

from fusion_core.adapters.stretch import RunSpan, Stretch
from fusion_core.backends.store_file import Scope, StoreFile
from fusion_core.cli.terminal import show_table
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError, choices


def show_laps(path: Path) -> None:
    """Prints a table of the file's laps, with each sensor's number of reports."""
    rows = []
    with _opened(path) as file:
        for lap in file.laps():
            sensors = file.sensors(Scope(lap.timeline, lap.number))
            start = datetime.fromtimestamp(max(lap.first_ns, 0) // SECOND_NS, timezone.utc)
            length = f"{(lap.last_ns - lap.first_ns) / SECOND_NS:,.1f} s"
            counts = ", ".join(f"{name} {count:,}" for name, count in sensors.items())
            rows.append((str(lap.number), f"{start:%Y-%m-%d %H:%M:%S}", length, counts))
    show_table(("Lap", "From (UTC)", "Length", "Reports"), rows)


def stored_reports(
    path: Path, sensor: str, lap: int | None, stretch: Stretch
) -> tuple[int, Iterator[DataContainer]]:
    """Gives a sensor's reports of one lap, or else of the last and those that lead up to it.

    With them comes the time from which their seconds count. A store file knows no times of arrival,
    so the stretch goes by the stamps.
    """
    with _opened(path) as file:
        laps = file.laps()
        scope = file.scope_of(lap) if lap else Scope([0, *(row.timeline for row in laps)][-1], 0)
        if not file.has(scope, sensor):
            known = choices(sensor, file.sensors(scope))
            raise UserError(f"That lap of {path} has no sensor '{sensor}'. {known}")
    laps = [e for e in laps if e.timeline == scope.timeline and scope.lap in (0, e.number)]
    origin_ns = min((each.first_ns for each in laps), default=0)
    if stretch:
        end_ns = max((each.last_ns for each in laps), default=0)
        RunSpan(origin_ns, origin_ns, end_ns).refuse_outside(path, stretch)

    def reports() -> Iterator[DataContainer]:
        first_ns, last_ns = stretch.bounds_ns(origin_ns)
        with _opened(path) as file:
            for report in file.everything(scope, sensor):
                if not stretch or first_ns <= report.stamp_ns <= last_ns:
                    yield report

    return origin_ns, reports()


@contextmanager
def _opened(path: Path) -> Iterator[StoreFile]:
    try:
        with closing(StoreFile(path)) as file:
            yield file
    except (sqlite3.Error, ValueError) as error:
        raise UserError(f"{path}: {error}.") from None
