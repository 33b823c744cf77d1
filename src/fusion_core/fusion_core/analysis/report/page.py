"""Writes report.html, a single file that needs no other and no network."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import VERDICT_HEADINGS, Drive
from fusion_core.analysis.report import charts, route
from fusion_core.analysis.report.birds_eye import LEGEND
from fusion_core.analysis.report.digest import Digest
from fusion_core.analysis.report.route_picture import draw
from fusion_core.analysis.report.sensor_table import HEADINGS
from fusion_core.analysis.report.summary import outage_name, route_summary
from fusion_core.analysis.report.svg import COLOURS
from fusion_core.analysis.templates import render
from fusion_core.clock import SECOND_NS
from fusion_core.plugin.base import parameters_of
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.carried import withheld
from fusion_core.profile.profile import Profile

_GNSS_COLOURS = ("#8a929c", "#3d434b")


def write_page(
    path: Path,
    digest: Digest,
    source: RecordedInput | Drive,
    profile: Profile,
    plugins: Sequence[PluginSpec],
) -> None:
    """Renders the report of a finished replay or simulation to `path`."""
    drive, start_ns = source if isinstance(source, Drive) else None, digest.table.start_ns or 0
    first_s = ((digest.table.first_ns or start_ns) - start_ns) / SECOND_NS
    time = charts.TimeAxis(start_ns, first_s, digest.table.duration_s)
    page = render(
        Path(__file__).with_name("page.html"),
        digest=digest,
        title=f"{'Scenario' if drive else 'Replay of'} {source.name}",
        drive=drive,
        verdict_headings=VERDICT_HEADINGS,
        start_ns=start_ns,
        charts=charts.draw(digest.curves, digest.episodes.all, time),
        own_charts=charts.draw_own(digest.own.curves, time),
        scene_legend=LEGEND,
        grids=digest.grids.draw(digest.routes.get("dead_reckoning"), start_ns),
        outages=[(outage_name(each), each.withheld, each.errors()) for each in digest.outages],
        labels=source.labels,
        findings=source.findings,
        profile=profile.name,
        headings=HEADINGS,
        plugins=[(spec.name, _settings(spec)) for spec in plugins],
        align_over_m=route.ALIGN_OVER_M,
        **_routes(digest),
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def _settings(spec: PluginSpec) -> str:
    declared = parameters_of(spec.cls)
    return ", ".join(
        f"{name} = {withheld(name, value)} {declared[name].unit}".rstrip()
        for name, value in spec.parameters.items()
    )


def _routes(digest: Digest) -> dict[str, Any]:
    placed, colours = route.gnss_lines(digest.fixes | digest.poses), cycle(COLOURS)
    gnss, poses = placed[: len(digest.fixes)], placed[len(digest.fixes) :]
    drawn = [*zip(gnss, cycle(_GNSS_COLOURS)), *zip(poses, colours, strict=False)]
    legend = [(line.name, colour, "") for line, colour in drawn]
    for (name, trace), colour in zip(digest.routes.items(), colours, strict=False):
        line, remark = route.route_line(name, trace), route_summary(trace.last)
        turned = route.aligned(line, gnss[0]) if gnss else None
        if turned:
            remark += f"; {route.final_error_m(turned, gnss[0]):,.1f} m from GNSS by then"
        elif gnss:
            remark += "; not aligned, as it shares no driving with GNSS"
        drawn.append((turned or line, colour))
        legend.append((name, colour, remark))
    axes = ("east", "north") if placed else ("x, ahead at the start", "y, left at the start")
    roads = route.road_lines(digest.roads, digest.fixes | digest.poses)
    picture = draw(drawn, axes, roads) if drawn else None
    return {"picture": picture, "legend": legend, "has_roads": len(roads) > 0}
