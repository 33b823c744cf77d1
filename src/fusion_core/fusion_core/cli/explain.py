"""`fusion explain`, which traces a run's commands back to the sensors."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fusion_core.cli.terminal import say
from fusion_core.clock import SECOND_NS, to_ns
from fusion_core.data import topics
from fusion_core.errors import UserError

if TYPE_CHECKING:
    from fusion_core.analysis.recent_reports import RecentReports

# In a live recording, a report may stand after what it caused.
_MAX_DISORDER_NS = SECOND_NS
_MAX_LISTED = 50


def explain(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A replay, or a recorded live run.")],
    at: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0, help="Into the run. Without it, a list of times."),
    ] = None,
) -> None:
    """Say why the actuators did what they did at one time."""
    from fusion_core.analysis.episodes import Episodes
    from fusion_core.analysis.recent_reports import RecentReports
    from fusion_core.analysis.run_reader import read_run

    if at != at:
        raise UserError("--at needs a number of seconds.")
    recent, episodes, arrival_ns, is_due = RecentReports(), Episodes(), 0, at is not None
    for topic, arrival_ns, report in read_run(run):
        if (
            is_due
            and recent.seconds(arrival_ns - _MAX_DISORDER_NS) > (at or 0)
            and recent.start_ns is not None
        ):
            is_due = False
            if _print_explanations(recent, at or 0):
                return
        if is_due or recent.start_ns is None:
            recent.add(topic, arrival_ns, report)
        if topic == topics.ACTUATORS:
            episodes.add(report)
    if is_due and (at or 0) > recent.seconds(arrival_ns):
        raise UserError(f"{run} ends at {recent.seconds(arrival_ns):.1f} s.")
    if is_due and _print_explanations(recent, at or 0):
        return
    if at is not None:
        say(f"At {at:g} s no plugin asked for any actuator.")
    say("Commands in this run:" if episodes.all else "Nothing was commanded in this run.")
    for each in episodes.all[:_MAX_LISTED]:
        say(f"  {each.line(recent.start_ns or 0)}")
    if more := len(episodes.all[_MAX_LISTED:]) + episodes.more:
        say(f"  and {more:,} more")


def _print_explanations(recent: "RecentReports", at_s: float) -> bool:
    from fusion_core.analysis.explanation import Explanation, actuators_in

    at_ns = (recent.start_ns or 0) + to_ns(at_s)
    lines = [
        line for name in actuators_in(recent) for line in Explanation(recent, name, at_ns).lines
    ]
    for depth, text in lines:
        say("  " * depth + text.replace("\n", "\\n"))
    return bool(lines)
