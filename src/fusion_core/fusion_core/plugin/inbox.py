"""The reports that wait for one plugin."""

from collections import deque
from collections.abc import Callable, Iterable

from fusion_core.data.container import DataContainer
from fusion_core.plugin.names import Names

# Twenty seconds of a 1 kHz sensor. A plugin that is further behind misses the oldest reports.
BACKLOG = 20_000


class Inbox:
    """Filled under the store's lock, emptied by the plugin."""

    def __init__(self, names: Names, handled: Iterable[str], wake: Callable[[], None]) -> None:
        self.for_handlers: deque[DataContainer] = deque(maxlen=BACKLOG)
        self.unread: dict[str, deque[DataContainer]] = {}
        self.missed = 0
        self._names = names
        self._handled = tuple(handled)
        self._wake = wake
        self._routes: dict[str, list[deque[DataContainer]]] = {}

    def arrived(self, report: DataContainer) -> None:
        queues = self._routes.get(report._shape.sensor)
        if queues is None:
            queues = self._route(report.sensor)
        for queue in queues:
            self.missed += len(queue) == BACKLOG
            queue.append(report)
            if queue is self.for_handlers:
                self._wake()

    def follow(self, sensor_or_role: str) -> None:
        """Starts a queue in `unread`. Call it under the store's lock."""
        self.unread[sensor_or_role] = deque(maxlen=BACKLOG)
        self._routes.clear()

    def close(self) -> None:
        """Takes no more reports."""
        self._handled, self.unread, self._routes = (), {}, {}
        self.for_handlers.clear()

    def _route(self, sensor: str) -> list[deque[DataContainer]]:
        queues = [queue for name, queue in self.unread.items() if self._names.matches(name, sensor)]
        if any(self._names.matches(name, sensor) for name in self._handled):
            queues.append(self.for_handlers)
        self._routes[sensor] = queues
        return queues
