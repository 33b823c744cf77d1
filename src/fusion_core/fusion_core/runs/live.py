"""Runs adapters, store and plugins in one process, in real time."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from fusion_core.clock import Clock, PlayedClock
from fusion_core.data.container import DataContainer, with_origin
from fusion_core.errors import UserError
from fusion_core.gate.arming import check_arming, tell_of_absent_plugins
from fusion_core.inputs.live import LiveInput
from fusion_core.inputs.player import Player
from fusion_core.outputs.sender import Sender
from fusion_core.plugin.host import STOP_TIMEOUT_S, LiveHost
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile
from fusion_core.store.troubles import Troubles
from fusion_core.wire import topics
from fusion_core.wire.numbering import Numbering

log = logging.getLogger("fusion")

_CHECK_EVERY_S = 1.0
_IDLE_POLL_S = 0.01


class LiveRun:
    """On the adapters and the wall clock or, given a player, on a recording and its clock.

    `watch` sees every input, result and request, on the thread that made it.
    """

    def __init__(
        self,
        profile: Profile,
        player: Player | None,
        watch: Callable[[DataContainer], object] = lambda report: None,
        *,
        armed: bool = False,
    ) -> None:
        if armed:
            check_arming(profile, is_recorded=player is not None)
        self._is_armed = armed
        self._profile = profile
        self._player = player
        self._watch = watch
        self._ticks = PlayedClock()
        self.store = profile.make_store(self._ticks if player else Clock())
        self.host = LiveHost(profile, self.store, self._sent)
        self._numbering = Numbering(topics.BRIDGE_SOURCE)
        self._source = LiveInput(profile, self.store.clock, armed=armed)
        self._sender = Sender(self._source.adapters, armed=armed)
        self._troubles = Troubles(self.store)

    def run(self, plugins: Sequence[PluginSpec], stop: threading.Event) -> None:
        """Returns when `stop` is set, or the recording ends."""
        with ExitStack() as stack:
            stack.callback(self._tell_troubles)
            stack.callback(self.host.stop)
            tell_of_absent_plugins(self._profile, [spec.name for spec in plugins])
            self.host.add_gate(armed=self._is_armed)
            for spec in plugins:
                self.host.add(spec)
            if not self._player:
                self._listen(stack)
            # Stopped before anything else, so that the actuators are released at once.
            stack.callback(self._sender.stop)
            self._sender.start()
            if self._player:
                pool = stack.enter_context(ThreadPoolExecutor(1))
                playing = pool.submit(self._play, self._player, stop)
                playing.add_done_callback(lambda _: stop.set())
                stack.callback(playing.result)
                stack.callback(stop.set)
            while not stop.wait(_CHECK_EVERY_S):
                self.store.now_ns()
                self._tell_troubles()

    def _play(self, player: Player, stop: threading.Event) -> None:
        player.play(self._ticks.set, self._feed, stop)
        # The plugins get to finish the recording's last reports, for as long as they make headway.
        least, give_up = math.inf, math.inf
        while not self.host.is_idle() and time.monotonic() < give_up:
            backlog = sum(runner.backlog for runner in self.host.runners.values())
            if backlog < least:
                least, give_up = backlog, time.monotonic() + STOP_TIMEOUT_S
            if stop.wait(_IDLE_POLL_S):
                return
        if not stop.is_set():
            for news in self.host.news(at_end=True):
                log.warning("%s", news)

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
        self._watch(report)
        self.store.insert(with_origin(report, self._numbering.next(report.sensor)))

    def _sent(self, topic: str, report: DataContainer) -> None:
        self._sender.offer(topic, report)
        self._watch(report)

    def _tell_troubles(self) -> None:
        for trouble in self._troubles.news() + self.host.news():
            log.warning("%s", trouble)
