"""Finds the line of a plugin's own code in a stack."""

import os
import sys
import traceback
from collections.abc import Sequence
from itertools import dropwhile
from pathlib import Path
from traceback import FrameSummary
from types import TracebackType

_FRAMEWORK = str(Path(__file__).parents[2]) + os.sep
_STANDARD_LIBRARY = str(Path(traceback.__file__).parent) + os.sep


def is_framework(file: str) -> bool:
    return file.startswith(_FRAMEWORK)


def own_frames(stack: Sequence[FrameSummary]) -> list[FrameSummary]:
    """The frames in the first file that is the user's. The stack is outermost first."""
    called = dropwhile(lambda frame: not is_framework(frame.filename), stack)
    file = next((frame.filename for frame in called if _is_users(frame.filename)), None)
    return [frame for frame in stack if frame.filename == file]


def place_in(stack: Sequence[FrameSummary]) -> str:
    """The end of a message, such as ' (mine.py, line 7)'; or nothing."""
    frames = own_frames(stack)
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""


def failure_of(error: BaseException) -> str:
    """An exception in one line, with the place in the plugin's code."""
    words = "".join(traceback.format_exception_only(error)).strip()
    place = place_in(traceback.extract_tb(error.__traceback__))
    return words.removeprefix(f"{type(error).__module__}.") + place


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
