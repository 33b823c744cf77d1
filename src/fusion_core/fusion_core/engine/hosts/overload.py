"""Tells a plugin that is offered more than it can take from one that is catching up."""

from collections.abc import Callable
from time import perf_counter

from fusion_core.plugin.inbox import Inbox

# It is overloaded once more has come than it could have handled in each of this many windows.
_WINDOW_S, _WINDOWS = 0.25, 4
# When armed it is judged sooner, before its results are too old for the functions that read them.
_ARMED_WINDOW_S, _ARMED_WINDOWS = 0.1, 2
# It then keeps only as many of the newest reports as it handles in this time.
_KEPT_S = 0.04
# It sheds when it has this much more, and so not after every report.
_SLACK = 1.25


class Overload:
    """Calls `shed` with the number of reports to keep, while a plugin is overloaded."""

    def __init__(self, inbox: Inbox, shed: Callable[[int], object], *, armed: bool = False) -> None:
        self._inbox = inbox
        self._shed = shed
        self._window_s = _ARMED_WINDOW_S if armed else _WINDOW_S
        self._windows_needed = _ARMED_WINDOWS if armed else _WINDOWS
        self._windows = 0
        self._step_s = 0.0
        self._open_window(perf_counter())

    def handled(self, since: float) -> None:
        """Counts a report that the plugin began on at `since`, and sheds if that is due."""
        now, inbox = perf_counter(), self._inbox
        self._handled += 1
        self._busy_s += now - since
        if now - self._since >= self._window_s:
            offered = self._handled + len(inbox.for_handlers) + inbox.missed - self._before
            self._step_s = self._busy_s / self._handled
            self._windows = self._windows + 1 if offered * self._step_s > now - self._since else 0
            self._open_window(now)
        if self._windows >= self._windows_needed:
            kept = _KEPT_S / self._step_s
            if len(inbox.for_handlers) > kept * _SLACK:
                self._shed(int(kept))
        elif not inbox.for_handlers:
            # It has caught up by itself, so a stall has made its steps seem long.
            self._windows = 0

    def _open_window(self, now: float) -> None:
        self._since, self._handled, self._busy_s = now, 0, 0.0
        self._before = len(self._inbox.for_handlers) + self._inbox.missed
