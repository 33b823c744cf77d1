"""Gives a report the time of its measurement, where the source's own stamp is not that."""

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer, with_stamp
from fusion_core.data.topics import BRIDGE_SOURCE
from fusion_core.profile.profile import Profile


def stamped(report: DataContainer, arrival_ns: int, profile: Profile) -> DataContainer:
    """Returns the report stamped with its time of measurement, by the profile's rules."""
    name = report.sensor
    sensor = profile.sensors.get(name)
    delay_ns = round(sensor.delay * SECOND_NS) if sensor and sensor.delay else 0
    # Many ROS drivers leave the header's stamp at zero.
    if report.stamp_ns == 0 or profile.stamps_on_arrival(name):
        return with_stamp(report, arrival_ns - delay_ns)
    # What a run has recorded has had its delay taken off.
    if delay_ns and report.origin.source != BRIDGE_SOURCE:
        return with_stamp(report, report.stamp_ns - delay_ns)
    return report
