"""Finds the line of a plugin's own code in a stack."""

import os
import sys
import traceback
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from traceback import FrameSummary
from types import TracebackType

_FRAMEWORK = str(Path(__file__).parents[2]) + os.sep
_STANDARD_LIBRARY = str(Path(traceback.__file__).parent) + os.sep
# Our functions that call a plugin's code.
_CALLERS = {"_import", "_call", "_make", "_run", "_deliver", "_run_timers"}


def is_framework(file: str) -> bool:
    return file.startswith(_FRAMEWORK)


def own_frames(stack: Sequence[FrameSummary]) -> list[FrameSummary]:
    """Those in the file that the framework called into. The stack is outermost first."""
    called = (
        inner.filename
        for outer, inner in pairwise(stack)
        if outer.name in _CALLERS and is_framework(outer.filename) and _is_users(inner.filename)
    )
    file = next(called, None)
    return [frame for frame in stack if frame.filename == file]


def place_in(stack: Sequence[FrameSummary]) -> str:
    """The end of a message, such as ' (mine.py, line 7)'; or nothing."""
    frames = own_frames(stack)
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""


def without_ours(trace: TracebackType | None) -> TracebackType | None:
    """Drops the framework's frames that lead up to the plugin's."""
    while trace and trace.tb_next and is_framework(trace.tb_frame.f_code.co_filename):
        trace = trace.tb_next
    return trace


def stack_of(thread_id: int | None) -> list[FrameSummary]:
    frame = sys._current_frames().get(thread_id or 0)
    return traceback.extract_stack(frame) if frame else []


def _is_users(file: str) -> bool:
    is_standard = file.startswith((_STANDARD_LIBRARY, "<frozen")) and "site-packages" not in file
    return not is_standard and not is_framework(file)
