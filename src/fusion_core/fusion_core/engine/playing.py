"""Plays a recording or a scenario into an engine, beside the thread that serves it."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def playing(play: Callable[[], object], stop: threading.Event) -> Iterator[None]:
    """Runs `play` on a thread. Its end sets `stop`, and what it raises comes out of the block."""
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(play)
        outcome.add_done_callback(lambda _: stop.set())
        try:
            yield
        finally:
            stop.set()
            outcome.result()
