"""Judges for how long a report stands, when nobody has said how often its sensor sends."""

import math
from collections import deque

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.period import MAX_PERIOD_NS, TRUSTED_PERIODS
from fusion_core.data.shape import ValueType
from fusion_core.gate.timing import LIFE_NS, TRUSTED_FOR_NS

# Slower than this is no measurement that a truck drives by.
_LONGEST_PERIOD_NS = 20 * SECOND_NS
LONGEST_LIFE_NS = TRUSTED_PERIODS * _LONGEST_PERIOD_NS
_GAPS_KEPT = 8
_MEASURED = frozenset({ValueType.FLOAT, ValueType.ARRAY})


class Validity:
    """Follows a sensor's reports, and says until when the newest stands.

    A command stands until it expires, a state that is stored on change for ever, and anything else
    for three of its periods. A sensor that `has_role` is known to send periodically.
    """

    def __init__(self, *, has_role: bool) -> None:
        self.sure_until_ns = 0
        """It stands at least until then. This takes no time to tell."""
        self._has_role = has_role
        self._gaps_ns: deque[int] = deque(maxlen=_GAPS_KEPT)
        self._newest: DataContainer | None = None
        self._heard_ns = 0
        self._repeats_over_changes = 0

    def note(self, time_ns: int, report: DataContainer) -> None:
        before, self._newest = self._newest, report
        if before is not None and time_ns > self._heard_ns:
            self._gaps_ns.append(time_ns - self._heard_ns)
        if not (self._has_role or report.shape.has_arrays):
            is_repeat = (
                before is not None
                and not before.shape.has_arrays
                and before.values() == report.values()
            )
            self._repeats_over_changes += 1 if is_repeat else -1
        self._heard_ns, expires_ns = time_ns, report.origin.expires_ns
        life_ns = TRUSTED_FOR_NS
        if expires_ns:
            # A shift of the recording's clock moves the stamp, and leaves the expiry as it is.
            life_ns = expires_ns - report.stamp_ns
            life_ns = life_ns if 0 <= life_ns <= LIFE_NS else LIFE_NS
        self.sure_until_ns = time_ns + life_ns

    @property
    def until_ns(self) -> float:
        report = self._newest
        if report is None or report.origin.expires_ns:
            return self.sure_until_ns
        if self._is_stored_on_change(report):
            return math.inf
        # The second longest gap, since the longest may be a dropout.
        period_ns = min([*sorted(self._gaps_ns)[-2:], _LONGEST_PERIOD_NS])
        life_ns = TRUSTED_PERIODS * (period_ns if self._gaps_ns else MAX_PERIOD_NS)
        return max(self._heard_ns + life_ns, self.sure_until_ns)

    def _is_stored_on_change(self, report: DataContainer) -> bool:
        if self._has_role or self._repeats_over_changes > 0:
            return False
        is_discrete = _MEASURED.isdisjoint(report.shape.types)
        has_state = isinstance(report.get("state"), str)
        if is_discrete == has_state:
            return has_state
        gaps_ns = sorted(self._gaps_ns)
        return len(gaps_ns) < _GAPS_KEPT or gaps_ns[-2] > 2 * gaps_ns[1]
