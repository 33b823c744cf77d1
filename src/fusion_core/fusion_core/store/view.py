"""The queries that the store and its snapshots both answer."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from operator import attrgetter, index

from fusion_core.data.container import DataContainer
from fusion_core.store.answer import Answer, Status, answer
from fusion_core.store.history import History


class StoreView(ABC):
    """Answers queries from each sensor's history. Safe to use from any thread."""

    # The commonest reads take no lock. Python threads that meet at one go on to take turns at it,
    # with two switches for every call, which makes each read five times slower.
    lock: threading.RLock

    @abstractmethod
    def latest(self, sensor: str, count: int = 1) -> Answer:
        """The newest `count` reports."""

    @abstractmethod
    def newest_with(self, sensor: str, key: str = "") -> DataContainer | None:
        """The sensor's newest report that has this key; without a key, its newest."""

    def between(self, sensor: str, start_ns: int, end_ns: int) -> Answer:
        """All reports stamped from `start_ns` to `end_ns`, both included."""
        if start_ns > end_ns:
            raise ValueError(f"start_ns ({start_ns}) is after end_ns ({end_ns})")
        with self.lock:
            history = self._history(sensor)
            if history is None:
                return answer((), Status.UNKNOWN_SENSOR)
            result = Answer(history.between(start_ns, end_ns))
            gone = history.evicted_span
            partly = gone and start_ns <= gone[1] and end_ns >= gone[0]
            result.status = _PARTLY_EVICTED if partly else COMPLETE
            return result

    def after(self, sensor: str, count: int, after_ns: int) -> Answer:
        """The newest `count` reports stamped after `after_ns`: a `wait_for` that ends now."""
        with self.lock:
            return newest_after(self._history(sensor), count, after_ns)

    def around(
        self, sensor: str, key: str, stamp_ns: int
    ) -> tuple[DataContainer, DataContainer] | None:
        """The nearest reports with this key on both sides of a time; one at that time, twice."""
        with self.lock:
            history = self._history(sensor)
            return history.around(key, stamp_ns) if history else None

    def reports_of(self, is_wanted: Callable[[str], bool]) -> list[DataContainer]:
        """All that is stored of the wanted sensors, in stamp order."""
        with self.lock:
            histories = filter(None, map(self._history, filter(is_wanted, self.sensor_names())))
            reports = [report for each in histories for report in each.latest(each.count)]
        return sorted(reports, key=attrgetter("stamp_ns"))

    @abstractmethod
    def sensor_names(self) -> list[str]:
        """The sensors that have a history, in the order of their first reports."""

    @abstractmethod
    def _history(self, sensor: str) -> History | None:
        """Called with the lock held."""

    def _latest_under_lock(self, sensor: str, count: int) -> Answer:
        with self.lock:
            history = self._history(sensor)
            if history is None:
                return answer((), Status.UNKNOWN_SENSOR)
            if history.count >= count:
                return answer(history.latest(count), COMPLETE)
            status = _PARTLY_EVICTED if history.evicted_span else Status.TOO_FEW
            return answer(history.latest(count), status)


COMPLETE, _PARTLY_EVICTED = Status.COMPLETE, Status.PARTLY_EVICTED


def newest_after(history: History | None, count: int, after_ns: int) -> Answer:
    """The answer to a wait that ends now."""
    if history is None:
        return answer((), Status.UNKNOWN_SENSOR)
    reports = history.latest(history.count_after(after_ns, count))
    if len(reports) == count:
        return answer(reports, COMPLETE)
    if history.evicted_span and history.evicted_span[1] > after_ns:
        return answer(reports, _PARTLY_EVICTED)
    return answer(reports, Status.TIMED_OUT)


def checked_count(count: int) -> int:
    count = index(count)
    if count < 0:
        raise ValueError(f"count must be zero or more, not {count}")
    return count
