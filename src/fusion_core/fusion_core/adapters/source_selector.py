"""Keeps two adapters that both offer a sensor from being mixed."""

from fusion_core.adapters.findings import Findings
from fusion_core.clock import SECOND_NS
from fusion_core.data.bounded_cache import BoundedCache
from fusion_core.data.limits import MAX_SENSORS

# Longer than any sensor's period but a slow GNSS's.
_SILENT_NS = 2 * SECOND_NS


class SourceSelector:
    """The adapter that came first keeps a sensor until it falls silent."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._holders: BoundedCache[str, tuple[str, int]] = BoundedCache(MAX_SENSORS)

    def admits(self, sensor: str, adapter: str, now_ns: int) -> bool:
        holder, heard_ns = self._holders.get(sensor) or self._holders.keep(
            sensor, (adapter, now_ns)
        )
        if holder != adapter:
            self._findings.note(
                f"Both {' and '.join(sorted((holder, adapter)))} give '{sensor}'. The one heard "
                "first is used while it lasts; choose one with the sensor's 'from' in the profile."
            )
            if abs(now_ns - heard_ns) < _SILENT_NS:
                self._findings.leave(f"'{sensor}' from the adapter {adapter}")
                return False
        self._holders[sensor] = (adapter, now_ns)
        return True
