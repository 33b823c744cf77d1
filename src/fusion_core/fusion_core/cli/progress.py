"""Shows how far a command has come, and gives way to whatever else uses the terminal."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from datetime import timedelta
from typing import Any, TextIO

from rich.console import Console
from rich.progress import Progress

from fusion_core.cli.terminal import tell

_PIPED_STEPS, _PIPED_EVERY_S = 5, 60.0
_REDRAW_EVERY_S = 0.1


@contextmanager
def progress(title: str, *, with_time_left: bool = False) -> Iterator[Callable[[float], None]]:
    """Gives a function that shows the share done: as a bar on a terminal, or else in lines."""
    if sys.stderr.isatty():
        bar = _ProgressBar(title)
        with ExitStack() as stack:
            stack.callback(bar.hide)
            stack.enter_context(redirect_stderr(_BarHidingStream(sys.stderr, bar)))
            if sys.stdout.isatty():
                stack.enter_context(redirect_stdout(_BarHidingStream(sys.stdout, bar)))
            yield bar.show
        return
    shown, start = 0, time.monotonic()
    due = start + _PIPED_EVERY_S

    def update(share: float) -> None:
        nonlocal shown, due
        is_next_step, now = int(share * _PIPED_STEPS) > shown, time.monotonic()
        shown = max(shown, int(share * _PIPED_STEPS))
        if with_time_left and 0 < share < 1 and (is_next_step or now > due):
            due, left_s = now + _PIPED_EVERY_S, math.ceil((now - start) * (1 - share) / share)
            tell(f"{title}: {share:.0%}, about {timedelta(seconds=left_s)} left")
        elif is_next_step:
            tell(f"{title}: {shown / _PIPED_STEPS:.0%}")

    yield update


class _ProgressBar:
    """Draws a progress bar on standard error.

    It is drawn only when the work moves on, so never while a debugger waits at its prompt.
    """

    def __init__(self, title: str) -> None:
        self._bar = Progress(
            console=Console(file=sys.stderr),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task(title, total=1.0)
        self._due = 0.0
        self._lock = threading.RLock()
        self.is_within_line = False
        """Whether other text has begun a line, which the bar would overwrite."""

    def show(self, share: float) -> None:
        with self._lock:
            if time.monotonic() >= self._due and not self.is_within_line:
                self._due = time.monotonic() + _REDRAW_EVERY_S
                self._bar.update(self._task, completed=share)
                self._bar.start()
                self._bar.refresh()

    def hide(self) -> None:
        with self._lock:
            if self._bar.live.is_started:
                self._bar.stop()


class _BarHidingStream:
    """Wraps a standard stream, and takes the bar away before anything is written."""

    def __init__(self, stream: TextIO, bar: _ProgressBar) -> None:
        self._stream = stream
        self._bar = bar

    def write(self, text: str) -> int:
        if text:
            self._bar.is_within_line = not text.endswith("\n")
            self._bar.hide()
        return self._stream.write(text)

    def flush(self) -> None:
        # `input` flushes, and then writes its prompt past these streams.
        self._bar.hide()
        self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
