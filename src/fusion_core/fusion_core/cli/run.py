"""`fusion run`."""

import faulthandler
import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from fusion_core.analysis.viewer.settings import ViewSettings, check_installed
from fusion_core.cli.echo import Echo
from fusion_core.cli.health_table import health_table
from fusion_core.cli.options import Added, Only, Vehicle
from fusion_core.cli.run_profile import choose_profile
from fusion_core.cli.terminal import exit_if_failed, tell
from fusion_core.cli.view_options import Map, Plots, Port, Web
from fusion_core.data.topics import REQUEST_PREFIX
from fusion_core.engine.loading.choice import choose_entries
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.process.collector import calm_collector
from fusion_core.engine.process.exit_guard import exit_guard
from fusion_core.engine.process.signals import stop_on_signals
from fusion_core.engine.scheduling.task import SWITCH_INTERVAL_S
from fusion_core.errors import UserError, choices
from fusion_core.profile.carried import with_plugins

_NETWORKS = ("localhost", "subnet")


def run(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[INPUT...]", help="Play these in real time instead of listening."),
    ] = None,
    vehicle: Vehicle = None,
    plugin: Added = None,
    only: Only = None,
    plugin_dir: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Run the plugins in this folder too, as it changes."),
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the run there, as a ROS 2 bag.")
    ] = None,
    table: Annotated[
        bool | None,
        typer.Option("--table/--no-table", help="Show the health. On a terminal it is on."),
    ] = None,
    echo: Annotated[
        str | None, typer.Option(metavar="SENSOR", help="Print its reports as JSON Lines.")
    ] = None,
    rate: Annotated[float, typer.Option(help="Play this many times faster.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Play again and again.")] = False,
    network: Annotated[
        str, typer.Option(metavar="localhost|subnet", help="Where to look for ROS topics.")
    ] = "localhost",
    armed: Annotated[bool, typer.Option("--armed", help="Let commands reach the truck.")] = False,
    view: Annotated[bool, typer.Option("--view", help="Watch it in the viewer.")] = False,
    plot: Plots = None,
    has_map: Map = False,
    web: Web = False,
    port: Port = None,
) -> None:
    """Run the plugins live, in one process, until Ctrl-C."""
    stop = stop_on_signals()
    from fusion_core.adapters.player import Player
    from fusion_core.adapters.recorded import RecordedInput
    from fusion_core.analysis.viewer.live_feed import LiveFeed
    from fusion_core.engine.live import LiveRun

    if network not in _NETWORKS:
        raise UserError(f"No network '{network}'. {choices(network, _NETWORKS)}")
    if not inputs and (loop or rate != 1.0):
        raise UserError("--rate and --loop need a recording to play.")
    if view:
        check_installed()
    elif plot or has_map or web or port:
        raise UserError("--plot, --map, --web and --port go with --view.")
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = network.upper()
    profile = choose_profile(inputs or (), vehicle, plugin, only, plugin_dir)
    folder = Folder(plugin_dir) if plugin_dir else None
    plugins = choose_entries(profile, plugin or (), only or (), folder)
    profile = with_plugins(profile, plugins)
    player = Player(RecordedInput(inputs, profile), profile, rate, loop) if inputs else None
    if table is None:
        table = sys.stderr.isatty() and not (echo and sys.stdout.isatty())
    faulthandler.enable()
    settings = ViewSettings(plot or (), None, has_map, web, port)
    feed = LiveFeed(profile, player.labels if player else [], settings) if view else None
    with (
        feed or nullcontext(),
        Echo(echo, stop) as watch,
        health_table(table) as show,
        exit_guard(),
    ):
        live = LiveRun(
            profile,
            player,
            stop,
            watch=watch,
            view=feed.add if feed else None,
            show=show,
            folder=folder,
            armed=armed,
        )
        calm_collector(is_live=True)
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        live.run(plugins, record and record.absolute())
    counts = {each.sensor: each.counts.received for each in live.engine.store.sensors()}
    tell(f"Reports: {', '.join(f'{name} {n:,}' for name, n in counts.items()) or 'none'}.")
    if echo and echo not in counts and not echo.startswith(REQUEST_PREFIX):
        tell(f"warning: There was no '{echo}' to echo. {choices(echo, counts)}")
    exit_if_failed(live.engine.failures())
