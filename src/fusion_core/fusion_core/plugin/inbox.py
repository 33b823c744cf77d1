"""The reports that wait for one plugin."""

from collections import deque
from collections.abc import Callable, Iterable

from fusion_core.data.container import DataContainer
from fusion_core.plugin.names import Names
from fusion_core.store.dcdb import DCDB, Taker

# Twenty seconds of a 1 kHz sensor. A plugin that is further behind misses the oldest reports.
BACKLOG = 20_000
# Of large reports it holds fewer, so that a plugin that hangs cannot fill the memory.
BACKLOG_BYTES = 256 * 2**20


class Inbox:
    """Filled under the store's lock, emptied by the plugin."""

    def __init__(
        self, names: Names, handled: Iterable[str], wake: Callable[[], None], store: DCDB
    ) -> None:
        self.for_handlers: deque[DataContainer] = deque()
        self.unread: dict[str, deque[DataContainer]] = {}
        self.missed = 0
        self._names = names
        self._handled = tuple(handled)
        self._wake = wake
        self._store = store

    def takers(self, sensor: str) -> list[Taker]:
        matches = self._names.matches
        takers = [self._into(queue) for name, queue in self.unread.items() if matches(name, sensor)]
        if any(matches(name, sensor) for name in self._handled):
            takers.append(self._into(self.for_handlers, self._wake))
        return takers

    def follow(self, sensor_or_role: str) -> None:
        """Starts a queue in `unread`. Call it under the store's lock."""
        self.unread[sensor_or_role] = deque()
        self._store.reroute()

    def shed(self, kept: int) -> None:
        """Drops all but the newest of those for the handlers."""
        with self._store.lock:
            self._drop(self.for_handlers, len(self.for_handlers) - kept)

    def close(self) -> None:
        """Takes no more reports."""
        with self._store.lock:
            self._handled, self.unread = (), {}
            self._store.reroute()
            self.for_handlers.clear()

    def _into(self, queue: deque[DataContainer], wake: Callable[[], None] | None = None) -> Taker:
        def take(report: DataContainer) -> None:
            # As if all that wait were of its size, which keeps the total near the bound.
            if len(queue) >= BACKLOG or len(queue) * report._nbytes > BACKLOG_BYTES:
                self._drop(queue, 1)
            queue.append(report)
            if wake:
                wake()

        return take

    def _drop(self, queue: deque[DataContainer], count: int) -> None:
        for _ in range(count):
            try:
                queue.popleft()
            except IndexError:
                return  # The plugin has taken them meanwhile.
            self.missed += 1
