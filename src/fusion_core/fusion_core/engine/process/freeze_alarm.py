"""Ends a process whose interpreter a native call has kept to itself, which no thread can notice."""

import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

_RESETS_PER_LIMIT = 10


@contextmanager
def freeze_alarm(limit_s: float, file: IO[str] | int) -> Iterator[None]:
    """On a freeze, writes every thread's stack to `file`; on a crash, that thread's.

    Enter it on the main thread.
    """
    done, resetting = threading.Event(), threading.Lock()

    def reset() -> None:
        # That debugger stops all threads at a breakpoint.
        if "pydevd" in sys.modules:
            faulthandler.cancel_dump_traceback_later()
        else:
            faulthandler.dump_traceback_later(limit_s, file=file, exit=True)

    def keep_resetting() -> None:
        while not done.wait(limit_s / _RESETS_PER_LIMIT):
            with resetting:
                reset()

    if sys.platform != "win32":

        def suspend(number: int, frame: object) -> None:
            """Ctrl-Z is no freeze."""
            with resetting:
                faulthandler.cancel_dump_traceback_later()
                os.kill(os.getpid(), signal.SIGSTOP)

        signal.signal(signal.SIGTSTP, suspend)
    faulthandler.enable(file, all_threads=False)
    reset()
    thread = threading.Thread(target=keep_resetting, name="freeze alarm", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        faulthandler.cancel_dump_traceback_later()
        faulthandler.disable()
