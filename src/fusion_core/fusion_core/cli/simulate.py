"""`fusion simulate`."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from fusion_core.adapters.simulator import (
    SIMULATED_PROFILE,
    VERDICT_HEADINGS,
    Drive,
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

_MAX_SEEDS, _MAX_CASES = 10_000, 2000


def simulate(
    scenarios: Annotated[
        list[str],
        typer.Argument(metavar="SCENARIO...", help="A name, a .yaml or .xosc file, or all."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Gets a ROS 2 bag and report.html of the first seed."),
    ] = None,
    vehicle: Annotated[
        str, typer.Option(metavar="PROFILE", help="A profile's file, or a bundled profile's name.")
    ] = SIMULATED_PROFILE,
    seed: Annotated[int, typer.Option(help="For the sensors' noise, and the ranges.")] = 1,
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
    by_file = [simulator.cases(name) for name in names]
    cases = list(dict.fromkeys(case for each in by_file for case in each))
    if len(cases) > _MAX_CASES:
        raise UserError(
            f"That is {len(cases):,} scenarios, and this command takes {_MAX_CASES:,}. Name some, "
            f"as {max(by_file, key=len)[0].path}#1-20, or give them to `fusion evaluate`."
        )
    if len({(each.path.stem, each.suffix) for each in cases}) < len(cases):
        raise UserError("Two of these scenarios have the same name. Rename one.")
    # All files are read first, so that a mistake in the last does not come after minutes.
    drives = {each[0]: simulator.drive(str(each[0]), seed) for each in by_file}
    options = Options(overwrite, (), standard_topics, inputs_only, patience)
    failed: list[str] = []
    failures: dict[str, str] = {}
    with guarded(patience), ExitStack() as stack:
        choice = PluginChoice.of(plugin, only, plugin_dir, settings)
        plugins = choice.load(profile, patience)
        running = [spec.name for spec in plugins]
        for name in set(without or ()) - {*running, *(each.needs for each in drives.values())}:
            raise UserError(f"No plugin '{name}' runs. {choices(name, running)}")
        for each in drives.values():
            _check_needs(each, {*running, *profile.plugins, *(without or ())})
        plugins = [spec for spec in plugins if spec.name not in (without or ())]
        profile = choice.as_run(profile, plugins)
        calm_collector()
        log = logging.getLogger("fusion")
        stack.callback(log.setLevel, log.level)
        for case in cases:
            log.setLevel(logging.INFO)
            first = drives.pop(case, None) or simulator.drive(str(case), seed)
            say(f"{first.name}: {first.description}".rstrip(": "))
            if first.varied:
                say(f"With {', '.join(map(_value_words, first.varied.items()))}.")
            if out:
                folder = out / first.name if len(cases) > 1 else out
                own = replay(first, profile, plugins, folder, options).failures
            else:
                own = Replay(first, profile, plugins, (), options).play()
            runs = {seed: _Run(first.verdicts(), list(own))}
            failures |= own
            # The other seeds would say the same again.
            log.setLevel(logging.ERROR)
            for other in range(seed + 1, seed + seeds):
                drive = simulator.drive(str(case), other)
                own = Replay(drive, profile, plugins, (), options).play()
                runs[other] = _Run(drive.verdicts(), list(own))
                failures |= own
            if not _show(runs):
                failed.append(first.name)
    say(f"Failed: {', '.join(failed)}." if failed else f"Passed: {len(cases)} of {len(cases)}.")
    if out:
        say(f"Reports: {out}")
    exit_if_failed(failures)
    if failed:
        raise typer.Exit(1)


class _Run(NamedTuple):
    """What has come of one seed."""

    verdicts: list[Verdict]
    failed_parts: list[str]

    @property
    def passes(self) -> bool:
        return not self.failed_parts and all(each.passes for each in self.verdicts)


def _check_needs(drive: Drive, plugins: set[str]) -> None:
    try:
        drive.check_needs(plugins)
    except UserError as error:
        ways = f"Add it with --plugin, or say --without {drive.needs}."
        raise UserError(f"{error} {ways}") from None


def _value_words(varied: tuple[str, float | str]) -> str:
    name, value = varied
    return f"{name} = {value}" if isinstance(value, str) else f"{name} = {value:g}"


def _show(by_seed: dict[int, _Run]) -> bool:
    """Each criterion at its worst. True if all pass, and no plugin has failed."""
    verdicts = zip(*(each.verdicts for each in by_seed.values()), strict=True)
    show_table(VERDICT_HEADINGS, [min(each, key=_margin).cells() for each in verdicts])
    for name in dict.fromkeys(name for each in by_seed.values() for name in each.failed_parts):
        say(f"FAIL: {name} has failed, whatever the criteria say.")
    failing = [str(seed) for seed, each in by_seed.items() if not each.passes]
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
