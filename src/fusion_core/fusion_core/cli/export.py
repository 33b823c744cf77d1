"""`fusion export`."""

import csv
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Annotated

import typer

from fusion_core.cli.formats import csv_cell, json_line
from fusion_core.cli.options import Inputs, Vehicle
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_KEYS, MAX_SENSORS
from fusion_core.errors import UserError, choices
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile


class Format(str, Enum):
    JSONL = "jsonl"
    CSV = "csv"


def export(
    inputs: Inputs,
    sensor: Annotated[str, typer.Option(metavar="NAME", help="A sensor, or a result.")],
    vehicle: Vehicle = DEFAULT_PROFILE,
    output_format: Annotated[Format, typer.Option("--format")] = Format.JSONL,
) -> None:
    """Print one sensor's reports, in the order in which they arrived."""
    from fusion_core.inputs.recorded import RecordedInput

    source = RecordedInput(inputs, Profile(vehicle), outputs=True)

    def reports() -> Iterator[DataContainer]:
        others: set[str] = set()
        is_found = False
        for _, report in source:
            if report.sensor == sensor:
                is_found = True
                yield report
            elif len(others) < MAX_SENSORS:
                others.add(report.sensor)
        if not is_found:
            problem = f"The input has no sensor '{sensor}'. {choices(sensor, sorted(others))}"
            raise UserError("\n".join([problem, *source.findings.doubts]))

    if output_format is Format.CSV:
        _write_csv(reports)
    else:
        sys.stdout.writelines(map(json_line, reports()))


def _write_csv(reports: Callable[[], Iterator[DataContainer]]) -> None:
    # A first pass for the heading, since any report may bring a new key.
    keys: dict[str, None] = {}
    for report in reports():
        keys.update(dict.fromkeys(report))
        if len(keys) > MAX_KEYS:
            raise UserError(f"That would be over {MAX_KEYS} columns. Use --format jsonl.")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["stamp_ns", *map(csv_cell, keys)])
    for report in reports():
        writer.writerow([report.stamp_ns, *(csv_cell(report.get(key, "")) for key in keys)])
