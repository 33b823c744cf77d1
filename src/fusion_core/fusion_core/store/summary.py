"""What the store has counted for one sensor."""

from dataclasses import dataclass

from fusion_core.data.container import DataContainer


@dataclass(slots=True)
class Counts:
    """What has become of one sensor's reports. The counts run on through a jump of the clock."""

    received: int = 0
    late: int = 0
    """Arrived after a report with a later stamp."""
    evicted: int = 0
    wild: int = 0
    """Stamped ahead of the clock, which never came to them."""
    far: int = 0
    """More than a second from the clock on arrival, to either side."""
    far_by_ns: int = 0
    """The last of those: its stamp less the clock's time."""


@dataclass(frozen=True)
class SensorSummary:
    """One sensor's counts, and the extent of its history."""

    sensor: str
    counts: Counts
    stored: int
    oldest_ns: int | None
    newest: DataContainer | None
