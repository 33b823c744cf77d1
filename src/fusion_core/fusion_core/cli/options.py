"""Arguments that several subcommands share."""

from pathlib import Path
from typing import Annotated

import typer

Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT...", help="Recordings; several are merged by time.")
]
Vehicle = Annotated[
    str, typer.Option(metavar="PROFILE", help="A profile's file, or a bundled profile's name.")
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
