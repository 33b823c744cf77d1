"""Runs plugins' code on a thread of its own, so that one that is stuck cannot hang a replay."""

import logging
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from fusion_core.clock import SECOND_NS, Clock
from fusion_core.engine.hosts.host import Host
from fusion_core.engine.process.places import own_frames, place_in, stack_of
from fusion_core.engine.process.signals import REPLAY_THREAD
from fusion_core.engine.scheduling.lockstep import Lockstep
from fusion_core.plugin.compiling import is_compiling

T = TypeVar("T")

# Some thousand ordinary steps, and long enough for an init() that loads a model.
PATIENCE_S = 15.0
# A freeze is ended this much later, since the watch gives the better message where it can run.
FREEZE_MARGIN_S = 3.0
_LOOK_EVERY_S = 0.1
_GRACE_S = 1.0
_SLOW_LOOKS = 30
_DEBUGGERS = ("bdb.py", "pydevd.py")

# Given the thread's id: whose code it runs, if anybody's, and what changes as that gets on.
_Look = Callable[[int | None], tuple[str, object]]


class StuckError(Exception):
    """A plugin has neither returned nor waited for too long."""

    def __init__(self, plugin: str, failure: str) -> None:
        super().__init__(plugin, failure)
        self.plugin = plugin
        self.failure = failure


def watch(
    host: Host, lockstep: Lockstep, work: Callable[[threading.Event], None], patience_s: float
) -> None:
    """Runs `work`, which is to return soon once the event is set. May raise StuckError."""

    def look(thread_id: int | None) -> tuple[str, object]:
        for name, runner in host.runners.items():
            if not runner.task.parked:
                pace.note(name, thread_id)
                return name, (lockstep.settlings, runner.meter.calls)
        return "", None

    pace = _Pace(lockstep.clock)
    _watched(work, look, patience_s)


class _Pace:
    """Names, once, a plugin that makes the replay slower than the drive was."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._looks: Counter[str] = Counter()
        self._start_ns: int | None = None

    def note(self, plugin: str, thread_id: int | None) -> None:
        now_ns = self._clock.now_ns() or 0
        self._start_ns = self._start_ns or now_ns
        self._looks[plugin] += 1
        is_slow = 0 < now_ns - self._start_ns < _SLOW_LOOKS * _LOOK_EVERY_S * SECOND_NS
        if self._looks[plugin] == _SLOW_LOOKS and is_slow:
            # No warning, which would go into the report and make it depend on the machine.
            logging.getLogger(f"fusion.{plugin}").info(
                "makes the replay slower than real time%s. To wait, use self.system.sleep.",
                place_in(stack_of(thread_id)),
            )


def import_watched(work: Callable[[], T], patience_s: float) -> T:
    """As `watch`, for work that imports plugins' files."""

    def look(thread_id: int | None) -> tuple[str, object]:
        frames = own_frames(stack_of(thread_id))
        return frames[0].filename if frames else "", None

    return _watched(lambda cancelled: work(), look, patience_s)


def _watched(work: Callable[[threading.Event], T], look: _Look, patience_s: float) -> T:
    cancelled = threading.Event()
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work(cancelled))
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name=REPLAY_THREAD, daemon=True)
    thread.start()
    try:
        _wait_for(thread, look, patience_s)
    except KeyboardInterrupt:
        cancelled.set()
        thread.join(_GRACE_S)
        raise
    return outcome.result()


def _wait_for(thread: threading.Thread, look: _Look, patience_s: float) -> None:
    # Looks are counted, not the time: a computer may sleep.
    looks, before = 0, None
    while thread.is_alive():
        thread.join(_LOOK_EVERY_S)
        now = look(thread.ident)
        is_stalled, before = now[0] and now == before, now
        if not is_stalled:
            looks = 0
            continue
        stack = stack_of(thread.ident)
        looks += not any(f.filename.endswith(_DEBUGGERS) or is_compiling(f) for f in stack)
        if looks * _LOOK_EVERY_S >= patience_s:
            raise StuckError(
                now[0],
                f"it is stuck{place_in(stack)}, and has not returned or waited for "
                f"{patience_s:g} s. A loop must wait with self.system.sleep or wait_for. If it "
                "is only slow, give a longer --patience.",
            )
