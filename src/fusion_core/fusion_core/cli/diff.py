"""`fusion diff`, which shows where the results and commands of two runs differ."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fusion_core.cli.terminal import say, show_table, tell
from fusion_core.clock import SECOND_NS, to_ns
from fusion_core.data import topics
from fusion_core.errors import UserError

if TYPE_CHECKING:
    from fusion_core.analysis.comparison import Comparison, Stream
    from fusion_core.analysis.run_reader import RunReader

# Another processor or library rounds otherwise, and filters pass that on.
_TOLERANCE = 1e-6
# Two runs of one input start at one time, give or take a live run's first tick.
_MAX_OFFSET_NS = 60 * SECOND_NS
_MAX_KEYS_SHOWN = 4


def diff(
    a: Annotated[Path, typer.Argument(metavar="A", help="A replay, or a recorded live run.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="Another, of the same input.")],
    tolerance: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]NUMBER", help="For all, or a sensor, key or sensor.key."),
    ] = None,
    time_tolerance: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, max=5, help="Between two stamps.")
    ] = 0.0,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A sensor, key or sensor.key.")
    ] = None,
) -> None:
    """Show where two runs' results and commands part. The exit status is 1 if they do."""
    from fusion_core.adapters.indexed_recording import Selection
    from fusion_core.analysis.comparison import Comparison, Tolerances
    from fusion_core.analysis.profile_changes import profile_changes
    from fusion_core.analysis.run_reader import RunReader

    given = sorted(map(_parse_tolerance, tolerance or ()), key=lambda each: each[0] != "*")
    patterns = [("*", _TOLERANCE), *given, *((name, math.inf) for name in ignore or ())]
    tolerances = Tolerances(patterns, to_ns(time_tolerance))
    runs, outputs = (RunReader(a), RunReader(b)), Selection(topics=topics.OUTPUTS)
    _check_same_input(*runs)
    comparison = Comparison(runs[0].undecoded(outputs), runs[1].undecoded(outputs), tolerances)
    for pattern in sorted(tolerances.unused):
        tell(f"warning: nothing in these runs is called '{pattern}'.")
    for change in profile_changes(a, b):
        say(change)
    _print_plugin_changes(comparison)
    diverging = comparison.diverging()
    if not diverging:
        count = sum(each.compared for each in comparison.streams.values())
        if not count:
            raise UserError(
                f"Nothing was compared: {a} and {b} have no results, or all are ignored."
            )
        say(f"No difference in {count:,} results, requests and commands.")
        return
    rows = [_row(each, runs[0].span.origin_ns) for each in diverging]
    say(f"The runs first part at {rows[0][1]}, in {rows[0][0]}: {rows[0][-1]}.\n")
    show_table(("", "From", "Differ", "Only A", "Only B", "By at most", "First"), rows)
    raise typer.Exit(1)


def _check_same_input(a: "RunReader", b: "RunReader") -> None:
    offset_ns = abs(a.span.start_ns - b.span.start_ns)
    if offset_ns <= _MAX_OFFSET_NS:
        return
    if a.span.origin_ns == b.span.origin_ns:
        raise UserError(
            f"These are different stretches of one run: {a.path} {a.span}, and {b.path} {b.span}. "
            "Replay both with the same --from and --to."
        )
    raise UserError(
        f"{a.path} and {b.path} start {offset_ns / SECOND_NS:,.0f} s apart, so they are not of one "
        "input."
    )


def _parse_tolerance(text: str) -> tuple[str, float]:
    pattern, _, number = text.rpartition("=")
    try:
        if float(number) >= 0:
            return pattern or "*", float(number)
    except ValueError:
        pass
    raise UserError(
        f"--tolerance {text}: give a number in the key's unit, like 0.01 or lead.gap=0.1."
    )


def _print_plugin_changes(comparison: "Comparison") -> None:
    from fusion_core.analysis.value_text import value_text

    one, other = comparison.plugins
    for name in sorted(one.keys() & other.keys()):
        keys = dict.fromkeys((*one[name], *other[name]))
        for key in (k for k in keys if k in ("class", "version") or k.startswith("parameter.")):
            a, b = (value_text(each[name].get(key, "none"), digits=9) for each in (one, other))
            if a != b:
                say(f"{name}: {key.removeprefix('parameter.')} is {a} in A and {b} in B.")


def _row(stream: "Stream", origin_ns: int) -> tuple[str, ...]:
    first_ns, how = stream.first or (0, "")
    largest = [
        f"{key} {difference:.3g} {unit}".rstrip() if math.isfinite(difference) else key
        for key, (difference, unit) in stream.largest.items()
    ]
    return (
        stream.name,
        f"{(first_ns - origin_ns) / SECOND_NS:.3f} s",
        f"{stream.differing:,} of {stream.compared:,}",
        *(f"{count:,}" for count in stream.unmatched),
        ", ".join(largest[:_MAX_KEYS_SHOWN]) + (", …" if largest[_MAX_KEYS_SHOWN:] else ""),
        how,
    )
