"""The entry point of the `fusion` command, which registers its subcommands."""

import io
import sys
from typing import Any

import typer
from typer.core import TyperCommand

from fusion_core.cli.clip import clip
from fusion_core.cli.diff import diff
from fusion_core.cli.evaluate import evaluate
from fusion_core.cli.explain import explain
from fusion_core.cli.export import export
from fusion_core.cli.find import find
from fusion_core.cli.inspect import inspect
from fusion_core.cli.new import new
from fusion_core.cli.replay import replay
from fusion_core.cli.run import run
from fusion_core.cli.simulate import simulate
from fusion_core.cli.terminal import show_log, tell
from fusion_core.cli.view import view
from fusion_core.engine.process.signals import leave
from fusion_core.errors import UserError

# As for a wrong argument. A run that works, but in which a plugin fails, gives 1.
_USER_ERROR_STATUS = 2
# A user may well want several of these. Of other options the last counts, as is usual.
_ONCE_ONLY = (
    "--sensor",
    "--echo",
    "--vehicle",
    "--plugin-dir",
    "--lap",
    "--at",
    "--where",
    "--against",
)


class _Command(TyperCommand):
    """Refuses a repeated option of which the parser would silently keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if option.opts[0] in _ONCE_ONLY and not option.multiple and given.count(option) > 1:
                raise UserError(
                    f"{option.opts[0]} is given {given.count(option)} times, and takes one. "
                    "Run the command once for each."
                )
        return super().parse_args(ctx, args)


app = typer.Typer(
    help="Sensor fusion for trucks: run plugins on recordings or live, and look at the data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    replay,
    run,
    simulate,
    evaluate,
    clip,
    inspect,
    export,
    find,
    view,
    explain,
    diff,
    new,
):
    app.command(cls=_Command)(command)


def main() -> None:
    """Runs the command line. A user's mistake ends it with one message and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    show_log()
    try:
        app(prog_name="fusion")
    except (UserError, OSError) as error:
        tell(f"error: {error}")
        leave(_USER_ERROR_STATUS)
    except SystemExit as end:
        leave(int(end.code or 0))
