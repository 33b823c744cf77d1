"""Runs plugins over recordings or a scenario as fast as the CPU allows, alike every time."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.recording import Arrival
from fusion_core.adapters.screen import Screen
from fusion_core.adapters.simulator import Drive
from fusion_core.analysis.out_folder import REPORT_NAME, out_folder
from fusion_core.analysis.report.digest import Digest
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.bags.notes import run_notes
from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.data.container import DataContainer, with_origin
from fusion_core.data.numbering import Numbering
from fusion_core.engine.health.plugins import PluginHealth
from fusion_core.engine.hosts.lockstep_host import LockstepHost
from fusion_core.engine.intake.warnings import IntakeWarnings, is_only_slow, offset_message
from fusion_core.engine.outages import Outages
from fusion_core.engine.stall_watch import PATIENCE_S, watch
from fusion_core.errors import UserError
from fusion_core.observers import Observers
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")

# Timers run through this much of a pause in the input. The rest is skipped: it might be years.
_MOST_PAUSE_NS = 600 * SECOND_NS
_REPORTS_BETWEEN_PROGRESS = 1000
# The start of a recording shows which sensors it has, before any plugin can take their names.
_READ_AHEAD_NS, _MAX_READ_AHEAD_BYTES = 5 * SECOND_NS, 16 * 2**20
_RESULT = "writing the result"

# Takes a topic, the time and a report.
Sink = Callable[[str, int, DataContainer], object]


@dataclass(frozen=True)
class Options:
    overwrite: bool = False
    drops: Sequence[str] = ()
    standard_topics: bool = False
    inputs_only: bool = False
    patience_s: float = PATIENCE_S
    on_progress: Callable[[float], object] = lambda share: None


def replay(
    source: RecordedInput | Drive,
    profile: Profile,
    plugins: Sequence[PluginSpec],
    out: Path,
    options: Options,
) -> Digest:
    """Writes a bag and a report. Raises StuckError, and then leaves no result."""
    from fusion_core.analysis.report.page import write_page

    digest = Digest(profile)
    with out_folder(out, source.paths, options.overwrite) as folder:
        with BagWriter(folder, run_notes(profile, source.labels)) as bag:
            sinks: list[Sink] = [
                digest.add,
                _inputs(bag.write) if options.inputs_only else bag.write,
            ]
            if options.standard_topics:
                from fusion_core.analysis.views.bag_views import BagViews

                sinks.append(BagViews(bag, profile).add)
            run = Run(source, profile, plugins, sinks, options)
            with digest.collecting_log(run.host.clock):
                digest.failures = run.play()
        digest.outages = run.outages.all
        page = folder / REPORT_NAME
        try:
            write_page(page, digest, source, profile, plugins)
        except OSError:
            raise
        except Exception as error:  # The bag is whole, and must not go with the page.
            run.observers.note(_RESULT, error)
            digest.failures |= run.observers.failures
            page.write_text("This report could not be made. The bag beside it is whole.\n")
    return digest


class Run:
    """Every input and output goes to each of the sinks. A sink's fault reaches no plugin."""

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
        self.host = LockstepHost(profile, self._sent)
        self.outages = Outages(options.drops, profile, self.host.store.inputs)
        self.observers = Observers()
        self._write_error: OSError | None = None
        self._source = source
        self._screen = Screen(profile, source.findings, refuses=isinstance(source, RecordedInput))
        self._plugins = plugins
        self._sinks = sinks
        self._options = options
        self._health = PluginHealth(self.host)
        self._inputs: set[str] = set()
        self._now_ns = self.host.clock.now_ns

    def play(self) -> dict[str, str]:
        """Gives the plugins that have failed, and how. Raises StuckError."""
        watch(self.host, self._play, self._options.patience_s)
        if self._write_error:
            raise self._write_error
        return self._health.fatal | self.host.failures() | self.observers.failures

    def _play(self, cancelled: threading.Event) -> None:
        host, source, numbering = self.host, self._source, Numbering(topics.BRIDGE_SOURCE)
        for spec in self._plugins:
            host.add(spec)
        # Last in turn, so that it decides on all of an instant's requests together.
        host.add_gate()
        try:
            for number, (arrival_ns, report) in enumerate(self._arrivals()):
                self._advance(arrival_ns)
                if not (self.outages.all and self.outages.withholds(arrival_ns, report)):
                    self._inputs.add(report.sensor)
                    report = self._screen.passed(report)
                    report = with_origin(report, numbering.next(report.sensor))
                    self._to_sinks(topics.DATA, arrival_ns, report)
                    host.deliver(report)
                if number % _REPORTS_BETWEEN_PROGRESS == 0:
                    self._options.on_progress(source.progress)
                    if cancelled.is_set() or self._write_error:
                        return
            self._screen.refuse_doubts()
            host.settle()
            self._check_intake()
            self._health.look(at_end=True)
        finally:
            host.stop()

    def _arrivals(self) -> Iterator[Arrival]:
        """Tells the store beforehand which sensors are inputs."""
        arrivals, inputs = iter(self._source), self.host.store.inputs
        if isinstance(self._source, Drive):
            inputs.update(self._source.sensors)
            return arrivals
        first: list[Arrival] = []
        nbytes = 0
        for arrival_ns, report in arrivals:
            first.append((arrival_ns, report))
            inputs.add(report.sensor)
            nbytes += report.nbytes
            if arrival_ns - first[0][0] > _READ_AHEAD_NS or nbytes > _MAX_READ_AHEAD_BYTES:
                break
        return chain(first, arrivals)

    def _to_sinks(self, topic: str, now_ns: int, report: DataContainer) -> None:
        for sink in self._sinks:
            try:
                sink(topic, now_ns, report)
            except OSError as error:
                self._write_error = self._write_error or error
            except Exception as error:
                self.observers.note(_RESULT, error)

    def _advance(self, to_ns: int) -> None:
        now_ns = self._now_ns()
        if now_ns is not None and to_ns - now_ns > _MOST_PAUSE_NS:
            log.warning("The input pauses for %.0f s.", (to_ns - now_ns) / SECOND_NS)
            self.host.advance(now_ns + _MOST_PAUSE_NS)
            self.host.clock.set(to_ns)
        self.host.advance(to_ns)

    def _sent(self, topic: str, report: DataContainer) -> None:
        self._to_sinks(topic, self._now_ns() or 0, report)
        if topic == topics.RESULTS and self.outages.all:
            self.observers.call(_RESULT, self.outages.note_result, report)
        elif topic == topics.ACTUATORS and isinstance(self._source, Drive):
            self._source.obey(report)

    def _check_intake(self) -> None:
        self.outages.check_names()
        store = self.host.store
        store.give_up_held()
        inputs = [each for each in store.sensors() if each.sensor in self._inputs]
        off_clock = [each for each in inputs if each.counts.far == each.counts.received]
        for each in off_clock:
            counts = each.counts
            if not is_only_slow(counts) and (counts.received > 1 or len(off_clock) == len(inputs)):
                raise UserError(offset_message(each.sensor, counts))
        for trouble in IntakeWarnings(store).news():
            log.warning("%s", trouble)


def _inputs(sink: Sink) -> Sink:
    return lambda topic, now_ns, report: topic == topics.DATA and sink(topic, now_ns, report)
