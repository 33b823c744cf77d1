"""The DataContainer Data Base."""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Protocol

from fusion_core.clock import Clock, to_ns
from fusion_core.data.container import DataContainer, checked_stamp
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.data.topics import BRIDGE_SOURCE
from fusion_core.observers import Observers
from fusion_core.store.answer import Answer, Status
from fusion_core.store.history import History
from fusion_core.store.restriction import STORE_BYTES, DataRestriction
from fusion_core.store.snapshot import Snapshot
from fusion_core.store.stamp_screen import AHEAD_NS, JITTER_NS, NO_LEAD, StampScreen
from fusion_core.store.summary import Counts, SensorSummary
from fusion_core.store.view import COMPLETE, StoreView, checked_count
from fusion_core.store.waits import Wait, Waits

# A step back of the clock that is smaller than this may go unnoticed.
_FOLLOWED_WITHIN_NS = 200_000
_LISTENER = "a listener of the store"


Taker = Callable[[DataContainer], object]
# Is given a report and the time of its arrival.
ArrivalTaker = Callable[[DataContainer, int], object]


class Listener(Protocol):
    """Is told of each report that is stored, and of each new lap.

    It is called with the store's lock held, so it may only queue work and must not query.
    """

    def takers(self, sensor: str) -> Iterable[Taker]:
        """Who gets the sensor's reports as they are stored, until `reroute` is called."""

    def restarted(self) -> None: ...


class DCDB(StoreView):
    """Keeps each sensor's reports in stamp order. Safe to use from any thread.

    `restriction` bounds every sensor that has no entry in `restrictions`. Stamps and timeouts are
    judged by `clock`, the wall clock unless another is given.
    """

    def __init__(
        self,
        restriction: DataRestriction | None = None,
        restrictions: Mapping[str, DataRestriction] | None = None,
        *,
        clock: Clock | None = None,
        max_bytes: int = STORE_BYTES,
    ) -> None:
        self.clock = clock or Clock()
        self.refused = 0
        """Reports of sensors past the limit on their number."""
        self.lap = 1
        """Counts up whenever the clock jumps back."""
        self.inputs: set[str] = set()
        """The sensors that an adapter has fed, or is known to feed."""
        self.observers = Observers()
        self._restriction = restriction or DataRestriction()
        self._restrictions = dict(restrictions or {})
        self._max_bytes = self._spare_bytes = max_bytes
        self.lock = threading.RLock()
        """While it is held, nothing is inserted and no lap begins."""
        self._histories: dict[str, History] = {}
        self._counts: dict[str, Counts] = {}
        self._screen = StampScreen(self.clock, self._count_wild)
        self._waits = Waits(self._histories)
        self._snapshots: list[Snapshot] = []
        self._listeners: list[Listener] = []
        self._takers: dict[str, list[Taker]] = {}
        self._arrival_takers: dict[str, ArrivalTaker] = {}
        self.clock.on_tick(self.now_ns)
        self.now_ns()

    def insert(self, container: DataContainer) -> None:
        """Stores a report in its place by stamp, and evicts what its sensor may no longer keep."""
        if not isinstance(container, DataContainer):
            raise TypeError(f"insert() takes a DataContainer, not {type(container).__name__}")
        self.insert_many((container,))

    def insert_many(self, reports: Iterable[DataContainer]) -> None:
        """As `insert` for each, with one look at the clock."""
        with self.lock:
            now_ns = self._follow_clock()
            low_ns, high_ns = NO_LEAD if now_ns is None else self._screen.timely_lead_ns
            for report in reports:
                sensor = report.sensor
                if sensor in self._arrival_takers:
                    self._arrival_takers[sensor](report, now_ns or report.stamp_ns)
                counts = self._counts.get(sensor) or self._enrol(sensor)
                if counts is None:
                    continue
                counts.received += 1
                if sensor not in self.inputs and report.source == BRIDGE_SOURCE:
                    self.inputs.add(sensor)
                lead_ns = report.stamp_ns - (now_ns or 0)
                if low_ns <= lead_ns <= high_ns:
                    self._store(report, counts)
                    continue
                if now_ns is not None and abs(lead_ns) > AHEAD_NS:
                    counts.far += 1
                    counts.far_by_ns = lead_ns
                for admitted in self._screen.admit(report):
                    self._store(admitted, counts)

    def restore(self, reports: Iterable[DataContainer]) -> None:
        """Fills in another store's history. It is no news, so nothing is counted or told."""
        with self.lock:
            for report in reports:
                if report.source == BRIDGE_SOURCE:
                    self.inputs.add(report.sensor)
                if report.sensor in self._counts or self._enrol(report.sensor):
                    self._store(report, Counts(), is_news=False)

    def put(self, report: DataContainer) -> None:
        """Stores a report whatever its stamp. For an exact replay, which knows what was stored."""
        with self.lock:
            self._store(report, self._counts.setdefault(report.sensor, Counts()))

    def begin_lap(self) -> None:
        """Clears the store and ends all waits, as happens when the clock jumps back."""
        with self.lock:
            self.lap += 1
            for snapshot in self._snapshots:
                snapshot.keep_all()
            self._histories.clear()
            for listener in self._listeners:
                self.observers.call(_LISTENER, listener.restarted)
            self._waits.end_all(Status.RESTARTED)

    def open_snapshot(self) -> Snapshot:
        """The store as it is now, until `close_snapshot`. Call both with the lock held."""
        snapshot = Snapshot(self._histories, self.lock, self._new_history)
        self._snapshots.append(snapshot)
        return snapshot

    def close_snapshot(self, snapshot: Snapshot) -> None:
        if snapshot in self._snapshots:
            self._snapshots.remove(snapshot)
            snapshot.forget()

    def latest(self, sensor: str, count: int = 1) -> Answer:
        """The sensor's newest `count` reports, oldest first."""
        if type(count) is not int or count < 0:
            count = checked_count(count)
        history = self._histories.get(sensor)
        if history is not None and self._screen.review_ns is None:
            result = Answer(history.last_block[-count:])
            if len(result) == count:
                result.status = COMPLETE
                return result
        return self._latest_under_lock(sensor, count)

    def wait_for(self, sensor: str, count: int, after_ns: int, timeout_s: float) -> Answer:
        """The newest `count` reports stamped after `after_ns`.

        Waits up to `timeout_s` on the run's clock for that many to exist, then gives what there is.
        """
        answers: SimpleQueue[Answer] = SimpleQueue()
        self.start_wait(sensor, count, after_ns, timeout_s, answers.put)
        while True:
            try:
                return answers.get(timeout=self.clock.real_seconds_until(self.next_review_ns()))
            except Empty:
                self.now_ns()

    def start_wait(
        self,
        sensor: str,
        count: int,
        after_ns: int,
        timeout_s: float,
        done: Callable[[Answer], object],
    ) -> Wait:
        """`wait_for` without a thread. `done` is called once, under a Listener's rules.

        On the wall clock, the caller calls `now_ns` at `next_review_ns` for the timeout to pass.
        """
        if not timeout_s >= 0:
            raise ValueError(f"timeout_s must be zero or more, not {timeout_s}")
        after_ns = checked_stamp(after_ns, "after_ns")
        wait = Wait(sensor, checked_count(count), after_ns, to_ns(timeout_s), done)
        with self.lock:
            self._waits.add(wait, self._follow_clock())
        return wait

    def cancel_wait(self, wait: Wait) -> None:
        with self.lock:
            self._waits.cancel(wait)

    def newest_with(self, sensor: str, key: str = "") -> DataContainer | None:
        if self._screen.review_ns is not None:
            self.now_ns()
        history = self._histories.get(sensor)
        return history.newest_with(key) if history else None

    def sensor_names(self) -> list[str]:
        with self.lock:
            return list(self._histories)

    def evicted_until_ns(self, sensor: str) -> int | None:
        """The stamp of the sensor's newest report that was evicted."""
        with self.lock:
            history = self._histories.get(sensor)
            return history.evicted_span[1] if history and history.evicted_span else None

    def now_ns(self) -> int | None:
        """The run's time, after doing all that is due by it. None before the first tick."""
        now_ns, before_ns = self.clock.now_ns(), self._screen.now_ns
        is_recent = now_ns and before_ns and 0 <= now_ns - before_ns < _FOLLOWED_WITHIN_NS
        if is_recent and self._screen.review_ns is None and self._waits.review_ns is None:
            return now_ns
        with self.lock:
            return self._follow_clock()

    @property
    def fullness(self) -> float:
        """The share of its limit in bytes that the whole store takes."""
        with self.lock:
            return sum(history.nbytes for history in self._histories.values()) / self._max_bytes

    def next_review_ns(self) -> int | None:
        """When a wait may next time out, or a held report be released."""
        waits_ns, held_ns = self._waits.review_ns, self._screen.review_ns
        if waits_ns is None or held_ns is None:
            return held_ns if waits_ns is None else waits_ns
        return min(waits_ns, held_ns)

    def listen(self, listener: Listener) -> None:
        with self.lock:
            self._listeners = [*self._listeners, listener]
            self._takers.clear()

    def watch_arrivals(self, sensors: Iterable[str], take: ArrivalTaker) -> None:
        """Hands over these sensors' reports as they arrive, whatever their stamps.

        A sensor has one such taker, which is called under a Listener's rules.
        """
        with self.lock:
            self._arrival_takers |= dict.fromkeys(sensors, take)

    def unlisten(self, listener: Listener) -> None:
        with self.lock:
            self._listeners = [other for other in self._listeners if other is not listener]
            self._takers.clear()

    def reroute(self) -> None:
        """Has the listeners asked for their takers again."""
        with self.lock:
            self._takers.clear()

    def all_reports(self) -> list[DataContainer]:
        """All that is stored, sensor by sensor."""
        reports: list[DataContainer] = []
        with self.lock:
            for history in self._histories.values():
                reports += history.latest(history.count)
        return reports

    def sensors(self) -> list[SensorSummary]:
        """Every sensor heard of, by name."""
        with self.lock:
            return [self._summary(sensor) for sensor in sorted(self._counts)]

    def give_up_held(self) -> None:
        """Counts the reports still held aside as wild. For the end of a run."""
        with self.lock:
            self._screen.give_up_held()

    def _history(self, sensor: str) -> History | None:
        if self._screen.review_ns is not None:
            self._follow_clock()
        return self._histories.get(sensor)

    def _enrol(self, sensor: str) -> Counts | None:
        if len(self._counts) >= MAX_SENSORS and sensor not in self._restrictions:
            self.refused += 1
            return None
        counts = self._counts[sensor] = Counts()
        return counts

    def _new_history(self, first: DataContainer) -> History:
        return History(first, self._restrictions.get(first.sensor, self._restriction))

    def _store(self, report: DataContainer, counts: Counts, is_news: bool = True) -> None:
        sensor = report.sensor
        if self._snapshots:
            for snapshot in self._snapshots:
                snapshot.keep(sensor, report.stamp_ns)
        history = self._histories.get(sensor)
        if history is None:
            history = self._histories[sensor] = self._new_history(report)
        else:
            expected = history.count + 1
            if not history.add(report):
                counts.late += 1
            counts.evicted += expected - history.count
        # As if nothing were ever evicted; the true total is taken when this runs out.
        self._spare_bytes -= report.nbytes
        if self._spare_bytes < 0:
            self._make_room()
        if not is_news:
            return
        takers = self._takers.get(sensor)
        if takers is None:
            takers = self._takers[sensor] = []
            for each in self._listeners:
                takers += self.observers.call(_LISTENER, each.takers, sensor) or ()
        for take in takers:
            try:
                take(report)
            except Exception as error:
                self.observers.note(_LISTENER, error)
        if sensor in self._waits.by_sensor:
            self._waits.by_sensor[sensor].arrived(report.stamp_ns, history)

    def _make_room(self) -> None:
        spare = self._max_bytes - sum(history.nbytes for history in self._histories.values())
        # A little more than is needed, so that a full store does not come here for every report.
        wanted = self._max_bytes // 1024 if spare < 0 else 0
        for sensor, history in sorted(self._histories.items(), key=lambda item: -item[1].nbytes):
            while spare < wanted and history.count > 1:
                for snapshot in self._snapshots:
                    snapshot.keep(sensor)
                before = history.nbytes
                history.evict_oldest()
                spare += before - history.nbytes
                self._counts[sensor].evicted += 1
        self._spare_bytes = spare

    def _follow_clock(self) -> int | None:
        now_ns, screen = self.clock.now_ns(), self._screen
        before_ns = screen.now_ns
        if now_ns and before_ns and now_ns >= before_ns and screen.review_ns is None:
            review_ns = self._waits.review_ns
            if review_ns is None or now_ns < review_ns:
                screen.now_ns = now_ns
                return now_ns
        for report in screen.release_late(now_ns):
            self._store(report, self._counts[report.sensor])
        if now_ns is None or (before_ns is not None and 0 <= before_ns - now_ns <= JITTER_NS):
            return before_ns
        if before_ns is not None and now_ns < before_ns:
            self.begin_lap()
            released = screen.restart(now_ns)
        else:
            released = screen.advance(now_ns)
        for report in released:
            self._store(report, self._counts[report.sensor])
        review_ns = self._waits.review_ns
        if before_ns is None or (review_ns is not None and now_ns >= review_ns):
            self._waits.review(now_ns)
        return now_ns

    def _count_wild(self, report: DataContainer) -> None:
        self._counts[report.sensor].wild += 1

    def _summary(self, sensor: str) -> SensorSummary:
        counts, history = replace(self._counts[sensor]), self._histories.get(sensor)
        if history is None:
            return SensorSummary(sensor, counts, 0, None, None)
        return SensorSummary(sensor, counts, history.count, history.oldest_ns, history.newest)
