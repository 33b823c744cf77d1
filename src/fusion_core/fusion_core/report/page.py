"""report.html: one file that needs nothing else."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import jinja2

from fusion_core.inputs.recorded import RecordedInput
from fusion_core.plugin.base import parameters_of
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile
from fusion_core.report import route
from fusion_core.report.digest import Digest
from fusion_core.report.route_picture import draw
from fusion_core.report.sensor_table import HEADINGS

# Told apart by the colour-blind too.
_GNSS_COLOURS = ("#8a929c", "#3d434b")
_ROUTE_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")


def write_page(
    path: Path,
    digest: Digest,
    source: RecordedInput,
    profile: Profile,
    plugins: Sequence[PluginSpec],
) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        digest=digest,
        inputs=[str(each) for each in source.paths],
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
        f"{name} = {value} {declared[name].unit}".rstrip()
        for name, value in spec.parameters.items()
    )


def _routes(digest: Digest) -> dict[str, Any]:
    gnss = route.gnss_lines(digest.fixes)
    drawn = list(zip(gnss, cycle(_GNSS_COLOURS)))
    legend = [(line.name, colour, "") for line, colour in drawn]
    for (name, trace), colour in zip(digest.routes.items(), cycle(_ROUTE_COLOURS)):
        line, remark = route.route_line(name, trace), route_summary(trace.last)
        turned = route.aligned(line, gnss[0]) if gnss else None
        if turned:
            remark += f"; {route.final_miss_m(turned, gnss[0]):,.1f} m from GNSS by then"
        elif gnss:
            remark += "; not aligned, as it shares no driving with GNSS"
        drawn.append((turned or line, colour))
        legend.append((name, colour, remark))
    axes = ("east", "north") if gnss else ("x, ahead at the start", "y, left at the start")
    return {"picture": draw(drawn, axes) if drawn else None, "legend": legend}


def route_summary(last: Sequence[float]) -> str:
    _, x, y, yaw, distance = last
    return f"ends at x {x:,.1f} m, y {y:,.1f} m, yaw {yaw:.3f} rad, after {distance:,.1f} m"
