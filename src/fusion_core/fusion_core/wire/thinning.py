"""Keeps a node at the present while its topic brings more than it can take."""

import math
from collections.abc import Callable
from time import monotonic

from fusion_core.wire.codec import sensor_bytes

# It is overloaded if its queue still overflows this long after it first did, and was never empty.
_NOTICED_S = 0.1
# It then skips to each sensor's newest whenever it has been behind this long, and for no longer.
_BEHIND_S = 0.03
# It is overloaded no more once it has kept up for this long.
_CALM_S = 0.25


class Thinning:
    """Stands before a receiver, whose count `lost` gives. To that, what is left out here is lost.

    A batch of fewer than `full` messages is one that has emptied the queue.
    """

    def __init__(self, full: int, lost: Callable[[], int]) -> None:
        self._full = full
        self._lost = lost
        self._lost_before = 0
        self._is_overloaded = False
        self._behind_since = self._losing_since = self._skipping_since = math.inf
        self._newest: dict[bytes, bytes] = {}

    def __call__(self, batch: list[bytes]) -> list[bytes]:
        is_behind = len(batch) == self._full
        if not (is_behind or self._is_overloaded):
            self._behind_since = self._losing_since = math.inf
            return batch
        now, lost = monotonic(), self._lost()
        has_lost, self._lost_before = lost > self._lost_before, lost
        if is_behind:
            self._behind_since = min(self._behind_since, now)
            if has_lost:
                self._losing_since = min(self._losing_since, now)
                self._is_overloaded |= now - self._losing_since > _NOTICED_S
        else:
            self._behind_since = self._losing_since = math.inf
        if self._newest or (self._is_overloaded and now - self._behind_since > _BEHIND_S):
            return self._skip(batch, now, is_behind)
        if not is_behind and now - self._skipping_since > _CALM_S:
            self._is_overloaded = False
        return batch

    def _skip(self, batch: list[bytes], now: float, is_behind: bool) -> list[bytes]:
        newest = self._newest
        if not newest:
            self._skipping_since = now
        for data in batch:
            # They stay in their order of arrival, by which the receiver counts.
            newest.pop(sensor := sensor_bytes(data), None)
            newest[sensor] = data
        if is_behind and now - self._skipping_since < _BEHIND_S:
            return []
        self._newest = {}
        return list(newest.values())
