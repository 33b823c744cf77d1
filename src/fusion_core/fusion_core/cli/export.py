"""`fusion export`, which writes one sensor's reports as JSON Lines, CSV or Parquet."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from fusion_core.adapters.stretch import Stretch
from fusion_core.cli.export_formats import write_csv, write_jsonl
from fusion_core.cli.options import From, Inputs, To, Vehicle
from fusion_core.cli.run_profile import profile_to_read
from fusion_core.cli.terminal import tell
from fusion_core.data.container import DataContainer
from fusion_core.data.topics import ACTUATOR_PREFIX, REQUEST_PREFIX
from fusion_core.errors import UserError, choices
from fusion_core.profile.profile import Profile

if TYPE_CHECKING:
    from fusion_core.adapters.recorded import RecordedInput

# The reports, and from when their seconds count. That takes no time to tell once they are read.
_Reports = tuple[Iterator[DataContainer], Callable[[], int]]


class Format(str, Enum):
    """The choices of `--format`, which are also the files' suffixes."""

    JSONL = "jsonl"
    CSV = "csv"
    PARQUET = "parquet"


def export(
    inputs: Inputs,
    sensor: Annotated[str, typer.Option(metavar="NAME", help="A sensor, or a result.")],
    vehicle: Vehicle = None,
    from_s: From = None,
    to_s: To = None,
    output_format: Annotated[
        Format | None,
        typer.Option("--format", help="By default the suffix of --out, or else jsonl."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write this file. Parquet needs one.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE.")] = False,
    lap: Annotated[
        int | None, typer.Option(metavar="N", help="For a store file: this lap, not the last.")
    ] = None,
) -> None:
    """Print or write one sensor's reports, in the order in which they arrived."""
    stretch = Stretch(from_s, to_s)
    by_suffix = {f".{each.value}": each for each in Format}
    chosen = output_format or (by_suffix.get(out.suffix.lower()) if out else Format.JSONL)
    if chosen is None:
        raise UserError(
            f"Give --format, or end the name of {out} in one of {', '.join(by_suffix)}."
        )
    write = write_csv if chosen is Format.CSV else write_jsonl
    if out is None:
        if chosen is Format.PARQUET:
            raise UserError("Parquet is not text. Give a file for it, with --out FILE.")
        write(_reports(inputs, vehicle, sensor, stretch, lap)[0], sys.stdout)
        return
    _check_free(out, inputs, overwrite=overwrite)
    reports, origin_ns = _reports(inputs, vehicle, sensor, stretch, lap)
    with _draft_of(out) as draft:
        if chosen is Format.PARQUET:
            from fusion_core.cli.export_parquet import write_parquet

            write_parquet(reports, origin_ns, sensor, draft)
        else:
            with draft.open("w", encoding="utf-8", newline="") as stream:
                write(reports, stream)


def _check_free(out: Path, inputs: list[Path], *, overwrite: bool) -> None:
    if out.is_dir():
        raise UserError(f"{out} is a folder. Give --out the name of a file.")
    if not out.exists():
        return
    if not out.is_file():
        raise UserError(f"{out} is no plain file. To print the reports, leave out --out.")
    if any(each.exists() and each.samefile(out) for each in inputs):
        raise UserError(f"{out} is the input. Give --out another name.")
    if not overwrite:
        raise UserError(f"{out} exists already. Give another name, or add --overwrite.")


@contextmanager
def _draft_of(out: Path) -> Iterator[Path]:
    """Gives a file that takes the place of `out` once it is whole."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".fusion-", dir=out.parent) as folder:
        yield (draft := Path(folder, "draft"))
        draft.replace(out)


def _reports(
    inputs: list[Path], vehicle: str | None, sensor: str, stretch: Stretch, lap: int | None
) -> _Reports:
    from fusion_core.adapters.recorded import RecordedInput
    from fusion_core.backends.store_file import is_store_file
    from fusion_core.cli.store_files import stored_reports

    if len(inputs) == 1 and is_store_file(inputs[0]):
        origin_ns, reports = stored_reports(inputs[0], sensor, lap, stretch)
        return reports, lambda: origin_ns
    if lap is not None:
        raise UserError("--lap is for a store file. A recorded run's later laps are in DIR/part_N.")
    profile = profile_to_read(inputs, vehicle)
    source = RecordedInput(inputs, profile, outputs=True, stretch=stretch, sensors=[sensor])
    return _recorded_reports(source, profile, sensor, stretch), lambda: source.origin_ns


def _recorded_reports(
    source: "RecordedInput", profile: Profile, sensor: str, stretch: Stretch
) -> Iterator[DataContainer]:
    is_found = False
    for _, report in source:
        if not is_found:
            is_found = True
            source.narrow()
        yield report
    if is_found:
        return
    actuator = sensor.removeprefix(ACTUATOR_PREFIX).removeprefix(REQUEST_PREFIX)
    if actuator in profile.actuators and actuator != sensor:
        tell(f"Nothing was asked of {actuator} {stretch if stretch else 'in this input'}.")
    elif sensor in (known := source.sensor_names()):
        tell(f"There is no report of '{sensor}' {stretch}.")
    elif actuator in profile.actuators:
        raise UserError(f"For an actuator, give --sensor {ACTUATOR_PREFIX}{sensor}.")
    else:
        problem = f"The input has no sensor '{sensor}'. {choices(sensor, known)}"
        raise UserError("\n".join([problem, *source.findings.doubts]))
