"""Runs plugins over recordings or a scenario as fast as the CPU allows, alike every time."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer, with_origin
from fusion_core.errors import UserError
from fusion_core.health.plugins import PluginHealth
from fusion_core.inputs.recorded import RecordedInput
from fusion_core.inputs.simulator import Drive
from fusion_core.plugin.lockstep_host import LockstepHost
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile
from fusion_core.recordings.bag_writer import BagWriter
from fusion_core.recordings.notes import run_notes
from fusion_core.report.digest import Digest
from fusion_core.runs.out_folder import REPORT_NAME, out_folder
from fusion_core.runs.outages import Outages
from fusion_core.runs.stall_watch import PATIENCE_S, watch
from fusion_core.store.troubles import Troubles, offset_message
from fusion_core.wire import topics
from fusion_core.wire.numbering import Numbering

log = logging.getLogger("fusion")

# Timers run through this much of a pause in the input. The rest is skipped: it might be years.
_MOST_PAUSE_NS = 600 * SECOND_NS
# A sensor that is always later than this is not slow, but on another clock.
_MOST_DELAY_NS = 5 * SECOND_NS
_REPORTS_BETWEEN_PROGRESS = 1000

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
    from fusion_core.report.page import write_page

    digest = Digest(profile)
    with out_folder(out, source.paths, options.overwrite) as folder:
        with BagWriter(folder, run_notes(profile, source.labels)) as bag:
            sinks: list[Sink] = [
                digest.add,
                _inputs(bag.write) if options.inputs_only else bag.write,
            ]
            if options.standard_topics:
                from fusion_core.views.bag_views import BagViews

                sinks.append(BagViews(bag, profile).add)
            run = Run(source, profile, plugins, sinks, options)
            with digest.collecting_log(run.host.clock):
                digest.failures = run.play()
        digest.outages = run.outages.all
        write_page(folder / REPORT_NAME, digest, source, profile, plugins)
    return digest


class Run:
    """Every input and output goes to each of the sinks."""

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
        self.outages = Outages(options.drops, profile)
        self._source = source
        self._plugins = plugins
        self._sinks = sinks
        self._options = options
        self._health = PluginHealth(self.host)
        self._inputs: set[str] = set()
        self._now_ns = self.host.clock.now_ns

    def play(self) -> dict[str, str]:
        """Gives the plugins that have failed, and how. Raises StuckError."""
        watch(self.host, self._play, self._options.patience_s)
        return self._health.fatal | self.host.failures()

    def _play(self, cancelled: threading.Event) -> None:
        host, source, numbering = self.host, self._source, Numbering(topics.BRIDGE_SOURCE)
        for spec in self._plugins:
            host.add(spec)
        # Last in turn, so that it decides on all of an instant's requests together.
        host.add_gate()
        try:
            for number, (arrival_ns, report) in enumerate(source):
                self._advance(arrival_ns)
                if not (self.outages.all and self.outages.withholds(arrival_ns, report)):
                    self._inputs.add(report._shape.sensor)
                    report = with_origin(report, numbering.next(report._shape.sensor))
                    for sink in self._sinks:
                        sink(topics.DATA, arrival_ns, report)
                    host.deliver(report)
                if number % _REPORTS_BETWEEN_PROGRESS == 0:
                    self._options.on_progress(source.progress)
                    if cancelled.is_set():
                        return
            host.settle()
            self._check_intake()
            self._health.look(at_end=True)
        finally:
            host.stop()

    def _advance(self, to_ns: int) -> None:
        now_ns = self._now_ns()
        if now_ns is not None and to_ns - now_ns > _MOST_PAUSE_NS:
            log.warning("The input pauses for %.0f s.", (to_ns - now_ns) / SECOND_NS)
            self.host.advance(now_ns + _MOST_PAUSE_NS)
            self.host.clock.set(to_ns)
        self.host.advance(to_ns)

    def _sent(self, topic: str, report: DataContainer) -> None:
        now_ns = self._now_ns() or 0
        for sink in self._sinks:
            sink(topic, now_ns, report)
        if topic == topics.RESULTS and self.outages.all:
            self.outages.note_result(report)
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
            is_only_slow = -_MOST_DELAY_NS < counts.far_by_ns < 0
            if not is_only_slow and (counts.received > 1 or len(off_clock) == len(inputs)):
                raise UserError(offset_message(each.sensor, counts))
        for trouble in Troubles(store).news():
            log.warning("%s", trouble)


def _inputs(sink: Sink) -> Sink:
    return lambda topic, now_ns, report: topic == topics.DATA and sink(topic, now_ns, report)
