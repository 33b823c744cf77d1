"""Runs plugins over recordings as fast as the CPU allows, with the same result every time."""

import json
import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer, with_origin
from fusion_core.errors import UserError
from fusion_core.health.plugins import PluginHealth
from fusion_core.inputs.recorded import RecordedInput
from fusion_core.plugin.lockstep_host import LockstepHost
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile
from fusion_core.recordings.bag_writer import BagWriter
from fusion_core.recordings.recorder import run_notes
from fusion_core.report.digest import Digest
from fusion_core.report.page import write_page
from fusion_core.runs.out_folder import REPORT_NAME, out_folder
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


def replay(
    source: RecordedInput,
    profile: Profile,
    plugins: Sequence[PluginSpec],
    out: Path,
    *,
    overwrite: bool = False,
    patience_s: float = PATIENCE_S,
    on_progress: Callable[[float], object] = lambda share: None,
) -> Digest:
    """Raises StuckError, and then leaves no result."""
    source.refuse_doubts()
    notes = run_notes(profile, source.labels)
    notes["plugins"] = json.dumps({spec.name: spec.parameters for spec in plugins}, default=str)
    with out_folder(out, source.paths, overwrite) as folder:
        with BagWriter(folder, notes) as bag:
            run = _Run(profile, bag)
            with run.digest.collecting_log(run.host.clock):
                watch(run.host, partial(run.play, source, plugins, on_progress), patience_s)
        write_page(folder / REPORT_NAME, run.digest, source, profile, plugins)
    return run.digest


class _Run:
    def __init__(self, profile: Profile, bag: BagWriter) -> None:
        self.digest = Digest(profile)
        self.host = LockstepHost(profile, self._record)
        self._bag = bag

    def play(
        self,
        source: RecordedInput,
        plugins: Sequence[PluginSpec],
        on_progress: Callable[[float], object],
        cancelled: threading.Event,
    ) -> None:
        host, numbering = self.host, Numbering(topics.BRIDGE_SOURCE)
        for spec in plugins:
            host.add(spec)
        # Last in turn, so that it decides on all of an instant's requests together.
        host.add_gate()
        health = PluginHealth(host)
        try:
            for number, (arrival_ns, report) in enumerate(source):
                self._advance(arrival_ns)
                report = with_origin(report, numbering.next(report.sensor))
                self._record(topics.DATA, report)
                host.deliver(report)
                if number % _REPORTS_BETWEEN_PROGRESS == 0:
                    on_progress(source.progress)
                    if cancelled.is_set():
                        return
            host.settle()
            self._check_intake()
            health.look(at_end=True)
        finally:
            host.stop()
        self.digest.failures = health.fatal | host.failures()

    def _advance(self, to_ns: int) -> None:
        now_ns = self.host.clock.now_ns()
        if now_ns is not None and to_ns - now_ns > _MOST_PAUSE_NS:
            log.warning("The input pauses for %.0f s.", (to_ns - now_ns) / SECOND_NS)
            self.host.advance(now_ns + _MOST_PAUSE_NS)
            self.host.clock.set(to_ns)
        self.host.advance(to_ns)

    def _record(self, topic: str, report: DataContainer) -> None:
        now_ns = self.host.clock.now_ns()
        assert now_ns is not None
        self._bag.write(topic, now_ns, report)
        self.digest.add(topic, now_ns, report)

    def _check_intake(self) -> None:
        store = self.host.store
        store.give_up_held()
        inputs = [each for each in store.sensors() if each.sensor in self.digest.inputs]
        off_clock = [each for each in inputs if each.counts.far == each.counts.received]
        for each in off_clock:
            counts = each.counts
            is_only_slow = -_MOST_DELAY_NS < counts.far_by_ns < 0
            if not is_only_slow and (counts.received > 1 or len(off_clock) == len(inputs)):
                raise UserError(offset_message(each.sensor, counts))
        for trouble in Troubles(store).news():
            log.warning("%s", trouble)
