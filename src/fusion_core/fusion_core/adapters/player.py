"""Plays recordings at the pace at which they were made."""

import logging
import math
import threading
import time
from collections.abc import Callable

from fusion_core.adapters.adapter import Feed
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.screen import Screen
from fusion_core.adapters.simulator import Drive
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")

# Real time between ticks: finer than any controller's period, and cheap for every listener.
TICK_S = 0.01
# When the player cannot keep up, the clock still ticks this often in the recording's time.
_MAX_BETWEEN_TICKS_NS = SECOND_NS // 10
# Real time for what is on its way to arrive, before the clock jumps back.
_BETWEEN_LAPS_S = 0.25
# After the end, the clock goes on at this coarser pace, so that waits end and input grows stale.
_AFTERWARDS_TICK_S = 0.1
# A scenario makes up no longer stall than this, since in a burst no command could come in time.
_MAX_CATCH_UP_S = 2 * TICK_S
# A longer stall is told: a command has about this much of its life left when it is renewed.
_HELD_UP_S = 0.1


class Player:
    """Feeds a recording or a scenario to a live run in real time, and sets the run's clock.

    After a stall a recording catches up, and a scenario goes on from where it was.
    """

    def __init__(
        self, source: RecordedInput | Drive, profile: Profile, rate: float, loop: bool
    ) -> None:
        if not (rate > 0 and math.isfinite(rate)):
            raise UserError(f"The rate must be a number above zero, not {rate}.")
        if isinstance(source, RecordedInput):
            source.refuse_doubts()
        self.labels = source.labels
        self._source = source
        self._profile = profile
        self._rate = rate
        self._loop = loop
        self._now_ns = 0
        self._failed: dict[str, str] = {}

    def note_introduction(self, topic: str, report: DataContainer) -> None:
        """Learns which plugins fail, since a scenario does not pass with one of those."""
        if (ended := report.get("ended", "")) not in ("", "finished"):
            self._failed[report.source] = ended

    def play(
        self,
        tick: Callable[[int], None],
        feed: Feed,
        stop: threading.Event,
        let_finish: Callable[[], None],
    ) -> None:
        """Plays until the recording's end, or until `stop` is set.

        Between laps it calls `let_finish`, since the jump of the clock drops whatever a plugin has
        left to do.
        """
        self._lap(tick, feed, stop)
        while self._loop and not stop.wait(_BETWEEN_LAPS_S / 2):
            let_finish()
            if stop.wait(_BETWEEN_LAPS_S):
                return
            log.info("Playing again from the start.")
            self._lap(tick, feed, stop)

    def keep_ticking(self, tick: Callable[[int], None], stop: threading.Event) -> None:
        """Keeps the clock going after the recording's end, until `stop` is set."""
        end_ns, ended = self._now_ns, time.monotonic()
        while not stop.wait(_AFTERWARDS_TICK_S):
            tick(end_ns + round((time.monotonic() - ended) * SECOND_NS))

    def _lap(self, tick: Callable[[int], None], feed: Feed, stop: threading.Event) -> None:
        start_ns: int | None = None
        began, ticked_ns, longest_stall_s = 0.0, 0, 0.0
        ns_per_second = self._rate * SECOND_NS
        step_ns = min(round(TICK_S * ns_per_second) or 1, _MAX_BETWEEN_TICKS_NS)
        source = self._source
        screen = Screen(self._profile, source.findings, refuses=isinstance(source, RecordedInput))
        for arrival_ns, report in source:
            if start_ns is None:
                start_ns = ticked_ns = arrival_ns
                began = time.monotonic()
                tick(start_ns)
            while True:
                next_ns = min(ticked_ns + step_ns, arrival_ns)
                delay_s = began + (next_ns - start_ns) / ns_per_second - time.monotonic()
                if delay_s < -_MAX_CATCH_UP_S and isinstance(source, Drive):
                    began -= delay_s
                    longest_stall_s = max(longest_stall_s, -delay_s)
                if stop.wait(delay_s) if delay_s > 0 else stop.is_set():
                    return
                if next_ns == arrival_ns:
                    break
                ticked_ns = next_ns
                tick(ticked_ns)
            self._now_ns = arrival_ns
            feed(screen.passed(report))
        tick(self._now_ns)
        screen.refuse_doubts()
        if isinstance(source, Drive):
            if longest_stall_s > _HELD_UP_S:
                log.warning(
                    "The simulator was held up for %.2f s, in which a command may have lapsed.",
                    longest_stall_s,
                )
            _tell_verdicts(source, dict(self._failed))
            self._failed.clear()


def _tell_verdicts(drive: Drive, failed: dict[str, str]) -> None:
    verdicts = drive.verdicts()
    for each in verdicts:
        measure, value, bound, margin, _ = each.cells()
        words = "pass" if each.passes else "FAIL", measure, value, bound, margin, each.remark
        log.info("%s", "{}: {} is {}, and must be {}; margin {}. {}".format(*words).rstrip())
    for plugin, how in failed.items():
        log.info("FAIL: the plugin %s %s.", plugin, how)
    if all(each.passes for each in verdicts) and not failed:
        log.info("The scenario %s has passed.", drive.name)
    else:
        log.error("The scenario %s has FAILED.", drive.name)
