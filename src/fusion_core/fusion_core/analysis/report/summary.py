"""Words the summary that a replay prints when it ends."""

from collections.abc import Iterator, Sequence

from fusion_core.adapters.findings import Findings
from fusion_core.analysis.report.digest import Digest
from fusion_core.engine.outages import Outage

_MAX_EPISODES = 20


def summary(digest: Digest, labels: Sequence[str], findings: Findings) -> Iterator[str]:
    """Yields the summary's lines: the input, each result, the outages and the commands."""
    counts = {sensor: stats.count for sensor, stats in digest.table.stats.items()}
    given = sum(counts[sensor] for sensor in digest.inputs)
    yield f"Replayed {digest.table.duration_s:,.1f} s with {given:,} reports."
    yield from labels
    if findings.skipped:
        yield f"Skipped {findings.skipped.total():,} damaged or invalid messages."
    for sensor in sorted(counts.keys() - digest.inputs):
        route = f"; {route_summary(digest.routes[sensor].last)}" if sensor in digest.routes else ""
        yield f"{sensor}: {counts[sensor]:,} reports{route}"
    for outage in digest.outages:
        yield f"{outage_name(outage)}: {outage_summary(outage)}"
    episodes = digest.episodes.all
    yield from (each.line(digest.table.start_ns or 0) for each in episodes[:_MAX_EPISODES])
    if more := len(episodes[_MAX_EPISODES:]) + digest.episodes.more:
        yield f"And {more:,} more commands."


def route_summary(last: Sequence[float]) -> str:
    """Says where a dead-reckoned route ends, given the last point of its trace."""
    _, x, y, yaw, distance = last
    return f"ends at x {x:,.1f} m, y {y:,.1f} m, yaw {yaw:.3f} rad, after {distance:,.1f} m"


def outage_name(outage: Outage) -> str:
    return f"Without {outage.sensor} from {outage.start_s:g} to {outage.end_s:g} s"


def outage_summary(outage: Outage) -> str:
    """Says how many reports an outage withheld, and how far each pose strayed meanwhile."""
    parts = [f"{outage.withheld:,} reports withheld"]
    for error in outage.errors():
        claim = "" if error.accuracy_m is None else f", where it claimed {error.accuracy_m:.1f} m"
        parts.append(
            f"{error.result} was up to {error.largest_m:.1f} m from them, and {error.last_m:.1f} m "
            f"at the end{claim}"
        )
    return "; ".join(parts)
