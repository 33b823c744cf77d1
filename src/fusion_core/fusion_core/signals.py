"""Turns Ctrl-C into an orderly end."""

import signal
import sys
import threading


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
    if sys.platform != "win32":
        # A terminal that closes must release the actuators too, unless nohup says to go on.
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, handle)
        # The launch file blocks Ctrl-C until here, so that it cannot strike during the imports.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    return stop
