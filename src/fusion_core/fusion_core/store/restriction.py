"""The bounds on what the store keeps."""

from dataclasses import dataclass

# For all sensors together. Past it, the sensor that holds most gives up its oldest reports.
STORE_BYTES = 2**30


@dataclass(frozen=True)
class DataRestriction:
    """Bounds one sensor's history. Its newest report always stays."""

    max_age_s: float = 60.0
    """Counted back from the sensor's newest report."""
    max_count: int = 1_000_000
    max_bytes: int = 64 * 2**20
    """Holds a minute of a 1,080-beam laser at 50 Hz, or of eight keys at 1 kHz."""

    def __post_init__(self) -> None:
        if not (self.max_age_s >= 0 and self.max_count >= 1 and self.max_bytes >= 1):
            raise ValueError(f"{self} would keep nothing")
