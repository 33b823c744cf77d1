"""Runs plugins over recordings or a scenario as fast as the CPU allows, alike every time."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.recording import Arrival
from fusion_core.adapters.screen import Screen
from fusion_core.adapters.simulator import Drive
from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.engine import REPORT_TOPICS, Engine
from fusion_core.engine.intake.warnings import is_only_slow, offset_message
from fusion_core.engine.outages import Outages
from fusion_core.engine.scheduling.lockstep import Lockstep
from fusion_core.engine.stall_watch import PATIENCE_S, watch
from fusion_core.errors import UserError
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")

# Timers run through this much of a pause in the input. The rest is skipped: it might be years.
MAX_PAUSE_NS = 600 * SECOND_NS
# By then all input is stale, and has been found so. Plugins that may rest do so from here on.
QUIET_NS = 10 * SECOND_NS
REPORTS_BETWEEN_PROGRESS = 1000
# The start of a recording shows which sensors it has, before any plugin can take their names.
_FIRST_READ_NS = 5 * SECOND_NS
# Reading a batch at a time keeps the reader's code in the CPU's caches, and so the plugins' too.
_READ_NS, _MAX_READ_BYTES = SECOND_NS, 16 * 2**20
RESULT = "writing the result"

# Takes a topic, the time and a report.
Sink = Callable[[str, int, DataContainer], object]


@dataclass(frozen=True)
class Options:
    """What the user has asked of a replay and of its result."""

    overwrite: bool = False
    drops: Sequence[str] = ()
    standard_topics: bool = False
    inputs_only: bool = False
    patience_s: float = PATIENCE_S
    on_progress: Callable[[float], object] = lambda share: None


class LockstepRun(ABC):
    """Runs an engine in lockstep, and gives every input and output to each of the sinks.

    A sink's fault reaches no plugin. A subclass adds the plugins, then the gate, and feeds them.
    """

    def __init__(self, profile: Profile, sinks: Sequence[Sink], options: Options) -> None:
        self.lockstep = Lockstep()
        self.engine = Engine(profile, self.lockstep)
        self.host = self.engine.add_plugins()
        self.is_closing = False
        """Whether the input has ended, and the plugins are being stopped."""
        self._write_error: OSError | None = None
        self._sinks = sinks
        self._options = options
        self._now_ns = self.lockstep.clock.now_ns
        self.engine.send_to(self._to_sinks, (*REPORT_TOPICS, topics.TRUTH))

    def play(self) -> dict[str, str]:
        """Gives the plugins that have failed, and how. Raises StuckError."""
        watch(self.host, self.lockstep, self._play, self._options.patience_s)
        if self._write_error:
            raise self._write_error
        health = self.engine.plugin_health
        return (health.fatal if health else {}) | self.engine.failures()

    @abstractmethod
    def _feed(self) -> Iterator[float]:
        """Feeds the whole input and lets it settle. Now and then it yields the share done."""

    def _play(self, cancelled: threading.Event) -> None:
        with closing(self.engine) as engine:
            for share in self._feed():
                self._options.on_progress(share)
                if cancelled.is_set() or self._write_error:
                    return
            engine.health(at_end=True)
            self.is_closing = True

    def _to_sinks(self, topic: str, report: DataContainer) -> None:
        now_ns = self._now_ns() or 0
        for sink in self._sinks:
            try:
                sink(topic, now_ns, report)
            except OSError as error:
                self._write_error = self._write_error or error
            except Exception as error:
                self.engine.observers.note(RESULT, error)

    def _advance(self, to_ns: int) -> None:
        now_ns = self._now_ns()
        if now_ns is not None and to_ns - now_ns > QUIET_NS:
            self._pause(now_ns, to_ns)
        self.lockstep.advance(to_ns)

    def _pause(self, from_ns: int, to_ns: int) -> None:
        is_cut_short = to_ns - from_ns > MAX_PAUSE_NS
        if is_cut_short:
            log.warning("The input pauses for %.0f s.", (to_ns - from_ns) / SECOND_NS)
        self.lockstep.advance(from_ns + QUIET_NS)
        self.lockstep.rest_until(to_ns)
        if is_cut_short:
            self.lockstep.advance(from_ns + MAX_PAUSE_NS)
            self.lockstep.clock.set(to_ns)


class Replay(LockstepRun):
    """Checks the reports of recordings or a scenario, and runs plugins on them."""

    def __init__(
        self,
        source: RecordedInput | Drive,
        profile: Profile,
        plugins: Sequence[PluginSpec],
        sinks: Sequence[Sink],
        options: Options,
    ) -> None:
        if isinstance(source, RecordedInput):
            source.refuse_doubts()
        super().__init__(profile, sinks, options)
        origin_ns = source.cut_from[0] if source.cut_from else None
        self.outages = Outages(options.drops, profile, self.engine.store.inputs, origin_ns)
        self._source = source
        self._screen = Screen(profile, source.findings, refuses=isinstance(source, RecordedInput))
        self._inputs: set[str] = set()
        if self.outages.all:
            note = partial(self.engine.observers.call, RESULT, self.outages.note_result)
            self.engine.send_to(lambda _, result: note(result), [topics.RESULTS])
        if isinstance(source, Drive):
            self.engine.send_to(lambda _, decision: source.obey(decision), [topics.ACTUATORS])
            source.on_truth = self.engine.send_truth if sinks else None
            if source.is_observing:
                self.engine.send_to(source.observe)
        for spec in plugins:
            self.host.add(spec)
        self.engine.add_gate()

    def _feed(self) -> Iterator[float]:
        arrivals, feed = self._arrivals(), self.engine.feed
        if cut_from := self._source.cut_from:
            # So that timers keep the beat that they have in the whole run.
            self._advance(cut_from[1])
        for number, (arrival_ns, report) in enumerate(arrivals):
            self._advance(arrival_ns)
            if not (self.outages.all and self.outages.withholds(arrival_ns, report)):
                self._inputs.add(report.sensor)
                feed(self._screen.passed(report))
            if number % REPORTS_BETWEEN_PROGRESS == 0:
                yield self._source.progress
        self._screen.refuse_doubts()
        self.lockstep.settle()
        self._check_intake()

    def _arrivals(self) -> Iterator[Arrival]:
        """Tells the store beforehand which sensors are inputs."""
        arrivals, inputs = iter(self._source), self.engine.store.inputs
        if isinstance(self._source, Drive):
            inputs.update(self._source.sensors)
            return arrivals
        first = _read(arrivals, _FIRST_READ_NS)
        inputs.update(report.sensor for _, report in first)
        return chain(first, chain.from_iterable(iter(partial(_read, arrivals, _READ_NS), [])))

    def _check_intake(self) -> None:
        self.outages.check_names()
        store = self.engine.store
        store.give_up_held()
        inputs = [each for each in store.sensors() if each.sensor in self._inputs]
        off_clock = [each for each in inputs if each.counts.far == each.counts.received]
        for each in off_clock:
            counts = each.counts
            if not is_only_slow(counts) and (counts.received > 1 or len(off_clock) == len(inputs)):
                raise UserError(offset_message(each.sensor, counts))


def _read(arrivals: Iterator[Arrival], span_ns: int) -> list[Arrival]:
    """Takes the next arrivals, until they span this time or fill the memory that a batch may."""
    batch, nbytes = [], 0
    for arrival in arrivals:
        batch.append(arrival)
        nbytes += arrival[1].nbytes
        if arrival[0] - batch[0][0] > span_ns or nbytes > _MAX_READ_BYTES:
            break
    return batch
