"""What the commands share that run plugins in lockstep."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fusion_core.cli.terminal import exit_if_failed
from fusion_core.engine.loading.choice import choose_plugins
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.process.exit_guard import exit_guard
from fusion_core.engine.process.freeze_alarm import freeze_alarm
from fusion_core.engine.stall_watch import StuckError, import_watched
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile

_FREEZE_MARGIN_S = 3.0
_STDERR = 2


@contextmanager
def guarded(patience_s: float) -> Iterator[None]:
    """Ends the command if a plugin that runs in lockstep within the block is stuck."""
    # Like Ctrl-C, so that the unfinished result is cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # Later than the watch on the steps, which gives the better message where it can run.
        with freeze_alarm(patience_s + _FREEZE_MARGIN_S, _STDERR), exit_guard():
            yield
    except StuckError as stuck:
        exit_if_failed({stuck.plugin: stuck.failure})


def load_plugins(
    profile: Profile,
    added: list[str] | None,
    only: list[str] | None,
    folder: Path | None,
    settings: list[str] | None,
    patience_s: float,
) -> list[PluginSpec]:
    watched = Folder(folder) if folder else None
    return import_watched(
        lambda: choose_plugins(profile, added or (), only or (), watched, settings or ()),
        patience_s,
    )
