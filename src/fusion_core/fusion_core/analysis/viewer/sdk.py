"""Imports Rerun with its analytics off, and sends columns to it. No other module imports it."""

import os
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import uuid4

import numpy as np

from fusion_core.analysis.viewer.settings import TIMELINE, turn_off_analytics

turn_off_analytics(os.environ)

import rerun as rr  # noqa: E402
import rerun.blueprint as rrb  # noqa: E402

__all__ = ["Stream", "entity", "new_stream", "rr", "rrb", "send"]

Stream = Any


def new_stream(name: str) -> Stream:
    """Makes a recording. It raises what goes wrong, where Rerun would only warn."""
    rr.set_strict_mode(True)
    stream = rr.RecordingStream("fusion", recording_id=uuid4())
    stream.send_recording_name(name.encode(errors="replace").decode())
    return stream


def entity(*parts: str) -> str:
    """Makes an entity's path of names that may hold any character."""
    return str(rr.new_entity_path(list(parts)))


def send(stream: Stream, path: str, times_ns: Sequence[int] | Any, columns: Iterable[Any]) -> None:
    """Sends a row for each time, in nanoseconds into the run."""
    times = rr.TimeColumn(TIMELINE, duration=np.asarray(times_ns, "timedelta64[ns]"))
    stream.send_columns(path, [times], columns)
