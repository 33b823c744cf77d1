"""A line of execution that can block anywhere: a thread when live, a coroutine in a replay."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from greenlet import getcurrent, greenlet

from fusion_core.clock import Clock

# For sys.setswitchinterval. With Python's 5 ms, one busy thread delays every report by as much.
SWITCH_INTERVAL_S = 0.0002


class Task(ABC):
    """Runs one plugin, the gate or the outputs, and lets it sleep until there is work."""

    is_real_time: bool
    """Whether time passes while its code runs."""

    def __init__(self) -> None:
        self.deadline_ns: int | None = None
        self.woken = False
        self.parked = False
        self.thread_id: int | None = None
        self.may_rest = False
        """Whether a pause in a recording may pass without it."""

    @property
    def is_idle(self) -> bool:
        return self.parked and not self.woken

    @abstractmethod
    def start(self, name: str, body: Callable[[], None]) -> None: ...

    @abstractmethod
    def park(self, deadline_ns: int | None, most_s: float | None = None) -> None:
        """Waits for `wake` or the deadline. May return sooner, so callers check in a loop.

        Where real time passes, it waits `most_s` of that at most.
        """

    @abstractmethod
    def wake(self) -> None:
        """Ends the present or next `park`. Safe from any thread, and under the store's lock."""

    @abstractmethod
    def finish(self, timeout_s: float) -> bool:
        """Lets the body come to its end. False if it did not."""


class ThreadTask(Task):
    """Runs on a thread of its own."""

    is_real_time = True

    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self._clock = clock
        self._signals: SimpleQueue[None] = SimpleQueue()
        clock.on_tick(self._wake_if_due)

    def start(self, name: str, body: Callable[[], None]) -> None:
        def run() -> None:
            self.thread_id = threading.get_ident()
            try:
                body()
            finally:
                self._clock.off_tick(self._wake_if_due)

        # A daemon, so that a plugin that never returns cannot keep the process alive.
        self._thread = threading.Thread(target=run, name=name, daemon=True)
        self._thread.start()

    def park(self, deadline_ns: int | None, most_s: float | None = None) -> None:
        self.deadline_ns = deadline_ns
        # The tick that brought the deadline may have come just before it was set.
        self._wake_if_due()
        self.parked = True
        timeout_s = self._clock.real_seconds_until(deadline_ns)
        if most_s is not None and (timeout_s is None or most_s < timeout_s):
            timeout_s = most_s
        with suppress(Empty):
            self._signals.get(timeout=timeout_s)
            self.parked = self.woken = False
        self.parked = False
        self.deadline_ns = None

    def wake(self) -> None:
        if not self.woken:
            self.woken = True
            self._signals.put(None)

    def _wake_if_due(self) -> None:
        deadline_ns, now_ns = self.deadline_ns, self._clock.now_ns()
        if deadline_ns is not None and now_ns is not None and now_ns >= deadline_ns:
            self.wake()

    def finish(self, timeout_s: float) -> bool:
        self._thread.join(timeout_s)
        return not self._thread.is_alive()


class InlineTask(Task):
    """Runs on the caller's thread, only inside `resume`."""

    is_real_time = False

    def start(self, name: str, body: Callable[[], None]) -> None:
        self._coroutine = greenlet(body)
        self.woken = self.parked = True

    def park(self, deadline_ns: int | None, most_s: float | None = None) -> None:
        self.deadline_ns = deadline_ns
        self._caller.switch()

    def wake(self) -> None:
        self.woken = True

    def resume(self) -> None:
        self.woken, self.deadline_ns = False, None
        if not self._coroutine.dead:
            self._coroutine.parent = self._caller = getcurrent()
            self.parked = False
            self._coroutine.switch()
            self.parked = True

    def finish(self, timeout_s: float) -> bool:
        self.resume()
        return self._coroutine.dead
