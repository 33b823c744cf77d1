"""`fusion clip`."""

import logging
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fusion_core.cli.lockstep import guarded
from fusion_core.cli.options import (
    Added,
    Inputs,
    Only,
    Overwrite,
    Patience,
    PluginFolder,
    Settings,
    Vehicle,
)
from fusion_core.cli.progress import progress
from fusion_core.cli.run_profile import choose_profile
from fusion_core.cli.terminal import exit_if_failed, say, tell
from fusion_core.engine.loading.plugin_choice import PluginChoice
from fusion_core.engine.process.collector import calm_collector
from fusion_core.engine.stall_watch import PATIENCE_S
from fusion_core.profile.profile import Profile

if TYPE_CHECKING:
    from fusion_core.analysis.interventions import Intervention

log = logging.getLogger("fusion")

_MAX_WARM_UP_S = 1e6


def clip(
    inputs: Inputs,
    from_s: Annotated[float, typer.Option("--from", metavar="SECONDS", help="Into the run.")],
    to_s: Annotated[float, typer.Option("--to", metavar="SECONDS", help="Into the run.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a ROS 2 bag and report.html.")],
    vehicle: Vehicle = None,
    plugin: Added = None,
    only: Only = None,
    plugin_dir: PluginFolder = None,
    settings: Settings = None,
    warm_up: Annotated[
        int | None,
        typer.Option(
            metavar="SECONDS", min=0, max=_MAX_WARM_UP_S, help="By default as much as is needed."
        ),
    ] = None,
    overwrite: Overwrite = False,
    patience: Patience = PATIENCE_S,
) -> None:
    """Cut a stretch out of a drive, with its profile and a warm-up for the plugins."""
    from fusion_core.analysis.cache.folder import default_cache
    from fusion_core.analysis.clip import WARM_UPS_S, Clipper
    from fusion_core.analysis.drives import profile_beside, settled_vehicle
    from fusion_core.engine.replay import Options

    if not vehicle and (vehicle := profile_beside(inputs)):
        log.info("Using the profile beside it, %s.", vehicle)
    profile = choose_profile(inputs, vehicle := settled_vehicle(vehicle), plugin, only, plugin_dir)
    choice, folder = PluginChoice.of(plugin, only, plugin_dir, settings), out.absolute()
    # A plugin may change the working folder.
    inputs = [each.absolute() for each in inputs]
    calm_collector()
    with guarded(patience), progress("Replaying") as on_progress:
        options = Options(overwrite, patience_s=patience, on_progress=on_progress)
        clipper = Clipper(inputs, vehicle, profile, choice, from_s, to_s, options, default_cache())
        made = clipper.write(folder, WARM_UPS_S if warm_up is None else [warm_up])
    end_s = round(made.end_s, 1)
    say(f"{out} holds {from_s:g} to {end_s:g} s, after a warm-up from {made.start_s:g} s.")
    for each in made.interventions:
        say(f"  {each}")
    if made.differences:
        tell("warning: The clip's interventions still differ from the whole run's:")
        for change in made.differences:
            tell(f"  {change.kind}: {change}")
        if made.start_s > 0:
            tell("A longer --warm-up may help.")
    else:
        say(f"The whole run has {'the same' if made.interventions else 'no'} interventions there.")
    at = (
        f"{max(made.interventions, key=lambda e: e.severity).start_s:.2f}"
        if made.interventions
        else f"{from_s:g}"
    )
    say(f"To see why: {shlex.join(['fusion', 'explain', str(out), '--at', at])}")
    if made.interventions:
        say(
            _test(
                out,
                profile,
                choice,
                max(made.interventions, key=lambda each: each.severity),
                from_s,
            )
        )
    exit_if_failed(made.failures)


def _test(
    out: Path, profile: Profile, choice: PluginChoice, unwanted: "Intervention", from_s: float
) -> str:
    """A test that fails for as long as there is such an intervention. The clip has the settings."""
    entries, of_folder = choice.entries(profile)
    named = (each.file for name, each in entries.items() if each.file and name not in of_folder)
    files = list(dict.fromkeys(Path(os.path.relpath(each)).as_posix() for each in named))
    arguments = [repr(out.as_posix()), *([f"plugins={files!r}"] if files else [])]
    arguments += [f"plugin_dir={choice.folder.as_posix()!r}"] if choice.folder else []
    which = f"{unwanted.function!r}, {unwanted.actuator!r}, from_s={from_s:g}"
    return (
        "If it is false, this test fails until it is gone:\n"
        "from fusion_core.api import replay\n\n\n"
        "def test_no_false_intervention():\n"
        f"    assert replay({', '.join(arguments)}).interventions({which}) == []"
    )
