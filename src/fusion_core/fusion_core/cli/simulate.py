"""`fusion simulate`."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from fusion_core.adapters.simulator import (
    SIMULATED_PROFILE,
    VERDICT_HEADINGS,
    Verdict,
    make_simulator,
)
from fusion_core.cli.lockstep import guarded
from fusion_core.cli.options import (
    Added,
    Only,
    Overwrite,
    Patience,
    PluginFolder,
    Settings,
    StandardTopics,
)
from fusion_core.cli.terminal import exit_if_failed, say, show_table
from fusion_core.engine.loading.plugin_choice import PluginChoice
from fusion_core.engine.process.collector import calm_collector
from fusion_core.engine.stall_watch import PATIENCE_S
from fusion_core.errors import UserError, choices
from fusion_core.profile.profile import Profile

_MAX_SEEDS = 10_000


def simulate(
    scenarios: Annotated[
        list[str], typer.Argument(metavar="SCENARIO...", help="A name, a file, or all.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Gets a ROS 2 bag and report.html of the first seed."),
    ] = None,
    vehicle: Annotated[
        str, typer.Option(metavar="PROFILE", help="A profile's file, or a bundled profile's name.")
    ] = SIMULATED_PROFILE,
    seed: Annotated[int, typer.Option(help="For the sensors' noise.")] = 1,
    seeds: Annotated[
        int, typer.Option(min=1, max=_MAX_SEEDS, help="Run this many, and show the worst.")
    ] = 1,
    without: Annotated[
        list[str] | None, typer.Option(metavar="PLUGIN", help="Leave it out. May be repeated.")
    ] = None,
    plugin: Added = None,
    only: Only = None,
    plugin_dir: PluginFolder = None,
    settings: Settings = None,
    overwrite: Overwrite = False,
    standard_topics: StandardTopics = False,
    inputs_only: Annotated[
        bool, typer.Option("--inputs-only", help="Put only the sensors' reports into the bag.")
    ] = False,
    patience: Patience = PATIENCE_S,
) -> None:
    """Run scenarios in closed loop on the simulated truck, with pass or fail."""
    from fusion_core.analysis.result import replay
    from fusion_core.engine.replay import Options, Replay

    profile, out = Profile(vehicle), out and out.absolute()
    simulator = make_simulator(profile)
    names = [
        each for name in scenarios for each in (simulator.scenarios() if name == "all" else [name])
    ]
    # All are read first, so that a mistake in the last does not come after minutes.
    drives = [simulator.drive(name, seed) for name in dict.fromkeys(names)]
    if len({drive.name for drive in drives}) < len(drives):
        raise UserError("Two of these scenarios have the same name. Rename one.")
    options = Options(overwrite, (), standard_topics, inputs_only, patience)
    failed: list[str] = []
    failures: dict[str, str] = {}
    with guarded(patience), ExitStack() as stack:
        choice = PluginChoice.of(plugin, only, plugin_dir, settings)
        plugins = choice.load(profile, patience)
        for name in set(without or ()) - {spec.name for spec in plugins}:
            raise UserError(f"No plugin '{name}' runs. {choices(name, [s.name for s in plugins])}")
        plugins = [spec for spec in plugins if spec.name not in (without or ())]
        profile = choice.as_run(profile, plugins)
        calm_collector()
        log = logging.getLogger("fusion")
        stack.callback(log.setLevel, log.level)
        for first in drives:
            log.setLevel(logging.INFO)
            say(f"{first.name}: {first.description}".rstrip(": "))
            if out:
                folder = out / first.name if len(drives) > 1 else out
                failures |= replay(first, profile, plugins, folder, options).failures
            else:
                failures |= Replay(first, profile, plugins, (), options).play()
            verdicts = {seed: first.verdicts()}
            # The other seeds would say the same again.
            log.setLevel(logging.ERROR)
            for other in range(seed + 1, seed + seeds):
                drive = simulator.drive(str(first.paths[0]), other)
                failures |= Replay(drive, profile, plugins, (), options).play()
                verdicts[other] = drive.verdicts()
            if not _show(verdicts):
                failed.append(first.name)
    say(f"Failed: {', '.join(failed)}." if failed else f"Passed: {len(drives)} of {len(drives)}.")
    if out:
        say(f"Reports: {out}")
    exit_if_failed(failures)
    if failed:
        raise typer.Exit(1)


def _show(by_seed: dict[int, list[Verdict]]) -> bool:
    """Each criterion at its worst. True if all pass."""
    worst = [min(each, key=_margin) for each in zip(*by_seed.values(), strict=True)]
    show_table(VERDICT_HEADINGS, [verdict.cells() for verdict in worst])
    failing = [str(seed) for seed, each in by_seed.items() if not _all_pass(each)]
    if len(by_seed) > 1:
        say(
            f"Fails with the seeds {', '.join(failing)}."
            if failing
            else f"Passes {len(by_seed)} seeds."
        )
    say("")
    return not failing


def _margin(verdict: Verdict) -> float:
    return float("-inf") if verdict.margin is None else verdict.margin


def _all_pass(verdicts: Sequence[Verdict]) -> bool:
    return all(each.passes for each in verdicts)
