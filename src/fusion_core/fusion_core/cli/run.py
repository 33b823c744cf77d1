"""`fusion run`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from fusion_core.cli.echo import Echo
from fusion_core.cli.options import Added, Only, Vehicle
from fusion_core.cli.replay import exit_if_failed
from fusion_core.cli.terminal import tell
from fusion_core.errors import UserError, choices
from fusion_core.plugin.spec import choose_plugins
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.signals import stop_on_signals
from fusion_core.wire.topics import REQUEST_PREFIX

_NETWORKS = ("localhost", "subnet")


def run(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[INPUT...]", help="Play these in real time instead of listening."),
    ] = None,
    vehicle: Vehicle = DEFAULT_PROFILE,
    plugin: Added = None,
    only: Only = None,
    echo: Annotated[
        str | None, typer.Option(metavar="SENSOR", help="Print its reports as JSON Lines.")
    ] = None,
    rate: Annotated[float, typer.Option(help="Play this many times faster.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Play again and again.")] = False,
    network: Annotated[
        str, typer.Option(metavar="localhost|subnet", help="Where to look for ROS topics.")
    ] = "localhost",
    armed: Annotated[bool, typer.Option("--armed", help="Let commands reach the truck.")] = False,
) -> None:
    """Run the plugins live, in one process, until Ctrl-C."""
    stop = stop_on_signals()
    from fusion_core.inputs.player import Player
    from fusion_core.inputs.recorded import RecordedInput
    from fusion_core.runs.live import LiveRun

    if network not in _NETWORKS:
        raise UserError(f"No network '{network}'. {choices(network, _NETWORKS)}")
    if not inputs and (loop or rate != 1.0):
        raise UserError("--rate and --loop need a recording to play.")
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = network.upper()
    profile = Profile(vehicle)
    plugins = choose_plugins(profile, plugin or (), only or ())
    player = Player(RecordedInput(inputs, profile), rate, loop) if inputs else None
    with Echo(echo, stop) as watch:
        live = LiveRun(profile, player, watch, armed=armed)
        live.run(plugins, stop)
    counts = {each.sensor: each.counts.received for each in live.store.sensors()}
    tell(f"Reports: {', '.join(f'{name} {n:,}' for name, n in counts.items()) or 'none'}.")
    if echo and echo not in counts and not echo.startswith(REQUEST_PREFIX):
        tell(f"warning: There was no '{echo}' to echo. {choices(echo, counts)}")
    exit_if_failed(live.host.failures())
