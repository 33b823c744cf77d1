"""Hides a live store's reports from Python's garbage collector.

A full collection, as at each plugin's start, holds up every thread while it looks at each object.
A report is part of no cycle, so its reference count is enough to free it.
"""

import ctypes

from fusion_core.data.container import DataContainer
from fusion_core.store.dcdb import Taker

_untrack = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyObject_GC_UnTrack", ctypes.pythonapi))


def _hide(report: DataContainer) -> None:
    _untrack(report)
    # The collector forgets plain tuples by itself, but not those that hold named ones.
    if causes := report._origin[5]:
        for each in (report._origin, causes, *causes):
            _untrack(each)


class Untracking:
    """A listener for the store."""

    def takers(self, sensor: str) -> list[Taker]:
        return [_hide]

    def restarted(self) -> None:
        """The next lap's reports are treated alike."""
