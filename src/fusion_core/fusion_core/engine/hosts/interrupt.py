"""Ends a thread that is caught in an endless loop of Python code, so that it frees its core."""

import ctypes
import logging
import threading
import time

from fusion_core.engine.process.places import is_framework, own_frames, stack_of

_TRIES = 20
_BETWEEN_TRIES_S = 0.005


def interrupt(thread: threading.Thread, error: type[BaseException]) -> None:
    """A thread that is in a native call raises only once that returns."""
    for _ in range(_TRIES):
        stack = stack_of(thread.ident)
        own = own_frames(stack)
        if not own or not thread.is_alive():
            return
        # In our code or the log's, it may hold a lock or be halfway through a change.
        called = [frame.filename for frame in stack[stack.index(own[0]) :]]
        if not any(is_framework(file) or file == logging.__file__ for file in called):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident or 0), ctypes.py_object(error)
            )
            return
        time.sleep(_BETWEEN_TRIES_S)
