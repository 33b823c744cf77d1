"""`fusion run`: an engine with every part, in real time."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

from fusion_core.adapters.player import Player
from fusion_core.bags.notes import run_notes
from fusion_core.clock import Clock, PlayedClock
from fusion_core.data.container import DataContainer
from fusion_core.engine.engine import Engine
from fusion_core.engine.hosts.host import STOP_TIMEOUT_S, Host
from fusion_core.engine.loading.choice import Entries
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.playing import playing
from fusion_core.engine.process.signals import wait_for_stop
from fusion_core.engine.run import Run
from fusion_core.engine.scheduling.scheduler import Scheduler
from fusion_core.errors import UserError
from fusion_core.gate.arming import tell_of_absent_plugins
from fusion_core.health.check import LOOK_EVERY_S, Check
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")

_IDLE_POLL_S = 0.01


class LiveRun:
    """Runs on the adapters and the wall clock or, given a player, on a recording and its clock.

    `watch` sees every input, result and request, on the thread that made it, and `view` sees them
    with the time. `show` is given the health once a second.
    """

    def __init__(
        self,
        profile: Profile,
        player: Player | None,
        stop: threading.Event,
        *,
        watch: Callable[[DataContainer], object] = lambda report: None,
        view: Callable[[int, DataContainer], object] | None = None,
        show: Callable[[list[Check]], object] = lambda checks: None,
        folder: Folder | None = None,
        armed: bool = False,
    ) -> None:
        self._player = player
        self._stop = stop
        self._show = show
        self._folder = folder
        self._ticks = PlayedClock()
        self._has_ended = False
        scheduler = Scheduler(self._ticks if player else Clock())
        engine = self.engine = Engine(profile, scheduler, Run(0, armed))
        self._input, self._sender = engine.add_adapters(armed=armed, is_played=bool(player))
        engine.send_to(lambda _, report: engine.observers.call("the echo", watch, report))
        if view:
            call, now_ns = partial(engine.observers.call, "the viewer", view), engine.clock.now_ns
            engine.send_to(lambda _, report: call(now_ns() or report.stamp_ns, report))

    def run(self, plugins: Entries, record: Path | None = None) -> None:
        """Returns when `stop` is set, or the recording ends."""
        engine, player, stop = self.engine, self._player, self._stop
        with closing(engine):
            engine.add_backend()
            if record:
                engine.add_recorder(
                    record, run_notes(engine.profile, player.labels if player else [])
                )
                engine.add_step_notes("run")
            engine.add_gate()
            host = self._load(plugins)
            if not player:
                self._listen()
            self._sender.start()
            with playing(partial(self._play, player, host), stop) if player else nullcontext():
                while not wait_for_stop(stop, LOOK_EVERY_S):
                    self._look()
            # Before the last look, which may wait for the terminal.
            self._sender.stop()
            self._look()

    def _load(self, plugins: Entries) -> Host:
        profile, loader = self.engine.profile, self.engine.add_loader(self._stop, self._folder)
        loader.start(plugins)
        tell_of_absent_plugins(profile, loader.host.runners)
        if isolated := list(filter(profile.is_isolated, loader.host.runners)):
            log.warning(
                "`fusion run` is one process, so these are not isolated: %s.", ", ".join(isolated)
            )
        return loader.host

    def _listen(self) -> None:
        source = self._input
        source.start(self.engine.feed)
        if not source.started:
            raise UserError(
                " ".join([f"The profile '{self.engine.profile.name}' has no live input here.",
                          *source.unavailable, "To play a recording instead, name it."])
            )  # fmt: skip
        log.info("%s", source.summary())

    def _play(self, player: Player, host: Host) -> None:
        let_finish = partial(self._let_finish, host)
        player.play(self._ticks.set, self.engine.feed, self._stop, let_finish)
        let_finish()
        self._has_ended = not self._stop.is_set()

    def _let_finish(self, host: Host) -> None:
        """The plugins get to finish the last reports, for as long as they make headway."""
        least, give_up = math.inf, math.inf
        while not host.is_idle() and time.monotonic() < give_up:
            backlog = sum(runner.backlog for runner in host.runners.values())
            if backlog < least:
                least, give_up = backlog, time.monotonic() + STOP_TIMEOUT_S
            if self._stop.wait(_IDLE_POLL_S):
                return

    def _look(self) -> None:
        health = partial(self.engine.health, at_end=self._has_ended)
        self.engine.observers.call("the health", lambda: self._show(health()))
