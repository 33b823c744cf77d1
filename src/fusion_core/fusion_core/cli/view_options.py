"""Declares the options that `fusion view` and `fusion run --view` share."""

from typing import Annotated

import typer

Plots = Annotated[
    list[str] | None,
    typer.Option("--plot", metavar="SENSOR.KEY", help="Plot this number too. May be repeated."),
]
Map = Annotated[
    bool, typer.Option("--map", help="Show the route on a map, fetched from OpenStreetMap.")
]
Web = Annotated[
    bool, typer.Option("--web", help="Show it in a browser, as is done without a screen.")
]
Port = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, max=65535, help="Serve the browser here, not on a free port."),
]
