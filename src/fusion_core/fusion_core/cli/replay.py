"""`fusion replay`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from fusion_core.cli.options import (
    Added,
    Inputs,
    Only,
    Overwrite,
    Patience,
    PluginFolder,
    Settings,
    StandardTopics,
    Vehicle,
)
from fusion_core.cli.terminal import progress, say, tell
from fusion_core.collector import calm_collector
from fusion_core.freeze_alarm import freeze_alarm
from fusion_core.loading.choice import choose_plugins
from fusion_core.loading.folder import Folder
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile
from fusion_core.recordings.notes import profile_for
from fusion_core.runs.stall_watch import PATIENCE_S, StuckError, import_watched

_FREEZE_MARGIN_S = 3.0
_STDERR = 2


def replay(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a ROS 2 bag and report.html.")],
    vehicle: Vehicle = None,
    plugin: Added = None,
    only: Only = None,
    plugin_dir: PluginFolder = None,
    settings: Settings = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="SENSOR:START-END", help="Withhold it for these seconds of the run."),
    ] = None,
    overwrite: Overwrite = False,
    standard_topics: StandardTopics = False,
    patience: Patience = PATIENCE_S,
) -> None:
    """Run the plugins over recordings, as fast as the CPU allows."""
    from fusion_core.inputs.recorded import RecordedInput
    from fusion_core.report.summary import summary
    from fusion_core.runs import replay as engine
    from fusion_core.runs.out_folder import REPORT_NAME

    profile = profile_for(inputs, vehicle)
    with guarded(patience):
        plugins = load_plugins(profile, plugin, only, plugin_dir, settings, patience)
        source = RecordedInput(inputs, profile)
        calm_collector()
        with progress("Replaying") as on_progress:
            options = engine.Options(
                overwrite, drop or (), standard_topics, False, patience, on_progress
            )
            digest = engine.replay(source, profile, plugins, out, options)
    for line in summary(digest, source.labels, source.findings):
        say(line)
    say(f"Report: {(out / REPORT_NAME).absolute()}")
    exit_if_failed(digest.failures)


@contextmanager
def guarded(patience_s: float) -> Iterator[None]:
    """Around plugins that run in lockstep: one that is stuck ends the command."""
    # Like Ctrl-C, so that the unfinished result is cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # Later than the watch on the steps, which gives the better message where it can run.
        with freeze_alarm(patience_s + _FREEZE_MARGIN_S, _STDERR):
            yield
    except StuckError as stuck:
        exit_if_failed({stuck.plugin: stuck.failure})


def load_plugins(
    profile: Profile,
    added: list[str] | None,
    only: list[str] | None,
    folder: Path | None,
    settings: list[str] | None,
    patience_s: float,
) -> list[PluginSpec]:
    watched = Folder(folder) if folder else None
    return import_watched(
        lambda: choose_plugins(profile, added or (), only or (), watched, settings or ()),
        patience_s,
    )


def exit_if_failed(failures: dict[str, str]) -> None:
    for name, failure in failures.items():
        tell(f"error: {name} failed: {failure}")
    if failures:
        raise typer.Exit(1)
