"""Numbers one plugin's results and requests, and sends them on their way."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.data.container import DataContainer, with_origin
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.data.numbering import Numbering, Outlet
from fusion_core.engine.hosts.introduction import Introducer
from fusion_core.gate.timing import LIFE_NS
from fusion_core.plugin.system import Output
from fusion_core.store.dcdb import DCDB

# A rival in another process counts as gone once it has been silent for this long.
_RIVAL_NS = 30 * SECOND_NS
# A request that comes back within this after each lapse, this often, was meant to last.
_FLICKER_NS = 2 * SECOND_NS
_FLICKERS = 5
# For a recorder that starts late, and a reader that seeks.
_INTRODUCE_EVERY_NS = 5 * SECOND_NS
# As a rule that is done between steps, where it delays no output. But a loop may never wait.
_OVERDUE_NS = 7 * SECOND_NS


class Outbox:
    """Numbers the outputs of each version of a plugin in turn, and notes what is amiss in them."""

    def __init__(
        self,
        source: str,
        run_id: int,
        store: DCDB,
        outlet: Outlet,
        is_running: Callable[[str], bool],
    ) -> None:
        self._answers: list[dict[int, DataContainer]] = []
        # For a result's name, who else has sent under it, and when that was last seen.
        self._rivals: dict[str, tuple[str, int]] = {}
        self._source = source
        self._store = store
        self.outlet = outlet
        self._is_running = is_running
        self._written: set[str] = set()
        # For each actuator: the last request's time, the pause before it, and the run of such.
        self._asked: dict[str, tuple[int, int, int]] = {}
        self._introducer: Introducer | None = None
        self._introduced_ns: int | None = None
        self.join(run_id)

    @contextmanager
    def noting_answers(self) -> Iterator[dict[int, DataContainer]]:
        """For a reload: gives the reports, by their ids, that are answered within the block."""
        answered: dict[int, DataContainer] = {}
        self._answers.append(answered)
        try:
            yield answered
        finally:
            self._answers = [each for each in self._answers if each is not answered]

    def note_answered(self, report: DataContainer) -> None:
        for each in self._answers:
            each[id(report)] = report

    def forget_problems(self) -> None:
        self._rivals.clear()
        self._written -= self._store.inputs
        self._asked.clear()

    def join(self, run_id: int) -> None:
        self.run_id = run_id
        self._numberings = {t: Numbering(self._source, run_id) for t in topics.OUTPUTS}

    def introduce(self, introducer: Introducer) -> None:
        """What follows is this version's. A recording is told before the next result or request."""
        self._introducer, self._introduced_ns = introducer, None

    def introduce_if_due(self, introducer: Introducer, now_ns: int) -> None:
        """Tells a recording of this version, if it is the one at work and there is reason to."""
        last_ns = self._introduced_ns
        is_due = last_ns is None or now_ns - last_ns >= _INTRODUCE_EVERY_NS or introducer.has_news
        if is_due and introducer is self._introducer:
            self._send_introduction(introducer)

    def numbered(self, output: Output) -> DataContainer:
        """The output as it is to go to `outlet`, next."""
        report = output.report
        if output.topic == topics.RESULTS:
            newest = self._store.newest_with(report.sensor)
            if not (newest and newest.source == self._source and report.sensor in self._written):
                self._look_for_rival(report.sensor, newest)
        elif report.sensor.startswith(topics.REQUEST_PREFIX):
            self._note_pause(report, output.expires_ns)
        last_ns = self._introduced_ns
        if self._introducer and (last_ns is None or report.stamp_ns - last_ns > _OVERDUE_NS):
            self._send_introduction(self._introducer)
        return output.numbered(self._numberings[output.topic])

    def inputs_written(self) -> list[str]:
        """The results whose names have since turned out to be those of an adapter's sensors."""
        return sorted(self._written & self._store.inputs)

    def present_rivals(self) -> dict[str, str]:
        """For a result's name, who else sends under it."""
        since_ns = self._store.clock.steady_ns() - _RIVAL_NS
        return {
            sensor: other
            for sensor, (other, seen_ns) in self._rivals.copy().items()
            if seen_ns > since_ns or self._is_running(other)
        }

    def flickers(self) -> dict[str, float]:
        """The actuators whose request keeps lapsing before it is renewed, and the pause in s."""
        return {
            sensor.removeprefix(topics.REQUEST_PREFIX): pause_ns / SECOND_NS
            for sensor, (_, pause_ns, count) in self._asked.copy().items()
            if count >= _FLICKERS
        }

    def _send_introduction(self, introducer: Introducer) -> None:
        self._introduced_ns = now_ns = self._store.clock.now_ns() or 0
        report = introducer.report(now_ns)
        origin = self._numberings[topics.PLUGINS].next(report.sensor)
        self.outlet(topics.PLUGINS, with_origin(report, origin))

    def _note_pause(self, request: DataContainer, expires_ns: int) -> None:
        made_ns = expires_ns - LIFE_NS if len(request) else expires_ns
        last_ns, pause_ns, count = self._asked.get(request.sensor, (made_ns, 0, 0))
        if len(request) and 0 < made_ns - last_ns <= _FLICKER_NS:
            pause_ns = made_ns - last_ns
            count = count + 1 if pause_ns > LIFE_NS else 0
        self._asked[request.sensor] = made_ns, pause_ns, count

    def _look_for_rival(self, sensor: str, newest: DataContainer | None) -> None:
        other = newest.source if newest else self._source
        # What a plugin left behind before this one came is no clash.
        if other != self._source and (sensor in self._written or self._is_running(other)):
            self._rivals[sensor] = other, self._store.clock.steady_ns()
        if len(self._written) < MAX_SENSORS:
            self._written.add(sensor)
