"""`fusion export`, which prints one sensor's reports as JSON Lines or CSV."""

import csv
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fusion_core.bags.notes import profile_for
from fusion_core.cli.export_formats import csv_cell, json_line
from fusion_core.cli.options import Inputs, Vehicle
from fusion_core.cli.terminal import tell
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_KEYS, MAX_SENSORS
from fusion_core.data.topics import ACTUATOR_PREFIX, REQUEST_PREFIX
from fusion_core.errors import UserError, choices
from fusion_core.profile.profile import Profile

# Each call starts from the beginning.
_Reports = Callable[[], Iterator[DataContainer]]


class Format(str, Enum):
    """The choices of `--format`."""

    JSONL = "jsonl"
    CSV = "csv"


def export(
    inputs: Inputs,
    sensor: Annotated[str, typer.Option(metavar="NAME", help="A sensor, or a result.")],
    vehicle: Vehicle = None,
    output_format: Annotated[Format, typer.Option("--format")] = Format.JSONL,
    lap: Annotated[
        int | None, typer.Option(metavar="N", help="For a store file: this lap, not the last.")
    ] = None,
) -> None:
    """Print one sensor's reports, in the order in which they arrived."""
    from fusion_core.backends.store_file import is_store_file
    from fusion_core.cli.store_files import stored_reports

    if len(inputs) == 1 and is_store_file(inputs[0]):
        reports: _Reports = partial(stored_reports, inputs[0], sensor, lap)
    elif lap is not None:
        raise UserError("--lap is for a store file. A recorded run's later laps are in DIR/part_N.")
    else:
        reports = _recorded_reports(inputs, profile_for(inputs, vehicle), sensor)
    if output_format is Format.CSV:
        _write_csv(reports)
    else:
        sys.stdout.writelines(map(json_line, reports()))


def _recorded_reports(inputs: list[Path], profile: Profile, sensor: str) -> _Reports:
    from fusion_core.adapters.recorded import RecordedInput

    source = RecordedInput(inputs, profile, outputs=True)

    def reports() -> Iterator[DataContainer]:
        others: set[str] = set()
        is_found = False
        for _, report in source:
            if report.sensor == sensor:
                is_found = True
                yield report
            elif len(others) < MAX_SENSORS:
                others.add(report.sensor)
        actuator = sensor.removeprefix(ACTUATOR_PREFIX).removeprefix(REQUEST_PREFIX)
        if not is_found and actuator in profile.actuators:
            if actuator == sensor:
                raise UserError(f"For an actuator, give --sensor {ACTUATOR_PREFIX}{sensor}.")
            tell(f"Nothing was asked of {actuator} in this input.")
        elif not is_found:
            problem = f"The input has no sensor '{sensor}'. {choices(sensor, sorted(others))}"
            raise UserError("\n".join([problem, *source.findings.doubts]))

    return reports


class _LineFeedWriter:
    """Prints rows with a bare line feed. `csv` quotes a carriage return only if rows end in one."""

    def write(self, row: str) -> None:
        sys.stdout.write(row.removesuffix("\r\n") + "\n")


def _write_csv(reports: _Reports) -> None:
    # A first pass for the heading, since any report may bring a new key.
    keys: dict[str, None] = {}
    for report in reports():
        keys.update(dict.fromkeys(report))
        if len(keys) > MAX_KEYS:
            raise UserError(f"That would be over {MAX_KEYS} columns. Use --format jsonl.")
    writer = csv.writer(_LineFeedWriter(), lineterminator="\r\n")
    writer.writerow(["stamp_ns", *map(csv_cell, keys)])
    for report in reports():
        writer.writerow([report.stamp_ns, *(csv_cell(report.get(key, "")) for key in keys)])
