"""Words what the terminal and the report both say of an evaluation."""

import math
from collections import Counter
from collections.abc import Iterator

from fusion_core.analysis.evaluation.evaluation import Evaluation, Table
from fusion_core.analysis.evaluation.job import Figure
from fusion_core.analysis.evaluation.measures import ACTIVE_KM, INTERVENTIONS, LEAST_TTC, PER_100_KM
from fusion_core.analysis.evaluation.rows import CHANGE_KINDS, FAILED, PASSED, is_built_in

_FUNCTION_HEADINGS = ("Active km", "Interventions", "Per 100 km", "Least TTC (s)")
_FUNCTION_COLUMNS = (ACTIVE_KM, INTERVENTIONS, PER_100_KM, LEAST_TTC)


def figure_text(value: Figure) -> str:
    """A figure for the eye. The tables have more digits."""
    if isinstance(value, float):
        return "∞" if value == math.inf else f"{value + 0.0:,.{0 if abs(value) >= 1000 else 2}f}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)


def headline(evaluation: Evaluation) -> str:
    """The verdict, and how much was driven with each variant."""
    figures = max(evaluation.totals, key=lambda each: each.runs).figures
    km, seconds = figures.get("distance_km"), figures.get("duration_s")
    if not isinstance(seconds, float):
        return f"{evaluation.verdict}."
    time = f"{seconds / 3600:,.1f} h" if seconds >= 7200 else f"{seconds / 60:,.1f} min"
    variants = len(evaluation.totals)
    return (
        f"{evaluation.verdict}. {'' if km is None else f'{figure_text(km)} km driven in '}{time}"
        f"{f', with each of {variants} variants' if variants > 1 else ''}."
        f"{'' if evaluation.is_judged else ' No limit was set.'}"
    )


def function_headings(evaluation: Evaluation) -> tuple[str, ...]:
    return "Function", *["With"][: len(evaluation.totals) - 1], *_FUNCTION_HEADINGS


def function_rows(evaluation: Evaluation) -> Iterator[tuple[str, ...]]:
    """A row for each function and variant; or one, if the variants make no difference to it."""
    for name in dict.fromkeys(name for each in evaluation.totals for name in each.functions):
        by_variant = {
            each.variant: tuple(
                figure_text(each.figures.get(f"{name}.{c}")) for c in _FUNCTION_COLUMNS
            )
            for each in evaluation.totals
        }
        if len(set(by_variant.values())) == 1:
            yield name, *["any variant"][: len(by_variant) - 1], *by_variant.popitem()[1]
        else:
            yield from ((name, variant, *cells) for variant, cells in by_variant.items())


def problems(evaluation: Evaluation) -> list[tuple[str, str, str]]:
    """The name, status and problem of each total and run that has not passed."""
    runs = [(str(e.identity), e.status, e.problem) for e in evaluation.rows if e.status != PASSED]
    return broken_totals(evaluation) + runs


def broken_totals(evaluation: Evaluation) -> list[tuple[str, str, str]]:
    return [
        (f"total {each.variant}".rstrip(), FAILED, " ".join(each.broken_limits))
        for each in evaluation.totals
        if each.broken_limits
    ]


def warnings(evaluation: Evaluation) -> list[tuple[str, int, str]]:
    """Each remark and warning, in how many runs it came, and the first of those."""
    counts: Counter[str] = Counter()
    firsts: dict[str, str] = {}
    for row in evaluation.rows:
        for text in (*row.outcome.remarks, *row.outcome.warnings):
            counts[text] += 1
            firsts.setdefault(text, str(row.identity))
    return [(text, count, firsts[text]) for text, count in counts.most_common()]


def comparison(evaluation: Evaluation) -> Iterator[str]:
    """Sentences on what is other than in the earlier evaluation."""
    if evaluation.missing is None:
        return
    compared = sum(row.changes is not None for row in evaluation.rows)
    start = f"Against the earlier evaluation, in {compared:,} of {len(evaluation.rows):,} runs"
    counts = {
        each.variant: ", ".join(f"{figure_text(each.figures.get(k, 0))} {k}" for k in CHANGE_KINDS)
        for each in evaluation.totals
    }
    if len(counts) == 1:
        yield f"{start}: {counts.popitem()[1]}."
    else:
        yield f"{start}:"
        yield from (f"  With {variant}: {text}." for variant, text in counts.items())
    for row in evaluation.rows:
        if row.status_before != row.status:
            yield f"{row.identity}: {row.status}; before: {row.status_before or 'not run'}."
    yield from (f"{name}: only in the earlier one." for name in evaluation.missing)


def telling_columns(runs: Table) -> list[int]:
    """The positions of the run, its status, and the figures that are not all zero or empty."""
    first = runs.columns.index("remarks") + 1
    figures = [n for n in range(first, len(runs.columns)) if any(row[n] for row in runs.rows)]
    # A user's own figures come last in runs.csv, and first here.
    figures.sort(key=lambda n: is_built_in(runs.columns[n]))
    return [0, runs.columns.index("status"), *figures]
