"""Runs adapters, store and plugins in one process, in real time."""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from fusion_core.adapters.live import LiveInput
from fusion_core.adapters.player import Player
from fusion_core.backends.backend import open_backend
from fusion_core.bags.notes import run_notes
from fusion_core.bags.recorder import Recorder
from fusion_core.clock import Clock, PlayedClock
from fusion_core.data import topics
from fusion_core.data.container import DataContainer, with_origin
from fusion_core.data.numbering import Numbering
from fusion_core.engine.health.gate import GateHealth
from fusion_core.engine.health.plugins import PluginHealth
from fusion_core.engine.health.sensors import SensorHealth
from fusion_core.engine.hosts.host import STOP_TIMEOUT_S
from fusion_core.engine.hosts.live_host import LiveHost
from fusion_core.engine.intake.warnings import IntakeWarnings
from fusion_core.engine.loading.choice import Entries
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.loading.loader import PluginLoader
from fusion_core.engine.process.signals import wait_for_stop
from fusion_core.engine.sender import Sender
from fusion_core.errors import UserError
from fusion_core.gate.arming import check_arming, tell_of_absent_plugins
from fusion_core.health.check import LOOK_EVERY_S, Check, Level
from fusion_core.observers import Observers
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")

_IDLE_POLL_S = 0.01


class LiveRun:
    """On the adapters and the wall clock or, given a player, on a recording and its clock.

    `watch` sees every input, result and request, on the thread that made it. `show` is given the
    health once a second.
    """

    def __init__(
        self,
        profile: Profile,
        player: Player | None,
        stop: threading.Event,
        *,
        watch: Callable[[DataContainer], object] = lambda report: None,
        show: Callable[[list[Check]], object] = lambda checks: None,
        folder: Folder | None = None,
        armed: bool = False,
    ) -> None:
        if armed:
            check_arming(profile, is_recorded=player is not None)
        self._profile = profile
        self._player = player
        self._stop = stop
        self._watch = watch
        self._show = show
        self._ticks = PlayedClock()
        self.store = profile.make_store(self._ticks if player else Clock())
        self.host = LiveHost(profile, self.store, self._sent, armed=armed)
        self._loader = PluginLoader(self.host, profile, stop, folder)
        self._numbering = Numbering(topics.BRIDGE_SOURCE)
        self._source = LiveInput(profile, self.store.clock, armed=armed)
        self._source.on_stale = self._numbering.skip
        self._sender = Sender(self._source.adapters, armed=armed)
        self._recorder: Recorder | None = None
        self._troubles = IntakeWarnings(self.store)
        self._plugin_health = PluginHealth(self.host)
        self._looks: list[Callable[[], list[Check]]] = [SensorHealth(self.store, profile).look]
        self._observers = Observers()
        self._losses: dict[str, Callable[[], str]] = {}
        self._has_ended = False

    def run(self, plugins: Entries, record: Path | None = None) -> None:
        """Returns when `stop` is set, or the recording ends."""
        stop = self._stop
        with ExitStack() as stack:
            backend = stack.enter_context(closing(open_backend(self._profile, self.store)))
            self._looks.append(lambda: [backend.check()])
            self._losses["the store"] = backend.loss
            if record:
                notes = run_notes(self._profile, self._player.labels if self._player else [])
                recorder = stack.enter_context(closing(Recorder(record, self.store.clock, notes)))
                self._recorder = recorder
                self._looks.append(lambda: [recorder.check()])
                self._losses["the recording"] = recorder.loss
            stack.callback(self.host.stop)
            self._looks += GateHealth(self.host.add_gate(), self.store).look, self._sender.look
            stack.callback(self._loader.stop)
            self._start(plugins)
            stack.callback(self._look)
            if not self._player:
                self._listen(stack)
            # Stopped before anything else, so that the actuators are released at once.
            stack.callback(self._sender.stop)
            self._sender.start()
            if self._player:
                pool = stack.enter_context(ThreadPoolExecutor(1))
                playing = pool.submit(self._play, self._player)
                playing.add_done_callback(lambda _: stop.set())
                stack.callback(playing.result)
                stack.callback(stop.set)
            while not wait_for_stop(stop, LOOK_EVERY_S):
                self._look()

    def failures(self) -> dict[str, str]:
        refusals = self._loader.refusals().items()
        refused = {name: each.text for name, each in refusals if each.level is Level.ERROR}
        losses = {name: loss for name, lost in self._losses.items() if (loss := lost())}
        others = self._sender.failures() | self._observers.failures
        return refused | self.host.failures() | losses | others

    def _start(self, plugins: Entries) -> None:
        self._loader.start(plugins)
        tell_of_absent_plugins(self._profile, self.host.runners)
        if isolated := [name for name in self.host.runners if self._profile.is_isolated(name)]:
            log.warning(
                "`fusion run` is one process, so these are not isolated: %s.", ", ".join(isolated)
            )

    def _play(self, player: Player) -> None:
        player.play(self._ticks.set, self._feed, self._stop, self._let_finish)
        self._let_finish()
        self._has_ended = not self._stop.is_set()

    def _let_finish(self) -> None:
        """The plugins get to finish the last reports, for as long as they make headway."""
        least, give_up = math.inf, math.inf
        while not self.host.is_idle() and time.monotonic() < give_up:
            backlog = sum(runner.backlog for runner in self.host.runners.values())
            if backlog < least:
                least, give_up = backlog, time.monotonic() + STOP_TIMEOUT_S
            if self._stop.wait(_IDLE_POLL_S):
                return

    def _listen(self, stack: ExitStack) -> None:
        source = self._source
        stack.callback(source.stop)
        source.start(self._feed)
        if not source.started:
            raise UserError(
                " ".join([f"The profile '{self._profile.name}' has no live input here.",
                          *source.unavailable, "To play a recording instead, name it."])
            )  # fmt: skip
        log.info("%s", source.summary())

    def _feed(self, report: DataContainer) -> None:
        report = with_origin(report, self._numbering.next(report.sensor))
        self._pass_on(topics.DATA, report)
        self.store.insert(report)

    def _sent(self, topic: str, report: DataContainer) -> None:
        self._sender.offer(topic, report)
        self._pass_on(topic, report)

    def _pass_on(self, topic: str, report: DataContainer) -> None:
        self._observers.call("the echo", self._watch, report)
        if self._recorder:
            self._observers.call("the recorder", self._recorder.add, topic, report)

    def _look(self) -> None:
        self._observers.call("the health", self._show_health)

    def _show_health(self) -> None:
        checks = [each for look in self._looks for each in look()]
        for trouble in self._troubles.news():
            log.warning("%s", trouble)
        self._show(
            checks + self._plugin_health.look(self._loader.refusals(), at_end=self._has_ended)
        )
