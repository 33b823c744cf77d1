"""Hides a report from Python's garbage collector, for a store that is filled in real time.

A collection holds up every thread while it looks at each object. For a minute of a busy truck's
reports that is about 60 ms, where a command lives 150 ms. A report is part of no cycle, so its
reference count is enough to free it.
"""

import ctypes

from fusion_core.data.container import DataContainer

_untrack = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyObject_GC_UnTrack", ctypes.pythonapi))


def untrack(report: DataContainer) -> None:
    _untrack(report)
    # The collector forgets plain tuples by itself, but not those that hold named ones.
    _, _, _, _, _, causes = origin = report._origin
    if causes:
        for each in (origin, causes, *causes):
            _untrack(each)
