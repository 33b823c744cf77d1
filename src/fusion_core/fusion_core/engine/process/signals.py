"""Turns Ctrl-C into an orderly end, and ends the process."""

import ctypes
import math
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from typing import NoReturn

REPLAY_THREAD = "replay"
_LAST_WAIT_S = 5.0
_SHORT_WAIT_S = 0.02
# Windows' console events for a closed window, a log-off and a shutdown.
_CONSOLE_ENDS = (2, 5, 6)
# Windows itself ends the process sooner than this.
_CONSOLE_WAIT_S = 30.0
# Windows holds no reference to a handler, so it is kept alive here.
_console_handlers: list[object] = []
# While plugins run, `os._exit` itself is guarded.
exit_at_once = os._exit


def stop_on_signals() -> threading.Event:
    """An event that is set on Ctrl-C or termination, however often they come."""
    stop = threading.Event()

    def handle(number: int, frame: object) -> None:
        # A second signal must not cut the clean-up short: under launch, every Ctrl-C comes twice.
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, signal.SIG_IGN)
        # From another thread, since the interrupted one may hold the event's lock.
        threading.Thread(target=stop.set).start()

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, handle)
        prototype = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_ulong)
        _console_handlers.append(prototype(partial(handle_console_event, stop)))
        ctypes.windll.kernel32.SetConsoleCtrlHandler(_console_handlers[-1], True)
    else:
        # A terminal that closes must release the actuators too, unless nohup says to go on.
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, handle)
        # The launch file blocks Ctrl-C until here, so that it cannot strike during the imports.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    return stop


def handle_console_event(stop: threading.Event, event: int) -> bool:
    """Turns the closing of a Windows console into an orderly end. Other events are passed on.

    Windows calls it on a thread of its own, and ends the process as soon as it returns. So it
    waits, while the main thread releases the actuators and exits.
    """
    if event not in _CONSOLE_ENDS:
        return False
    stop.set()
    time.sleep(_CONSOLE_WAIT_S)
    return True


def wait_for_stop(stop: threading.Event, timeout_s: float) -> bool:
    """Waits for the event; on Windows in short waits, as it handles no signal during one."""
    count = math.ceil(timeout_s / _SHORT_WAIT_S) if sys.platform == "win32" else 1
    return any(stop.wait(timeout_s / count) for _ in range(count))


def leave(status: int) -> NoReturn:
    """Exits, whatever threads the plugins have left behind."""

    def at_once() -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        exit_at_once(status)

    # Unwinding a thread that is stuck in a coroutine crashes the interpreter.
    if any(thread.name == REPLAY_THREAD for thread in threading.enumerate()):
        at_once()
    # Python waits for other threads, which may be writing a file, and may never end.
    if any(
        not each.daemon for each in threading.enumerate() if each is not threading.main_thread()
    ):
        timer = threading.Timer(_LAST_WAIT_S, at_once)
        timer.daemon = True
        timer.start()
    sys.exit(status)
