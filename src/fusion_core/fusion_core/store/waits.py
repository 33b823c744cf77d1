"""Pending `wait_for` queries, kept so that a report or tick that ends none costs very little."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from fusion_core.store.answer import Answer, Status, answer
from fusion_core.store.history import History
from fusion_core.store.view import newest_after


@dataclass(eq=False)
class Wait:
    """One pending `wait_for`, and whom to give its answer."""

    sensor: str
    count: int
    after_ns: int
    timeout_ns: int
    done: Callable[[Answer], object]
    # Unknown until the clock has started.
    deadline_ns: int | None = None

    def outcome(self, history: History | None) -> Answer:
        """The answer if the wait ended now."""
        return newest_after(history, self.count, self.after_ns)


class SensorWaits:
    """The waits on one sensor."""

    def __init__(self) -> None:
        self.pending: list[Wait] = []
        # No wait can end before a stamp beyond this one arrives, or this many reports do.
        self._beyond_ns: float = math.inf
        self._reports_to_go: float = math.inf

    def add(self, wait: Wait, history: History | None) -> None:
        """Ends the wait if the history satisfies it, and else keeps it."""
        have = history.count_after(wait.after_ns, wait.count) if history else 0
        if history and have == wait.count:
            wait.done(wait.outcome(history))
            return
        self.pending.append(wait)
        # A wait for no reports at all waits only for the sensor's first.
        if have or not wait.count:
            self._reports_to_go = min(self._reports_to_go, wait.count - have)
        else:
            self._beyond_ns = min(self._beyond_ns, wait.after_ns)

    def arrived(self, stamp_ns: int, history: History) -> None:
        self._reports_to_go -= 1
        if stamp_ns > self._beyond_ns or self._reports_to_go <= 0:
            waits, self.pending = self.pending, []
            self._beyond_ns = self._reports_to_go = math.inf
            for wait in waits:
                self.add(wait, history)


class Waits:
    """Ends each wait when its reports have come or its time is up. The DCDB holds the lock."""

    def __init__(self, histories: dict[str, History]) -> None:
        self._histories = histories
        self.by_sensor: dict[str, SensorWaits] = {}
        # No wait times out before this.
        self.review_ns: int | None = None

    def add(self, wait: Wait, now_ns: int | None) -> None:
        history = self._histories.get(wait.sensor)
        if wait.timeout_ns == 0:
            wait.done(wait.outcome(history))
            return
        self.by_sensor.setdefault(wait.sensor, SensorWaits()).add(wait, history)
        if now_ns is not None:
            self._schedule(wait, now_ns)

    def cancel(self, wait: Wait) -> None:
        waits = self.by_sensor.get(wait.sensor)
        if waits and wait in waits.pending:
            waits.pending.remove(wait)

    def review(self, now_ns: int) -> None:
        """Ends the waits whose time is up."""
        self.review_ns = None
        for sensor, waits in list(self.by_sensor.items()):
            pending, waits.pending = waits.pending, []
            for wait in pending:
                if wait.deadline_ns is not None and wait.deadline_ns <= now_ns:
                    wait.done(wait.outcome(self._histories.get(sensor)))
                else:
                    waits.pending.append(wait)
                    self._schedule(wait, now_ns)
            if not waits.pending:
                del self.by_sensor[sensor]

    def end_all(self, status: Status) -> None:
        for waits in self.by_sensor.values():
            for wait in waits.pending:
                wait.done(answer((), status))
        self.by_sensor.clear()
        self.review_ns = None

    def _schedule(self, wait: Wait, now_ns: int) -> None:
        if wait.deadline_ns is None:
            wait.deadline_ns = now_ns + wait.timeout_ns
        if self.review_ns is None or wait.deadline_ns < self.review_ns:
            self.review_ns = wait.deadline_ns
