"""Provides the clocks that a run can have: the wall clock, a replay's and a player's."""

import threading
import time
from collections.abc import Callable
from typing import Any

SECOND_NS = 1_000_000_000

# Longer than any run, and short enough to add to a stamp or hand to a lock.
_FOREVER_S = 1e9


def to_ns(duration_s: float) -> int:
    """Converts a duration to whole nanoseconds. Infinity becomes some thirty years."""
    return round(min(duration_s, _FOREVER_S) * SECOND_NS)


def stamp_of(ros_time: Any) -> int:
    """Converts a builtin_interfaces/Time to nanoseconds."""
    stamp_ns: int = ros_time.sec * SECOND_NS + ros_time.nanosec
    return stamp_ns


class Clock:
    """The wall clock, which moves by itself, and the base class of the other clocks."""

    def now_ns(self) -> int | None:
        """Gives the run's time, or None before a simulated clock's first tick."""
        return time.time_ns()

    def steady_ns(self) -> int:
        """Gives a time for watchdogs, which cannot be set and runs on when ticks fail to come."""
        # On Windows before Python 3.13, `monotonic` moves in steps of 16 ms.
        return time.perf_counter_ns()

    def real_seconds_until(self, deadline_ns: int | None) -> float | None:
        """Says how long to sleep for a deadline, or gives None if only a tick can bring it."""
        if deadline_ns is None:
            return None
        # Never long, since the wall clock can be set while somebody sleeps.
        return min(max((deadline_ns - time.time_ns()) / SECOND_NS, 0.0), 1.0)

    def on_tick(self, observer: Callable[[], object]) -> None:
        """Has `observer` called after each tick. The wall clock has none."""

    def off_tick(self, observer: Callable[[], object]) -> None:
        """Undoes `on_tick`."""


class SimulatedClock(Clock):
    """A clock that stands still until it is set, and knows no other time, as in a replay."""

    def __init__(self, now_ns: int | None = None) -> None:
        self._now_ns = now_ns
        # Replaced, never changed, so that a tick needs no lock.
        self._observers: list[Callable[[], object]] = []
        self._changing = threading.Lock()

    def now_ns(self) -> int | None:
        return self._now_ns

    def steady_ns(self) -> int:
        return self._now_ns or 0

    def real_seconds_until(self, deadline_ns: int | None) -> float | None:
        return None

    def on_tick(self, observer: Callable[[], object]) -> None:
        with self._changing:
            self._observers = [*self._observers, observer]

    def off_tick(self, observer: Callable[[], object]) -> None:
        with self._changing:
            self._observers = [other for other in self._observers if other != observer]

    def set(self, now_ns: int) -> None:
        """Moves the clock to this time, and calls the observers on the caller's thread."""
        self._now_ns = now_ns
        for observer in self._observers:
            observer()


class PlayedClock(SimulatedClock):
    """A clock that is set by a player, while real time passes beside it."""

    def steady_ns(self) -> int:
        return time.perf_counter_ns()


class TopicClock(PlayedClock):
    """Set by `/clock`, whose ticks travel apart from the reports and may be overtaken by them."""
