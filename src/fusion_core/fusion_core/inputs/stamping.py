"""Stamps reports by their arrival, where the source's own stamps are no use."""

from fusion_core.data.container import DataContainer, with_stamp
from fusion_core.profile.profile import Profile


def stamped(report: DataContainer, arrival_ns: int, profile: Profile) -> DataContainer:
    # Many ROS drivers leave the header's stamp at zero.
    if report._stamp_ns == 0 or profile.stamps_on_arrival(report._shape.sensor):
        return with_stamp(report, arrival_ns)
    return report
