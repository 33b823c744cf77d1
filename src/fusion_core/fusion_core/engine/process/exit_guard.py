"""Keeps a plugin from ending the process as if all had gone well."""

import ctypes
import os
import platform
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from fusion_core.engine.process.places import place_in
from fusion_core.engine.process.signals import exit_at_once

_STDERR = 2


@contextmanager
def exit_guard() -> Iterator[None]:
    """Makes `os._exit` raise in the plugin, like `sys.exit`, and native `exit` give status 1."""
    process_id = os.getpid()

    def refuse(status: int) -> NoReturn:
        # A process that a plugin has forked ends like this, and must.
        if os.getpid() != process_id:
            exit_at_once(status)
        raise SystemExit(f"os._exit({status}) would have ended the whole run")

    def complain() -> None:
        if os.getpid() == process_id:
            place = place_in(traceback.extract_stack())
            os.write(_STDERR, f"error: native code has ended the process{place}.\n".encode())
            exit_at_once(1)

    os._exit = refuse
    try:
        with _at_native_exit(complain):
            yield
    finally:
        os._exit = exit_at_once


@contextmanager
def _at_native_exit(handler: Callable[[], None]) -> Iterator[None]:
    """Only glibc is known to take a handler off again."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc, is_active = ctypes.CDLL(None), True
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: handler() if is_active else None)
    libc["__cxa_atexit"](callback, None, callback)
    try:
        yield
    finally:
        is_active = False
        libc["__cxa_finalize"](callback)
