"""Ends the nodes when their launch dies, which ROS 2 leaves running.

The launch holds a lock on its state folder, and the kernel frees that however it dies.
"""

import fcntl
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fusion_core.engine.process.signals import exit_at_once

# A node has this long to release and to close its files. Then it ends, whatever it is waiting for.
_GRACE_S = 0.8


def hold_launch_lock(state_folder: Path) -> None:
    """For as long as this process lives."""
    fcntl.flock(os.open(state_folder, os.O_RDONLY), fcntl.LOCK_EX)


def end_with_launch(state_folder: Path, stop: Callable[[], object]) -> None:
    def watch() -> None:
        # A launch that has ended has also removed its folder.
        with suppress(FileNotFoundError):
            fcntl.flock(os.open(state_folder, os.O_RDONLY), fcntl.LOCK_SH)
        stop()
        time.sleep(_GRACE_S)
        exit_at_once(1)

    threading.Thread(target=watch, name="launch lock", daemon=True).start()
