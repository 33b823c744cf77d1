"""The store as it was at one moment, which is what a plugin sees during a step."""

import math
import threading
from collections.abc import Callable

from fusion_core.data.container import DataContainer
from fusion_core.store.answer import Answer
from fusion_core.store.history import BLOCK, History
from fusion_core.store.view import COMPLETE, StoreView, checked_count


class _Kept:
    """One sensor's history as a snapshot is to show it. It is copied only if it is read.

    A copy touches a thousand objects, and a step reads few of the sensors that report during it.
    """

    __slots__ = ("_history", "_mark", "_own", "newest")

    def __init__(self, history: History | None) -> None:
        self._history = history
        self._mark = history.mark() if history else None
        self._own: list[DataContainer] = []
        self.newest = history.newest if history else None
        """None where only `history` can tell. Reading it needs no lock."""

    def history(self) -> History | None:
        if self._history and self._mark:
            twin = self._history.as_at(self._mark)
            self.release()
            self._history = twin
            for each in self._own:
                twin.add(each)
        return self._history

    def before_change(self, stamp_ns: float) -> None:
        """A mark survives no late report, and holds no more than a copy would."""
        history, mark = self._history, self._mark
        if history and mark:
            is_long = len(mark.evicted) >= min(mark.length, BLOCK)
            if is_long or stamp_ns < history.newest.stamp_ns:
                self.history()

    def add(self, result: DataContainer, new_history: Callable[[DataContainer], History]) -> None:
        self.newest = None
        if self._mark:
            self._own.append(result)
        elif self._history:
            self._history.add(result)
        else:
            self._history = new_history(result)

    def release(self) -> None:
        if self._history and self._mark:
            self._history.unmark(self._mark)
        self._mark = None

    def __bool__(self) -> bool:
        """Whether the sensor has a history."""
        return self._history is not None


class Snapshot(StoreView):
    """Reads the store's own histories, and keeps one as it is just before the store changes it.

    So it costs nothing while nothing arrives. A read that takes no lock looks at the store's
    history first and for a kept one afterwards: if there is none by then, it was undisturbed.
    """

    def __init__(
        self,
        histories: dict[str, History],
        lock: threading.RLock,
        new_history: Callable[[DataContainer], History],
    ) -> None:
        self.lock = lock
        self._shared = histories
        self._new_history = new_history
        self._kept: dict[str, _Kept] = {}
        # Those that have been copied, which only this snapshot's own thread changes.
        self._copies: dict[str, History | None] = {}
        self._names: list[str] | None = None

    def keep(self, sensor: str, stamp_ns: float = math.inf) -> None:
        """The store calls this, under its lock, before it evicts or adds a report of this stamp."""
        kept = self._kept.get(sensor)
        if kept is None:
            kept = self._kept[sensor] = _Kept(self._shared.get(sensor))
        kept.before_change(stamp_ns)

    def keep_all(self) -> None:
        """As `keep`, before the store is cleared."""
        self._names = self._present_names()
        for sensor in self._shared:
            self.keep(sensor)

    def forget(self) -> None:
        """Lets go of what it has kept. From now on it shows the store as that is."""
        for each in self._kept.values():
            each.release()
        self._kept, self._copies, self._names = {}, {}, None

    def add(self, result: DataContainer) -> None:
        """Shows a plugin its own result. Call it before the result goes into the store."""
        with self.lock:
            self.keep(result.sensor)
            if not self._kept[result.sensor]:
                self._names = [*self._present_names(), result.sensor]
            self._kept[result.sensor].add(result, self._new_history)

    def latest(self, sensor: str, count: int = 1) -> Answer:
        if type(count) is not int or count < 0:
            count = checked_count(count)
        is_kept = sensor in self._kept
        history = (self._copies if is_kept else self._shared).get(sensor)
        if history is not None:
            result = Answer(history.last_block[-count:])
            if len(result) == count and (is_kept or sensor not in self._kept):
                result.status = COMPLETE
                return result
        return self._latest_under_lock(sensor, count)

    def newest_with(self, sensor: str, key: str = "") -> DataContainer | None:
        history = self._shared.get(sensor)
        report = history.newest_with(key) if history else None
        kept = self._kept.get(sensor)
        if kept is None:
            return report
        if (report := kept.newest) and (not key or key in report):
            return report
        if (history := self._copies.get(sensor)) is None:
            with self.lock:
                history = self._history(sensor)
        return history.newest_with(key) if history else None

    def sensor_names(self) -> list[str]:
        with self.lock:
            return self._present_names()

    def _history(self, sensor: str) -> History | None:
        if sensor not in self._kept:
            return self._shared.get(sensor)
        history = self._copies[sensor] = self._kept[sensor].history()
        return history

    def _present_names(self) -> list[str]:
        if self._names is not None:
            return self._names
        return [sensor for sensor in self._shared if self._kept.get(sensor, True)]
