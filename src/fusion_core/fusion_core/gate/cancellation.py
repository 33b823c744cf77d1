"""Remembers what has cancelled the plugins' requests, until the driver engages them anew."""

import math
from collections.abc import Iterable

from fusion_core.clock import SECOND_NS

# A plugin must be silent this long for its braking to count as new: longer than any hitch.
_MIN_SILENCE_NS = 2 * SECOND_NS


class Cancellation:
    """Tracks which plugins may no longer drive or brake gently, and why.

    Only the driver brings driving back. Gentle braking also comes back with a new request.
    """

    def __init__(self) -> None:
        self._cause = ""
        self._since_ns = -math.inf
        self._resumed: set[str] = set()
        self._braking_cancelled: set[str] = set()
        self._asked_ns: dict[str, int] = {}

    def cause_for(self, plugin: str) -> str:
        """Names what has cancelled this plugin's driving. It is empty if the plugin may drive."""
        return "" if plugin in self._resumed else self._cause

    def is_braking_cancelled(self, plugin: str) -> bool:
        return plugin in self._braking_cancelled

    def cancel_driving(self, cause: str, at_ns: float) -> None:
        self._cause, self._since_ns = cause, max(self._since_ns, at_ns)
        self._resumed.clear()

    def cancel_braking(self, plugins: Iterable[str]) -> None:
        self._braking_cancelled.update(plugins)

    def engage(self, at_ns: float) -> None:
        """Lifts the cancellation for every plugin, unless the driver's act came before it."""
        if at_ns >= self._since_ns:
            self._cause = ""
            self._braking_cancelled.clear()

    def resume(self, plugin: str, at_ns: int) -> None:
        """Lifts the cancellation for one plugin, unless the driver's act came before it."""
        if at_ns >= self._since_ns:
            self._resumed.add(plugin)
            self._braking_cancelled.discard(plugin)

    def forget_times(self) -> None:
        """Lets any later act of the driver count, after the clock has been set back."""
        self._since_ns = -math.inf

    def note_request(self, plugin: str, now_ns: int) -> None:
        """Notes that a plugin still asks. One that was long silent may brake gently again."""
        asked_ns = self._asked_ns.items()
        self._asked_ns = {each: at for each, at in asked_ns if now_ns - at < _MIN_SILENCE_NS}
        self._braking_cancelled &= self._asked_ns.keys()
        self._asked_ns[plugin] = now_ns

    def note_withdrawal(self, plugin: str) -> None:
        self._braking_cancelled.discard(plugin)
