"""Ends the nodes when their launch dies, which ROS 2 leaves running.

The launch holds a lock on its state folder, and the kernel frees that however it dies.
"""

import atexit
import fcntl
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from fusion_core.engine.process.signals import exit_at_once

# A node has this long to release and to close its files. Then it ends, whatever it is waiting for.
GRACE_S = 0.8
_PREFIX, _NEW_S = "fusion-launch-", 10.0


def new_state_folder() -> Path:
    """Makes a launch's state folder, and locks it for as long as this process lives."""
    # The nodes note their steps there, and must never wait for a disk to do so.
    place = Path("/dev/shm" if os.access("/dev/shm", os.W_OK) else tempfile.gettempdir())
    for left in place.glob(f"{_PREFIX}*"):
        _remove_if_dead(left)
    folder = tempfile.mkdtemp(prefix=_PREFIX, dir=place)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    return Path(folder)


def end_with_launch(state_folder: Path, stop: Callable[[], object]) -> None:
    def watch() -> None:
        # A launch that has ended has also removed its folder.
        with suppress(FileNotFoundError):
            fcntl.flock(os.open(state_folder, os.O_RDONLY), fcntl.LOCK_SH)
        stop()
        time.sleep(GRACE_S)
        exit_at_once(1)

    threading.Thread(target=watch, name="launch lock", daemon=True).start()


def _remove_if_dead(folder: Path) -> None:
    """A launch that was killed has left its folder behind. A very new one has no lock yet."""
    with suppress(OSError), ExitStack() as stack:
        stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
        if time.time() - os.fstat(handle).st_mtime > _NEW_S:
            fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
            shutil.rmtree(folder)
