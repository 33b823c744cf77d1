"""The reports that wait for one plugin."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from functools import partial

from fusion_core.data.container import DataContainer
from fusion_core.plugin.names import Names
from fusion_core.store.dcdb import DCDB, Taker
from fusion_core.store.view import StoreView

# Twenty seconds of a 1 kHz sensor. A plugin that is further behind misses the oldest reports.
BACKLOG = 20_000
# Of large reports it holds fewer, so that a plugin that hangs cannot fill the memory.
BACKLOG_BYTES = 256 * 2**20


class Queue(deque[DataContainer]):
    """Reports in arrival order, with what is needed to bound them."""

    arrived_in_step = 0
    is_read = False
    """Whether the plugin has all that was there when its step began."""
    max_bytes = 0
    """As if the plugin had taken none since they were last counted."""

    def oldest(self, count: int) -> list[DataContainer]:
        """Takes them out."""
        return [self.popleft() for _ in range(min(count, len(self)))]


class Inbox:
    """Queues what a plugin has yet to be given. It is a listener of the store, under its lock."""

    def __init__(
        self, names: Names, handled: Iterable[str], wake: Callable[[], None], store: DCDB
    ) -> None:
        self.for_handlers = Queue()
        self.unread: dict[str, Queue] = {}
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

    def restarted(self) -> None:
        """A new lap has a new instance, with an inbox of its own."""

    def begin_step(self) -> None:
        for queue in self.unread.values():
            queue.arrived_in_step, queue.is_read = 0, not queue

    def follow(self, sensor_or_role: str, view: StoreView) -> list[DataContainer]:
        """Gives all that the view has of it, and starts a queue in `unread` for what follows."""
        self._names.note_asked(sensor_or_role)
        is_wanted = partial(self._names.matches, sensor_or_role)
        stored = view.reports_of(is_wanted)
        queue = self.unread[sensor_or_role] = Queue()
        self._store.reroute()
        if view is not self._store:
            given, take = set(map(id, stored)), self._into(queue)
            for report in self._store.reports_of(is_wanted):
                if id(report) not in given:
                    take(report)
        return stored

    def take_unread(self, sensor_or_role: str, plugin: str) -> list[DataContainer]:
        """Empties a queue, but for what others than this plugin have sent during the step."""
        queue = self.unread[sensor_or_role]
        reports, start = list(queue), max(len(queue) - queue.arrived_in_step, 0)
        queue.clear()
        queue.is_read = True
        if queue.arrived_in_step:
            queue.extend(each for each in reports[start:] if each.source != plugin)
            reports[start:] = [each for each in reports[start:] if each.source == plugin]
            queue.arrived_in_step = len(queue)
        return reports

    def shed(self, kept: int) -> None:
        """Keeps about this many for the handlers: each sensor's newest, in equal shares.

        Each key's newest report stays too. They take the places of their sensor's oldest, so that
        every sensor gets its turn.
        """
        waiting = self.for_handlers.oldest(len(self.for_handlers))
        by_sensor: defaultdict[str, deque[DataContainer]] = defaultdict(deque)
        for report in waiting:
            by_sensor[report.sensor].append(report)
        share = max(kept // (len(by_sensor) or 1), 1)
        newest = {sensor: _newest(reports, share) for sensor, reports in by_sensor.items()}
        for report in waiting:
            if own := newest[report.sensor]:
                self.for_handlers.append(own.popleft())
        self.missed += len(waiting) - len(self.for_handlers)

    def close(self) -> None:
        """Takes no more reports, and drops those that wait."""
        self._store.unlisten(self)
        self.unread = {}
        self.for_handlers.clear()

    def _into(self, queue: Queue, wake: Callable[[], None] | None = None) -> Taker:
        def take(report: DataContainer) -> None:
            queue.append(report)
            queue.arrived_in_step += 1
            queue.max_bytes += report.nbytes
            if len(queue) > BACKLOG:
                self.missed += len(queue.oldest(1))
            if queue.max_bytes > BACKLOG_BYTES:
                self._make_room(queue)
            if wake:
                wake()

        return take

    def _make_room(self, queue: Queue) -> None:
        queue.max_bytes = sum([each.nbytes for each in list(queue)])
        # More than is needed, so that a full queue does not come here for every report.
        while queue.max_bytes > BACKLOG_BYTES * 7 // 8 and (gone := queue.oldest(1)):
            queue.max_bytes -= gone[0].nbytes
            self.missed += 1


def _newest(reports: deque[DataContainer], count: int) -> deque[DataContainer]:
    """The last `count` of one sensor's reports, and any before with a key that no later one has."""
    kept: deque[DataContainer] = deque()
    keys: set[str] = set()
    for report in reversed(reports):
        if len(kept) < count or not keys.issuperset(report):
            kept.appendleft(report)
            keys.update(report)
    return kept
