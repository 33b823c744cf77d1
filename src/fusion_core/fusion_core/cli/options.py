"""Declares the arguments and options that several subcommands share."""

from pathlib import Path
from typing import Annotated

import typer

Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT...", help="Recordings; several are merged by time.")
]
Vehicle = Annotated[
    str | None,
    typer.Option(
        metavar="PROFILE",
        help="A profile's file, or a bundled name. By default the bag's own, or truck.",
    ),
]
Added = Annotated[
    list[str] | None,
    typer.Option("--plugin", metavar="NAME_OR_FILE", help="Run this plugin too. May be repeated."),
]
Only = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME_OR_FILE", help="Run this instead of the profile's. May be repeated."
    ),
]
PluginFolder = Annotated[
    Path | None,
    typer.Option("--plugin-dir", metavar="DIR", help="Run the plugins in this folder too."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="PLUGIN.PARAMETER=VALUE",
        help="Give a plugin's parameter this value. May be repeated.",
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result in DIR.")]
StandardTopics = Annotated[
    bool,
    typer.Option(
        "--standard-topics", help="Add tf, markers and the like, for Foxglove and others."
    ),
]
Patience = Annotated[
    float,
    typer.Option(
        metavar="SECONDS", min=0.1, max=86_400, help="A plugin's step that takes longer is stuck."
    ),
]
From = Annotated[
    float | None, typer.Option("--from", metavar="SECONDS", help="Begin this far into the run.")
]
To = Annotated[
    float | None, typer.Option("--to", metavar="SECONDS", help="End this far into the run.")
]
