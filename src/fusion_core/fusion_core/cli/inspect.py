"""`fusion inspect`, which lists what a recording or a store file holds."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timezone
from itertools import chain
from pathlib import Path
from typing import Annotated, Protocol

import typer

from fusion_core import discovery
from fusion_core.adapters.findings import Findings
from fusion_core.adapters.stretch import RunSpan
from fusion_core.analysis.report.sensor_table import HEADINGS, SensorTable
from fusion_core.cli.options import Inputs, Vehicle
from fusion_core.cli.run_profile import profile_to_read
from fusion_core.cli.terminal import say, show_table
from fusion_core.clock import SECOND_NS
from fusion_core.errors import UserError


class Survey(Protocol):
    """What the `can` adapter finds in recordings, given only databases."""

    findings: Findings

    @property
    def headings(self) -> Sequence[str]: ...

    @property
    def summary(self) -> str: ...

    @property
    def flaws(self) -> Mapping[str, str]: ...

    def rows(self) -> Iterable[Sequence[str]]: ...

    def write_profile(self, path: Path) -> None: ...


def inspect(
    inputs: Inputs,
    vehicle: Vehicle = None,
    dbc: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="List the CAN messages and signals of this database, with no profile. "
            "May be repeated.",
        ),
    ] = None,
    write_profile: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With --dbc: write a profile that reads them all."),
    ] = None,
) -> None:
    """List a recording's sensors, keys, units, rates and gaps, and what was not decoded."""
    if dbc and vehicle:
        raise UserError("--dbc takes the place of a profile. Leave out either it or --vehicle.")
    if write_profile and not dbc:
        raise UserError("--write-profile needs the bus's database. Give it with --dbc FILE.")
    if write_profile and write_profile.exists():
        raise UserError(f"{write_profile} exists already. Remove it, or give another name.")
    if dbc:
        _show_signals(inputs, dbc, write_profile)
    else:
        _show_sensors(inputs, vehicle)


def _show_signals(inputs: list[Path], databases: list[Path], profile: Path | None) -> None:
    survey: Survey = discovery.load(discovery.ADAPTERS, "can").survey(inputs, databases)
    if profile:
        # First, since a pager that is closed early ends the command.
        survey.write_profile(profile)
    say(f"{survey.summary}\n")
    show_table(survey.headings, survey.rows())
    if survey.flaws:
        say("")
        show_table(("Flawed in the database", "Cause"), survey.flaws.items())
    _show_findings(survey.findings)
    if profile:
        say(f"\nWrote {profile}. Use it with --vehicle.")


def _show_sensors(inputs: list[Path], vehicle: str | None) -> None:
    from fusion_core.adapters.recorded import RecordedInput
    from fusion_core.backends.store_file import is_store_file
    from fusion_core.cli.store_files import show_laps

    if len(inputs) == 1 and is_store_file(inputs[0]):
        show_laps(inputs[0])
        return
    source = RecordedInput(inputs, profile_to_read(inputs, vehicle), outputs=True)
    # After its first report, the origin is known without another look.
    arrivals = iter(source)
    first, table = next(arrivals), SensorTable(source.origin_ns)
    for arrival_ns, report in chain([first], arrivals):
        table.add(arrival_ns, report)
    start = datetime.fromtimestamp((table.first_ns or 0) // SECOND_NS, timezone.utc)
    sentences = [f"{table.duration_s:,.1f} s from {start:%Y-%m-%d %H:%M:%S} UTC."]
    if source.cut_from:
        span = RunSpan(*source.cut_from, table.end_ns)
        sentences.append(f"It is cut from a longer run, in which it {span}.")
    say(" ".join([*sentences, *source.labels]))
    say("")
    show_table(HEADINGS, table.rows())
    _show_findings(source.findings)


def _show_findings(findings: Findings) -> None:
    for title, counts in (("Damaged or invalid", findings.skipped), ("Not used", findings.unused)):
        if counts:
            say("")
            show_table(
                (title, "Messages"), [(what, f"{n:,}") for what, n in sorted(counts.items())]
            )
    for doubt in findings.doubts:
        say(f"\n{doubt}")
