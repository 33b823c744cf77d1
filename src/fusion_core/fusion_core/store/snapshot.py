"""The store as it was at one moment, which is what a plugin sees during a step."""

import threading
from collections.abc import Callable

from fusion_core.data.container import DataContainer
from fusion_core.store.answer import Answer
from fusion_core.store.history import History
from fusion_core.store.view import COMPLETE, StoreView, checked_count


class Snapshot(StoreView):
    """Reads the store's own histories, and keeps a copy of one just before the store changes it.

    So it costs nothing while nothing arrives. A read that takes no lock looks at the store's
    history first and for a copy afterwards: if there is none by then, the read was undisturbed.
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
        self._kept: dict[str, History | None] = {}
        self._names: list[str] | None = None

    def keep(self, sensor: str) -> None:
        """The store calls this, under its lock, before it changes the sensor's history."""
        if sensor not in self._kept:
            history = self._shared.get(sensor)
            self._kept[sensor] = history and history.copy()

    def keep_all(self) -> None:
        """As `keep`, before the store is cleared."""
        self._names = self._present_names()
        for sensor in self._shared:
            self.keep(sensor)

    def forget(self) -> None:
        """Lets go of its copies. From now on it shows the store as that is."""
        self._kept, self._names = {}, None

    def add(self, result: DataContainer) -> None:
        """Shows a plugin its own result. Call it before the result goes into the store."""
        with self.lock:
            self.keep(result.sensor)
            if history := self._kept[result.sensor]:
                history.add(result)
            else:
                self._names = [*self._present_names(), result.sensor]
                self._kept[result.sensor] = self._new_history(result)

    def latest(self, sensor: str, count: int = 1) -> Answer:
        if type(count) is not int or count < 0:
            count = checked_count(count)
        is_kept = sensor in self._kept
        history = (self._kept if is_kept else self._shared).get(sensor)
        if history is not None:
            result = Answer(history.last_block[-count:])
            if len(result) == count and (is_kept or sensor not in self._kept):
                result.status = COMPLETE
                return result
        return self._latest_under_lock(sensor, count)

    def newest_with(self, sensor: str, key: str = "") -> DataContainer | None:
        history = self._shared.get(sensor)
        report = history.newest_with(key) if history else None
        if sensor not in self._kept:
            return report
        history = self._kept[sensor]
        return history.newest_with(key) if history else None

    def sensor_names(self) -> list[str]:
        with self.lock:
            return self._present_names()

    def _history(self, sensor: str) -> History | None:
        return self._kept[sensor] if sensor in self._kept else self._shared.get(sensor)

    def _present_names(self) -> list[str]:
        return list(filter(self._history, self._shared)) if self._names is None else self._names
