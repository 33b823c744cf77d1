"""What the commands share that run plugins in lockstep."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from fusion_core.cli.terminal import exit_if_failed
from fusion_core.engine.process.exit_guard import exit_guard
from fusion_core.engine.process.freeze_alarm import freeze_alarm
from fusion_core.engine.stall_watch import FREEZE_MARGIN_S, StuckError
from fusion_core.plugin.compiling import deferred

_STDERR = 2


@contextmanager
def guarded(patience_s: float) -> Iterator[None]:
    """Ends the command if a plugin that runs in lockstep within the block is stuck."""
    # Like Ctrl-C, so that the unfinished result is cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with freeze_alarm(patience_s + FREEZE_MARGIN_S, _STDERR), exit_guard(), deferred():
            yield
    except StuckError as stuck:
        exit_if_failed({stuck.plugin: stuck.failure})
