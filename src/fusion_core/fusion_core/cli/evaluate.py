"""`fusion evaluate`."""

import signal
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fusion_core.cli.options import Added, Only, Overwrite, Patience, PluginFolder, Settings
from fusion_core.cli.progress import progress
from fusion_core.cli.terminal import exit_if_failed, say, show_table, tell
from fusion_core.engine.loading.plugin_choice import PluginChoice
from fusion_core.engine.stall_watch import PATIENCE_S, StuckError

if TYPE_CHECKING:
    from fusion_core.analysis.evaluation.evaluation import Evaluation, Work

# Of each list. The report and the tables have the rest.
_MAX_SHOWN, _MAX_RANKED = 10, 3
_MAX_SEEDS = 10_000
_INTERRUPTED_STATUS = 130


def evaluate(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Recordings, scenarios, and folders of them."),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Gets the tables, junit.xml and report.html.")
    ],
    vehicle: Annotated[
        str | None,
        typer.Option(
            metavar="PROFILE", help="For all. By default each bag's own, or one beside it."
        ),
    ] = None,
    plugin: Added = None,
    only: Only = None,
    plugin_dir: PluginFolder = None,
    settings: Settings = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(metavar="PLUGIN.PARAMETER=A,B,C", help="Run each value. Several make a grid."),
    ] = None,
    seed: Annotated[
        int, typer.Option(help="A scenario's first seed, for its noise and its ranges.")
    ] = 1,
    seeds: Annotated[
        int, typer.Option(min=1, max=_MAX_SEEDS, help="Run each scenario with this many.")
    ] = 1,
    figures: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Python functions that give figures of your own."),
    ] = None,
    limit: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[WHERE:] COLUMN<=N", help="A run that breaks it fails. May be repeated."
        ),
    ] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="EARLIER", help="Show what has changed since then.")
    ] = None,
    bags: Annotated[
        bool, typer.Option("--bags", help="Also write each run's bag and report.")
    ] = False,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Run everything, and keep nothing.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Runs at once; by default one a core.")
    ] = None,
    overwrite: Overwrite = False,
    patience: Patience = PATIENCE_S,
) -> None:
    """Run the plugins over many drives and parameters, and judge them. Only what changed runs."""
    from fusion_core.analysis.cache.folder import default_cache
    from fusion_core.analysis.drives import WORST
    from fusion_core.analysis.evaluation import evaluate as batch
    from fusion_core.analysis.out_folder import REPORT_NAME

    request = batch.Request(
        inputs,
        out,
        vehicle,
        PluginChoice.of(plugin, only, plugin_dir, settings),
        sweep or (),
        range(seed, seed + seeds),
        tuple(figures or ()),
        limit or (),
        against,
        bags,
        None if no_cache else default_cache(),
        scheduler,
        jobs,
        overwrite,
        patience,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with progress("Evaluating", with_time_left=True) as on_progress:
            evaluation = batch.evaluate(request, on_progress)
    except StuckError as stuck:
        exit_if_failed({stuck.plugin: stuck.failure})
    except KeyboardInterrupt:
        tell("Interrupted. The same command goes on from here.")
        raise typer.Exit(_INTERRUPTED_STATUS) from None
    _show(evaluation)
    for edge in evaluation.edges[:_MAX_SHOWN]:
        say(f"{edge.name}: {edge.sentence()}\n  The worst case: {out / WORST / edge.file}")
    if resumed := evaluation.work.resumed:
        say(f"Resumed: {resumed:,} of these had finished before the interruption.")
    if request.cache:
        _show_work(evaluation.work)
    say(f"Report: {out.absolute() / REPORT_NAME}")
    if not evaluation.passed:
        raise typer.Exit(1)


def _show(evaluation: "Evaluation") -> None:
    from fusion_core.analysis.evaluation import overview

    warnings = overview.warnings(evaluation)
    for text, count, first in warnings[:_MAX_SHOWN]:
        tell(f"warning: {text} ({first}{f', and {count - 1:,} more' if count > 1 else ''})")
    say(overview.headline(evaluation))
    if rows := list(overview.function_rows(evaluation)):
        say("")
        show_table(overview.function_headings(evaluation), rows)
    if evaluation.ranked:
        say("\nThe most severe:")
        for row, intervention, _ in evaluation.ranked[:_MAX_RANKED]:
            say(f"  {row.identity}: {intervention}")
        say(f"To open the first:\n  {evaluation.ranked[0].command}")
    changes = [
        f"  {change.kind}: {row.identity}: {change}" for row, change in evaluation.ranked_changes
    ]
    _show_some(list(overview.comparison(evaluation)), is_apart=True)
    _show_some(changes, is_apart=False)
    names: dict[tuple[str, str], list[str]] = {}
    for name, status, text in overview.problems(evaluation):
        names.setdefault((status, text), []).append(name)
    problems = [
        f"{status}: {first}{f' and {len(others):,} more' if others else ''}: {text}"
        for (status, text), (first, *others) in names.items()
    ]
    _show_some(problems, is_apart=True)
    say("")


def _show_some(lines: list[str], *, is_apart: bool) -> None:
    if lines and is_apart:
        say("")
    for line in islice(lines, _MAX_SHOWN):
        say(line)
    if more := len(lines[_MAX_SHOWN:]):
        say(f"  and {more:,} more")


def _show_work(work: "Work") -> None:
    for title, counts in (("Ran", work.ran), ("From the cache", work.recalled)):
        if counts:
            say(f"{title}: {', '.join(f'{name} ({count:,})' for name, count in counts.items())}.")
    by_reason: dict[str, list[str]] = {}
    for name, reason in work.doubts.items():
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        say(f"Never from the cache: {', '.join(names)}, as {reason}.")
