"""Keeps two adapters that both offer a sensor from being mixed."""

from fusion_core.adapters.findings import Findings
from fusion_core.clock import SECOND_NS
from fusion_core.data.bounded_cache import BoundedCache
from fusion_core.data.limits import MAX_SENSORS

# Longer than any sensor's period but a slow GNSS's.
_TIMEOUT_NS = 2 * SECOND_NS


class SourceSelector:
    """Picks one adapter for each sensor: the first one heard, until it falls silent."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._selected: BoundedCache[str, tuple[str, int]] = BoundedCache(MAX_SENSORS)

    def admits(self, sensor: str, adapter: str, now_ns: int) -> bool:
        """Notes a report from this adapter, and returns whether it is to be used."""
        selected, heard_ns = self._selected.get(sensor) or self._selected.keep(
            sensor, (adapter, now_ns)
        )
        if selected != adapter:
            self._findings.note(
                f"Both {' and '.join(sorted((selected, adapter)))} give '{sensor}'. The one heard "
                "first is used while it lasts; choose one with the sensor's 'from' in the profile."
            )
            if abs(now_ns - heard_ns) < _TIMEOUT_NS:
                self._findings.leave(f"'{sensor}' from the adapter {adapter}")
                return False
        self._selected[sensor] = (adapter, now_ns)
        return True
