"""Hides what a store holds from Python's garbage collector.

A collection holds up every thread while it looks at each object. For a minute of ten sensors at
1 kHz that would take longer than the 150 ms that a command lives. A report is part of no cycle, so
its reference count is enough to free it.
"""

import ctypes
from typing import TypeVar

from fusion_core.data.container import DataContainer

Stored = TypeVar("Stored", int, DataContainer)

_untrack = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyObject_GC_UnTrack", ctypes.pythonapi))


def untrack(report: DataContainer) -> None:
    """Hides a report and its tuples.

    The collector would forget the tuples only once it has looked at them, which it does when more
    is allocated than freed. Beside a full store that may be minutes away, and it would then find
    the tuples of the whole store.
    """
    _, _, _, _, _, causes = origin = report._origin
    _untrack(report)
    _untrack(report._values)
    _untrack(origin)
    if causes:
        for each in (causes, *causes):
            _untrack(each)


def untracked_block(block: list[Stored]) -> list[Stored]:
    """The same list, which stays hidden as it grows."""
    _untrack(block)
    return block
