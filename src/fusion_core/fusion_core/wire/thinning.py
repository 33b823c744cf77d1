"""Keeps a node at the present while its topic brings more than it can take."""

import logging
import math
from collections.abc import Callable
from time import monotonic

from fusion_core.wire.codec import sensor_bytes

log = logging.getLogger("fusion")

# It is overloaded once this many batches of one backlog have had gaps, and over this time. A mere
# stall leaves one gap for each sender.
_GAPS, _NOTICED_S = 8, 0.1
# It then skips to each sensor's newest whenever it has been behind this long, and for no longer.
_BEHIND_S = 0.03
# It is overloaded no more once it has had this much time to spare since it last skipped.
_SPARE_S = 0.05


class Thinning:
    """`receive` leads to a receiver, whose count `lost` gives. To that, what is skipped is lost.

    A batch of fewer than `full` messages is one that has emptied the queue.
    """

    def __init__(
        self, topic: str, full: int, receive: Callable[[list[bytes]], None], lost: Callable[[], int]
    ) -> None:
        self._topic = topic
        self._full = full
        self._receive = receive
        self._lost = lost
        self._is_overloaded = False
        self._behind_since = self._losing_since = self._emptied_at = math.inf
        self._gaps = 0
        self._skipping_since = self._spare_s = 0.0
        self._newest: dict[bytes, bytes] = {}

    def __call__(self, batch: list[bytes]) -> None:
        is_behind = len(batch) == self._full
        if self._is_overloaded:
            self._thin(batch, is_behind)
        elif is_behind:
            self._watch(batch)
        else:
            self._gaps = 0
            self._receive(batch)

    def _watch(self, batch: list[bytes]) -> None:
        before = self._lost()
        self._receive(batch)
        if self._lost() == before:
            return
        if not self._gaps:
            self._losing_since = monotonic()
        self._gaps += 1
        if self._gaps >= _GAPS and monotonic() - self._losing_since > _NOTICED_S:
            self._is_overloaded, self._behind_since, self._gaps = True, self._losing_since, 0
            self._emptied_at, self._spare_s = math.inf, 0.0
            log.warning(
                "%s brings more than this node can take. While it does, only each sensor's newest "
                "reports are taken.",
                self._topic,
            )

    def _thin(self, batch: list[bytes], is_behind: bool) -> None:
        now, newest = monotonic(), self._newest
        self._spare_s += max(now - self._emptied_at, 0.0)
        self._is_overloaded = self._spare_s < _SPARE_S
        self._behind_since = min(self._behind_since, now) if is_behind else math.inf
        if newest or now - self._behind_since > _BEHIND_S:
            if not newest:
                self._skipping_since, self._spare_s = now, 0.0
            for data in batch:
                # They stay in their order of arrival, by which the receiver counts.
                newest.pop(sensor := sensor_bytes(data), None)
                newest[sensor] = data
            if is_behind and now - self._skipping_since < _BEHIND_S:
                return
            batch, self._newest = list(newest.values()), {}
        self._receive(batch)
        self._emptied_at = math.inf if is_behind else monotonic()
