"""Keeps a node at the present while its topic brings more than it can take."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterable
from time import monotonic, thread_time

from fusion_core.adapters.receiver import Receiver
from fusion_core.data.container import DataContainer
from fusion_core.wire.codec import sensor_bytes

log = logging.getLogger("fusion")

# It is overloaded once this many batches of one backlog have had gaps, and over this time. A mere
# stall leaves one gap for each sender.
_GAPS, _NOTICED_S = 8, 0.1
# When armed, it is once it has been behind for this many batches and this long, before a command
# can lapse.
_ARMED_BATCHES, _ARMED_BEHIND_S = 4, 0.05
# Of that time, it must have worked for this long. Shedding saves work, and cannot undo a stall.
_WORKED_S = 0.015
# It then hands on what it has kept in turns of this length at most. Each is followed by a pause
# that is this many times as long, which leaves the cores to DDS, the plugins and the gate.
_TURN_S, _PAUSE_PER_TURN = 0.005, 2
# If the queue has not been emptied for this long, the cores are short. Backlogs then get one report
# a turn and the longest pause, or they would take the time that keeping up with the queue needs.
_SHORT_S = _PAUSE_PER_TURN * _TURN_S
# After this long, reading each report's keys is too much as well. Of a sensor that has this many
# sets of keys waiting, only the newest further report is then kept, unread.
_LOSING_S, _CROWDED = 0.1, 8
# It is overloaded no more once it has had this much time to spare since it was last behind.
_SPARE_S = 0.05
# As many as the queue holds, each with a sensor and keys of its own.
_MAX_KEPT = 4096


class LoadShedder:
    """Stands between a topic's queue and its receiver, to which what is shed counts as lost.

    Under overload a report gives way to a newer one of the same sensor and keys, and the sensors
    take turns, in which those without a backlog go first. No report of the `spared` sensors is
    shed. A batch of fewer than `full` messages is one that has emptied the queue.
    """

    def __init__(
        self,
        topic: str,
        full: int,
        receiver: Receiver,
        consume: Callable[[list[DataContainer]], object],
        spared: Iterable[str],
        *,
        armed: bool,
    ) -> None:
        self._topic = topic
        self._full = full
        self._receiver = receiver
        self._consume = consume
        self._spared = set(spared)
        self._is_armed = armed
        self._is_overloaded = False
        # How many batches of this backlog have been a sign of overload, and since when: by the
        # clock, and by the thread's CPU time.
        self._signs, self._signs_since, self._worked_since = 0, 0.0, 0.0
        self._spare_s, self._idle_since = 0.0, math.inf
        self._turn_at, self._behind_since = 0.0, math.inf
        # By sensor and by keys.
        self._kept: dict[str, dict[tuple[str, ...], bytes]] = {}
        self._kept_count = 0
        # By sensor: a report whose keys are yet to be read. It is newer than all that are kept.
        self._unread: dict[str, bytes] = {}
        # The sensors that have begun to wait, and those found to have several reports waiting.
        self._new: deque[str] = deque()
        self._backlogged: deque[str] = deque()

    def take(self, batch: list[bytes]) -> None:
        now, is_behind = monotonic(), len(batch) == self._full
        self._spare_s += max(now - self._idle_since, 0.0)
        self._is_overloaded &= self._spare_s < _SPARE_S
        self._idle_since = math.inf
        self._behind_since = min(self._behind_since, now) if is_behind else math.inf
        if self._kept or (self._is_overloaded and is_behind):
            self._spare_s = 0.0
            self._keep(self._skip_crowded(batch) if now > self._behind_since + _LOSING_S else batch)
            self.hand_on()
            return
        lost = self._receiver.lost
        self._consume(self._receiver.receive(batch))
        if not is_behind:
            self._signs, self._idle_since = 0, monotonic()
        elif self._shows_overload(now, has_gap=self._receiver.lost > lost):
            self._is_overloaded, self._signs, self._spare_s = True, 0, 0.0
            log.warning(
                "%s brings more than this node can take. While it does, only the newest reports "
                "of each sensor's keys are taken.",
                self._topic,
            )

    def hand_on(self) -> float:
        """Takes a turn if one is due. Gives the seconds until the next, whatever arrives."""
        kept, start = self._kept, monotonic()
        if not kept or start < self._turn_at:
            return self._turn_at - start if kept else math.inf
        is_short = start > self._behind_since + _SHORT_S
        is_shared = bool(self._backlogged) and not is_short
        self._serve(self._new, until=start + (_TURN_S / 2 if is_shared else _TURN_S))
        self._serve(self._backlogged, until=start if is_short else start + _TURN_S)
        end = monotonic()
        self._turn_at = end + _PAUSE_PER_TURN * (_TURN_S if is_short else min(end - start, _TURN_S))
        self._idle_since = math.inf if kept else end
        return self._turn_at - end if kept else math.inf

    def _serve(self, sensors: deque[str], until: float) -> None:
        """Hands on a report of each sensor in turn: at least one, so that no queue starves."""
        while sensors:
            sensor = sensors.popleft()
            if sensor in self._unread:
                self._keep([self._unread.pop(sensor)])
            by_keys = self._kept[sensor]
            if sensors is self._new and len(by_keys) > 1:
                self._backlogged.append(sensor)
                continue
            data = by_keys.pop(next(iter(by_keys)))
            self._kept_count -= 1
            if by_keys:
                self._backlogged.append(sensor)
            else:
                del self._kept[sensor]
            self._consume(self._receiver.receive([data], in_order=False))
            if monotonic() >= until:
                return

    def _shows_overload(self, now: float, *, has_gap: bool) -> bool:
        """After a batch that has not emptied the queue."""
        if not (has_gap or self._is_armed):
            return False
        if not self._signs:
            self._signs_since, self._worked_since = now, thread_time()
        self._signs += 1
        count, span_s = (_ARMED_BATCHES, _ARMED_BEHIND_S) if self._is_armed else (_GAPS, _NOTICED_S)
        has_worked = thread_time() - self._worked_since > _WORKED_S
        return self._signs >= count and now - self._signs_since > span_s and has_worked

    def _skip_crowded(self, batch: list[bytes]) -> list[bytes]:
        """Sets each crowded sensor's newest report aside, and gives the other sensors' reports."""
        others = []
        for data in batch:
            sensor = sensor_bytes(data)[:-1].decode(errors="replace")
            if len(self._kept.get(sensor, ())) >= _CROWDED:
                self._unread[sensor] = data
            else:
                others.append(data)
        return others

    def _keep(self, batch: list[bytes]) -> None:
        at_once = []
        for data in batch:
            sensor, keys = self._receiver.codec.sensor_and_keys(data)
            self._unread.pop(sensor, None)
            if sensor in self._spared or not sensor:
                at_once.append(data)
            elif keys in self._kept.get(sensor, ()):
                self._kept[sensor][keys] = data
            elif self._kept_count < _MAX_KEPT:
                if sensor not in self._kept:
                    self._new.append(sensor)
                self._kept.setdefault(sensor, {})[keys] = data
                self._kept_count += 1
        self._consume(self._receiver.receive(at_once, in_order=False))
