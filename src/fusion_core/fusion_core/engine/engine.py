"""The engine: the one place where adapters, store, plugins, gate and recorder are joined."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from fusion_core.adapters.live import LiveInput
from fusion_core.adapters.receiver import CatchUp
from fusion_core.backends.backend import Backend, open_backend
from fusion_core.bags.recorder import Recorder
from fusion_core.data import topics
from fusion_core.data.container import DataContainer, with_origin
from fusion_core.data.numbering import Numbering, Outlet
from fusion_core.data.origin import Origin
from fusion_core.data.untracking import untrack
from fusion_core.engine.gate_loop import GateLoop
from fusion_core.engine.health.gate import GateHealth
from fusion_core.engine.health.plugins import PluginHealth
from fusion_core.engine.health.sensors import SensorHealth
from fusion_core.engine.hosts.live_host import LiveHost
from fusion_core.engine.intake.backfill import Backfill, Fetch
from fusion_core.engine.intake.intake import Intake
from fusion_core.engine.intake.receivers import MessageTaker, Receivers
from fusion_core.engine.intake.warnings import IntakeWarnings
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.loading.journal import Journal
from fusion_core.engine.loading.loader import PluginLoader
from fusion_core.engine.run import Run
from fusion_core.engine.scheduling.scheduler import Scheduler
from fusion_core.engine.sender import Sender
from fusion_core.engine.steps.log import LogSetup
from fusion_core.engine.steps.plugin_log import PluginLog
from fusion_core.errors import UserError
from fusion_core.gate.arming import check_arming, restart_notice
from fusion_core.gate.gate import Gate
from fusion_core.gate.monitor import monitored_sensors
from fusion_core.health.check import Check, Level
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")

REPORT_TOPICS = (topics.DATA, *topics.OUTPUTS)


class Engine:
    """Joins the parts that one process has, on one clock and one way of scheduling.

    It begins with a store and no other part, and each `add_` method adds one. Reports enter through
    `feed`, from an adapter or a recording, or through a `receiver`, from another process. What is
    made here goes to the other parts, and out through `send_to`.
    """

    def __init__(
        self, profile: Profile, scheduler: Scheduler, run: Run | None = None, *, stores: bool = True
    ) -> None:
        self.profile = profile
        self.run = run = run or Run()
        self.clock = scheduler.clock
        self.store = profile.make_store(self.clock)
        """It stays empty unless the engine `stores`."""
        self.receivers = Receivers(run, is_core=lambda: self.gate is not None)
        self.observers = self.store.observers
        self.host: LiveHost | None = None
        self.loader: PluginLoader | None = None
        self.gate: GateLoop | None = None
        self.backend: Backend | None = None
        self.recorder: Recorder | None = None
        self.input: LiveInput | None = None
        self.sender: Sender | None = None
        self.plugin_health: PluginHealth | None = None
        self._scheduler = scheduler
        self._stores = stores
        self._is_stopped = False
        self._intake = Intake(profile, self.store, run)
        self._warnings = IntakeWarnings(self.store, self.receivers, lambda: self._intake.stale)
        self._numbering = Numbering(topics.BRIDGE_SOURCE, run.id)
        self._of_truth = Numbering(topics.TRUTH_SOURCE, run.id)
        # By topic: who gets what is made here, and who gets what is received.
        self._of_sent: defaultdict[str, list[Outlet]] = defaultdict(list)
        self._of_received: defaultdict[str, list[Outlet]] = defaultdict(list)
        self._notes: LogSetup | None = None
        self._plugin_log: PluginLog | None = None
        self._backfill: Backfill | None = None
        self._watches: list[Callable[[], Iterable[Check]]] = []
        scheduler.attach(self.store)

    def send_to(self, outlet: Outlet, of: Iterable[str] = REPORT_TOPICS) -> None:
        """Gives `outlet` what is made here, on the thread that made it."""
        for topic in of:
            self._of_sent[topic].append(outlet)

    def add_consumer(self, consumer: Outlet, of: Iterable[str] = REPORT_TOPICS) -> None:
        """As `send_to`, and also with what is received."""
        for topic in of:
            self._of_sent[topic].append(consumer)
            self._of_received[topic].append(consumer)

    def add_backend(self) -> Backend:
        """The profile's store back end. The process that has it answers for the sensors' health."""
        backend = self.backend = open_backend(self.profile, self.store, self.run.id)
        sensors = SensorHealth(self.store, self.profile, self.receivers)
        self._watches += sensors.look, lambda: [backend.check()]
        return backend

    def add_recorder(
        self, folder: Path, notes: Mapping[str, str], *, resume: bool = False
    ) -> Recorder:
        """Writes all that is made or received here as a bag, with `notes` in its metadata."""
        recorder = self.recorder = Recorder(folder, self.clock, notes, resume=resume)
        add = partial(self.observers.call, "the recorder", recorder.add)
        self.add_consumer(add, (*REPORT_TOPICS, topics.TRUTH, topics.STEPS))
        self._watches.append(lambda: [recorder.check()])
        return recorder

    def add_step_notes(self, name: str, folder: Path | None = None) -> None:
        """Notes the steps of the plugins and the gate that are added later, for an exact replay.

        Notes that are left in `folder` by a process of this name that has died are sent first.
        """

        def send(batch: DataContainer) -> None:
            self._send(topics.STEPS, with_origin(batch, Origin(name, self.run.id)))

        is_recorded = self._intake.is_recorded
        self._notes = LogSetup(name, self.profile, send, is_recorded, self.observers, folder)

    def add_plugins(self, specs: Iterable[PluginSpec] = ()) -> LiveHost:
        """Adds a host, and these plugins. In lockstep they take their turns in this order."""
        self._plugin_log = self._notes and PluginLog(self._notes, self.store)
        parts = self._send_for_plugin, self._scheduler.new_task, self.run, self._plugin_log
        host = self.host = LiveHost(self.profile, self.store, *parts)
        self.plugin_health = PluginHealth(host)
        for spec in specs:
            host.add(spec)
        return host

    def add_loader(
        self,
        stop: threading.Event,
        folder: Folder | None,
        journal: Journal | None = None,
        isolated: str | None = None,
    ) -> PluginLoader:
        """Plugins that may come and go while the engine runs. Its `start` loads the first."""
        host = self.add_plugins()
        self.loader = PluginLoader(host, self.profile, stop, folder, journal, isolated)
        return self.loader

    def add_gate(self) -> GateLoop:
        """Adds the gate. In lockstep add it last, to decide on an instant's requests together."""
        gate = Gate(self.profile, self._send_decision, self.run.id, armed=self.run.is_armed)
        task = self._scheduler.new_task()
        loop = self.gate = GateLoop(gate, self.profile, self.store, task, self.run, self._notes)
        self._watches.append(GateHealth(loop, self.store).look)
        return loop

    def add_adapters(self, *, armed: bool, is_played: bool) -> tuple[LiveInput, Sender]:
        """The profile's adapters, not yet started. Only `armed` do commands reach their outputs."""
        if armed:
            check_arming(self.profile, is_recorded=is_played)
        source = self.input = LiveInput(self.profile, self.clock, armed=armed)
        source.on_stale = lambda sensor: self._numbering.skip(sensor)
        sender = self.sender = Sender(source.adapters, armed=armed)
        self._check_run()
        self.add_consumer(sender.offer, (topics.ACTUATORS, topics.RESULTS))
        self._watches.append(sender.look)
        return source, sender

    def feed(self, report: DataContainer) -> None:
        """Takes an adapter's report. One thread calls it at a time."""
        report = with_origin(report, self._numbering.next(report.sensor))
        self._send(topics.DATA, report)
        if self._stores:
            self.store.insert(report)
            self._scheduler.count_input()

    def send_truth(self, report: DataContainer) -> None:
        """Passes on a simulator's ground truth, past the store, so that no plugin can read it."""
        self._send(topics.TRUTH, with_origin(report, self._of_truth.next(report.sensor)))

    def send_as_plugin(self, topic: str, report: DataContainer) -> None:
        """Passes on a numbered result or request, as if a plugin of this engine had made it."""
        self._send_for_plugin(topic, report)
        if topic == topics.RESULTS:
            self.store.insert(report)

    def receiver(self, topic: str, full_batch: int) -> MessageTaker:
        """What takes a topic's messages. A batch of fewer than `full_batch` empties its queue."""
        is_stored = self._stores and topic in (topics.DATA, topics.RESULTS)
        catch_up: CatchUp | None = self._catch_up if is_stored and self._backfill else None
        self.receivers.open(topic, partial(self._receive, topic), catch_up)
        if is_stored:
            return self.receivers.shedding(topic, full_batch, monitored_sensors(self.profile))
        return partial(self.receivers.take, topic)

    def restore(self, history: list[DataContainer], fetch: Fetch) -> None:
        """Starts from the core's history, before any plugin is loaded or topic is received.

        With `fetch`, it gets what is sent between that history and the first message that it hears.
        """
        with self.store.lock:
            self.store.restore(history)
            for report in history:
                untrack(report)
                if self._plugin_log:
                    self._plugin_log.note_stored(report)
        self._backfill = Backfill(self.store, history, fetch)

    def announce_restart(self, name: str, isolated: str) -> None:
        """When armed, tells the gate that plugins which may drive start afresh in this process."""
        may_drive = not isolated or isolated in self.profile.actuators["acceleration"].plugins
        if self.run.is_armed and may_drive:
            self._send(topics.REQUESTS, restart_notice(name, self.run.id))

    def join(self, run: Run) -> None:
        """Goes on in the run of a core that has started again. Raises UserError."""
        self.run = self._intake.run = run
        self._check_run()
        self._numbering = Numbering(topics.BRIDGE_SOURCE, run.id)
        self._of_truth = Numbering(topics.TRUTH_SOURCE, run.id)
        if self.host:
            self.host.join(run)
        self.receivers.follow(run)

    def attend(self) -> float:
        """Does what is due in the store and the intake. Gives the seconds until more is."""
        store, due_s = self.store, None
        if store.next_review_ns() is not None:
            store.now_ns()
            due_s = self.clock.real_seconds_until(store.next_review_ns())
        turn_s = self.receivers.hand_on()
        return turn_s if due_s is None else min(due_s, turn_s)

    def health(self, respawns: int = 0, *, at_end: bool = False) -> list[Check]:
        """Each part's state. It logs what is new. `respawns` counts this process's restarts."""
        self.store.now_ns()
        for warning in self._warnings.news():
            log.warning("%s", warning)
        checks = [each for watch in self._watches for each in watch()]
        if self.plugin_health:
            refusals = self.loader.refusals() if self.loader else {}
            crashes = self.loader.crashes() if self.loader else {}
            checks += self.plugin_health.look(refusals, crashes, respawns, at_end=at_end)
        return checks

    def losses(self) -> dict[str, str]:
        """What the back end and the recorder were to keep and could not, once it is closed."""
        missed = sum(each.lost for each in self.receivers.values())
        losses = {
            "the store": self.backend and self.backend.loss(),
            "the recording": self.recorder and self.recorder.loss(missed),
        }
        return {name: loss for name, loss in losses.items() if loss}

    def failures(self) -> dict[str, str]:
        """The parts that have failed, and how."""
        refusals = self.loader.refusals() if self.loader else {}
        failures = {name: each.text for name, each in refusals.items() if each.level is Level.ERROR}
        failures |= self.host.failures() if self.host else {}
        failures |= {"the gate": self.gate.failure} if self.gate and self.gate.failure else {}
        failures |= self.sender.failures() if self.sender else {}
        return failures | self.losses() | self.observers.failures

    def stop(self) -> None:
        """Ends all that runs, whatever another part raises. The actuators are released first."""
        parts = self.sender, self.input, self.gate, self.loader, self.host
        if not self._is_stopped:
            self._is_stopped = True
            _call_each([part.stop for part in parts if part])

    def close(self) -> None:
        """Stops, and closes what keeps data."""
        keepers = self._plugin_log, self.recorder, self.backend
        _call_each([self.stop, *(part.close for part in keepers if part)])

    def _check_run(self) -> None:
        if self.sender and self.sender.is_armed and not self.run.is_armed:
            raise UserError("The bridge is armed but the core is not, so it would obey any plugin.")

    def _send(self, topic: str, report: DataContainer) -> None:
        for outlet in self._of_sent[topic]:
            outlet(topic, report)

    def _send_for_plugin(self, topic: str, report: DataContainer) -> None:
        self._scheduler.count_output(report)
        self._intake.own_sources.add(report.source)
        self._send(topic, report)
        if self.gate and topic == topics.REQUESTS:
            self.gate.offer(report)

    def _send_decision(self, decision: DataContainer) -> None:
        self._send(topics.ACTUATORS, decision)
        self.store.insert(decision)

    def _receive(self, topic: str, reports: list[DataContainer]) -> None:
        if self.gate and topic == topics.REQUESTS:
            self.gate.decide_on(reports)
        elif self._stores:
            self._intake.take(topic, reports)
        for consumer in self._of_received[topic]:
            for report in reports:
                consumer(topic, report)

    def _catch_up(self, first: DataContainer) -> list[DataContainer] | None:
        is_own = first.source in self._intake.own_sources
        return self._backfill.catch_up(first) if self._backfill and not is_own else []


def _call_each(calls: Sequence[Callable[[], object]]) -> None:
    with ExitStack() as stack:
        for call in reversed(calls):
            stack.callback(call)
