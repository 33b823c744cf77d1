"""`fusion replay`."""

from pathlib import Path
from typing import Annotated

import typer

from fusion_core.adapters.stretch import Stretch
from fusion_core.cli.lockstep import guarded
from fusion_core.cli.options import (
    Added,
    From,
    Inputs,
    Only,
    Overwrite,
    Patience,
    PluginFolder,
    Settings,
    StandardTopics,
    To,
    Vehicle,
)
from fusion_core.cli.progress import progress
from fusion_core.cli.run_profile import choose_profile
from fusion_core.cli.terminal import exit_if_failed, say
from fusion_core.engine.loading.plugin_choice import PluginChoice
from fusion_core.engine.process.collector import calm_collector
from fusion_core.engine.stall_watch import PATIENCE_S
from fusion_core.errors import UserError


def replay(
    inputs: Inputs,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Gets a ROS 2 bag and report.html. Optional with --exact."
        ),
    ] = None,
    vehicle: Vehicle = None,
    plugin: Added = None,
    only: Only = None,
    plugin_dir: PluginFolder = None,
    settings: Settings = None,
    from_s: From = None,
    to_s: To = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="SENSOR:START-END", help="Withhold it for these seconds of the run."),
    ] = None,
    overwrite: Overwrite = False,
    standard_topics: StandardTopics = False,
    patience: Patience = PATIENCE_S,
    exact: Annotated[
        bool, typer.Option("--exact", help="Run a live recording's steps as they ran, bit for bit.")
    ] = False,
    other_code: Annotated[
        list[str] | None,
        typer.Option(metavar="PLUGIN", help="With --exact: go on though its code has changed."),
    ] = None,
    unfinished: Annotated[
        bool,
        typer.Option("--unfinished", help="With --exact: also run steps that hung or crashed."),
    ] = False,
) -> None:
    """Run the plugins over recordings, as fast as the CPU allows."""
    from fusion_core.adapters.recorded import RecordedInput
    from fusion_core.analysis import result
    from fusion_core.analysis.out_folder import REPORT_NAME
    from fusion_core.analysis.report.summary import summary
    from fusion_core.engine.replay import Options

    stretch = Stretch(from_s, to_s)
    if exact:
        from fusion_core.cli.exact import GivenCode, replay_exactly

        if len(inputs) > 1 or drop or stretch:
            raise UserError(
                "--exact replays one recording as it was: no second one, no --drop, and no "
                "--from or --to."
            )
        code = GivenCode(
            vehicle, plugin or (), plugin_dir, only or (), other_code or (), settings or ()
        )
        options = Options(overwrite, standard_topics=standard_topics)
        replay_exactly(inputs[0], code, out and out.absolute(), options, unfinished=unfinished)
        return
    if other_code or unfinished:
        raise UserError("--other-code and --unfinished go with --exact.")
    if out is None:
        raise UserError("Give a folder for the result, with --out DIR.")
    # All paths are settled before any plugin runs, since one may change the working folder.
    profile, out = choose_profile(inputs, vehicle, plugin, only, plugin_dir), out.absolute()
    source = RecordedInput(inputs, profile, stretch=stretch)
    with guarded(patience):
        choice = PluginChoice.of(plugin, only, plugin_dir, settings)
        plugins = choice.load(profile, patience)
        profile = choice.as_run(profile, plugins)
        calm_collector()
        with progress("Replaying") as on_progress:
            options = Options(overwrite, drop or (), standard_topics, False, patience, on_progress)
            digest = result.replay(source, profile, plugins, out, options)
    for line in summary(digest, source.labels, source.findings):
        say(line)
    say(f"Report: {out / REPORT_NAME}")
    exit_if_failed(digest.failures)
