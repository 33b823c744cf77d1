"""Gives the whole scene at one moment of a run."""

from itertools import takewhile

from fusion_core.analysis.recent_reports import RecentReports
from fusion_core.analysis.scene import truck
from fusion_core.analysis.scene.model import LIFETIME_NS, SMOOTHING_NS, Group, Layer, Scene
from fusion_core.plugin.drawing import is_drawing
from fusion_core.profile.profile import Profile


def layers_at(recent: RecentReports, profile: Profile, at_ns: int) -> list[Layer]:
    """Gives the layers that show something at `at_ns`, the lowest first. The truck always does."""
    scene = Scene(profile, warns=False)
    turning = recent.until(scene.imu, at_ns)
    for imu in reversed([*takewhile(lambda r: at_ns - r.stamp_ns < SMOOTHING_NS, turning)]):
        scene.add(imu)
    newest = [
        report
        for sensor in recent.names("")
        if sensor != scene.imu
        and (report := next(recent.until(sensor, at_ns), None))
        and (at_ns - report.stamp_ns < LIFETIME_NS or is_drawing(sensor))
    ]
    # All are added first, since the tracks need the lead.
    renewed = [(group, report) for report in newest for group in scene.add(report)]
    layers = [Layer(Group.TRUCK, "", truck.body(profile.vehicle))]
    for group, source in renewed:
        layer = scene.layer(group, source)
        if group != Group.TRUCK and layer.shapes and at_ns - source.stamp_ns < layer.lifetime_ns:
            layers.append(layer)
    return sorted(layers, key=lambda layer: list(Group).index(layer.group))
