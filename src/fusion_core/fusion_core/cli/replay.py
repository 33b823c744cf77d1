"""`fusion replay`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from fusion_core.cli.options import Added, Inputs, Only, Vehicle
from fusion_core.cli.terminal import progress, say, tell
from fusion_core.errors import UserError
from fusion_core.freeze_alarm import freeze_alarm
from fusion_core.loading.choice import choose_plugins
from fusion_core.loading.folder import Folder
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.runs.stall_watch import PATIENCE_S, StuckError, import_watched

_MOST_PATIENCE_S = 86_400
_FREEZE_MARGIN_S = 3.0


def replay(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a ROS 2 bag and report.html.")],
    vehicle: Vehicle = DEFAULT_PROFILE,
    plugin: Added = None,
    only: Only = None,
    plugin_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Run the plugins in this folder too.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="PLUGIN.PARAMETER=VALUE", help="May be repeated."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier result in DIR.")
    ] = False,
    patience: Annotated[
        float, typer.Option(metavar="SECONDS", help="A plugin's step that takes longer is stuck.")
    ] = PATIENCE_S,
) -> None:
    """Run the plugins over recordings, as fast as the CPU allows."""
    from fusion_core.inputs.recorded import RecordedInput
    from fusion_core.report.page import route_summary
    from fusion_core.runs import replay as engine
    from fusion_core.runs.out_folder import REPORT_NAME

    # Like Ctrl-C, so that the unfinished result is cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not 0 < patience <= _MOST_PATIENCE_S:
        raise UserError(f"--patience must be above 0, and {_MOST_PATIENCE_S} s at most.")
    profile, folder = Profile(vehicle), Folder(plugin_dir) if plugin_dir else None
    try:
        # Later than the watch on the steps, which gives the better message where it can run.
        with freeze_alarm(patience + _FREEZE_MARGIN_S, sys.stderr):
            plugins = import_watched(
                lambda: choose_plugins(profile, plugin or (), only or (), folder, settings or ()),
                patience,
            )
            source = RecordedInput(inputs, profile)
            with progress("Replaying") as on_progress:
                digest = engine.replay(
                    source, profile, plugins, out,
                    overwrite=overwrite, patience_s=patience, on_progress=on_progress,
                )  # fmt: skip
    except StuckError as stuck:
        exit_if_failed({stuck.plugin: stuck.failure})
    counts = {sensor: cadence.count for sensor, cadence in digest.table.cadences.items()}
    given = sum(counts[sensor] for sensor in digest.inputs)
    say(f"Replayed {digest.table.duration_s:,.1f} s with {given:,} reports.")
    for label in source.labels:
        say(label)
    if source.findings.skipped:
        say(f"Skipped {source.findings.skipped.total():,} damaged or invalid messages.")
    for sensor in sorted(counts.keys() - digest.inputs):
        route = f"; {route_summary(digest.routes[sensor].last)}" if sensor in digest.routes else ""
        say(f"{sensor}: {counts[sensor]:,} reports{route}")
    say(f"Report: {(out / REPORT_NAME).absolute()}")
    exit_if_failed(digest.failures)


def exit_if_failed(failures: dict[str, str]) -> None:
    for name, failure in failures.items():
        tell(f"error: {name} failed: {failure}")
    if failures:
        raise typer.Exit(1)
