"""`fusion explain`, which says why a run's plugins acted at one time, or did not."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fusion_core.cli.terminal import say
from fusion_core.clock import SECOND_NS, to_ns
from fusion_core.data import topics
from fusion_core.errors import UserError, choices

if TYPE_CHECKING:
    from fusion_core.analysis.explanation import Line
    from fusion_core.analysis.moment import Moment
    from fusion_core.analysis.run_reader import RunReader

_MAX_LISTED = 50
# For a time at which nothing was asked, the commands within this of it are listed.
_NEARBY_NS = 30 * SECOND_NS


def explain(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A replay, or a recorded live run.")],
    at: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0, help="Into the run. Without it, a list of times."),
    ] = None,
    plugin: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this plugin, with its inputs.")
    ] = None,
) -> None:
    """Say why the actuators did what they did at one time, and why other functions did nothing."""
    from fusion_core.analysis.moment import Moment
    from fusion_core.analysis.run_reader import RunReader

    if at != at:
        raise UserError("--at needs a number of seconds.")
    if at is None and plugin is not None:
        raise UserError("--plugin needs a time. Give it with --at SECONDS.")
    reader = RunReader(run)
    span = reader.span
    if at is None:
        if not _list_commands(reader, "Commands in this run:", reader.first_ns, span.end_ns):
            say("Nothing was commanded in this run.")
        return
    at_ns = span.origin_ns + to_ns(at)
    if not span.start_ns <= at_ns <= span.end_ns:
        raise UserError(f"{run} has nothing at {at:g} s: it {span}.")
    moment = Moment(reader, at_ns)
    if plugin is not None:
        _explain_plugin(moment, plugin)
        return
    was_asked = _explain_commands(moment)
    if not was_asked:
        say(f"At {at:g} s no plugin asked for any actuator.")
    _explain_other_plugins(moment)
    if not was_asked:
        near_ns = max(at_ns - _NEARBY_NS, span.start_ns), min(at_ns + _NEARBY_NS, span.end_ns)
        first_s, last_s = map(moment.seconds, near_ns)
        _list_commands(reader, f"Commands from {first_s:.1f} to {last_s:.1f} s:", *near_ns)


def _explain_commands(moment: "Moment") -> bool:
    from fusion_core.analysis.explanation import Explanation, actuators_in

    explanations = [Explanation(moment, each, moment.at_ns) for each in actuators_in(moment)]
    for each in explanations:
        _print(each.lines)
    return any(each.lines for each in explanations)


def _explain_plugin(moment: "Moment", name: str) -> None:
    from fusion_core.analysis.plugin_explanation import PluginExplanation

    if not moment.introduce(name):
        known = choices(name, sorted(moment.introductions))
        raise UserError(f"The recording has no plugin '{name}' by that time. {known}")
    _print(PluginExplanation(moment, name).lines(in_full=True))


def _explain_other_plugins(moment: "Moment") -> None:
    from fusion_core.analysis.plugin_explanation import PluginExplanation

    others = []
    for name in sorted(moment.introductions):
        plugin = PluginExplanation(moment, name)
        if plugin.is_asking:
            # Such as why it only warns.
            _print([plugin.summary()] if plugin.has_reason else [])
        elif plugin.is_function:
            _print(plugin.lines(in_full=False))
        elif plugin.has_failed:
            _print([plugin.summary()])
        else:
            others.append(name)
    if others:
        say(f"Fusion plugins: {', '.join(others)}. --plugin NAME shows what one of them had.")


def _list_commands(reader: "RunReader", heading: str, first_ns: int, last_ns: int) -> bool:
    from fusion_core.adapters.indexed_recording import Selection
    from fusion_core.analysis.episodes import Episodes

    episodes = Episodes()
    for _, _, decision in reader.read(Selection(first_ns, last_ns, topics=[topics.ACTUATORS])):
        episodes.add(decision)
    if episodes.all:
        say(heading)
    for each in episodes.all[:_MAX_LISTED]:
        say(f"  {each.line(reader.span.origin_ns)}")
    if more := len(episodes.all[_MAX_LISTED:]) + episodes.more:
        say(f"  and {more:,} more")
    return bool(episodes.all)


def _print(lines: Iterable["Line"]) -> None:
    for depth, text in lines:
        say("  " * depth + text.replace("\n", "\\n"))
