"""`wait_for` on a back end, which may hold more of the past than memory does."""

from collections.abc import Callable
from typing import NamedTuple

from fusion_core.backends.backend import Backend
from fusion_core.store.answer import Answer, Status, answer


class Wanted(NamedTuple):
    """The newest so many reports of a sensor that are stamped after a time."""

    sensor: str
    reports: int
    after_ns: int


def start_wait(
    backend: Backend, wanted: Wanted, timeout_s: float, done: Callable[[Answer], object]
) -> None:
    """Waits in memory, unless the back end has the reports already. Raises ValueError."""
    is_there = timeout_s > 0 and _stored(backend, wanted).status is Status.COMPLETE
    backend.memory.start_wait(*wanted, 0.0 if is_there else timeout_s, done)


def widened(backend: Backend, wanted: Wanted, from_memory: Answer) -> Answer:
    """The wait's answer, with what the back end has beyond it."""
    if from_memory.status in (Status.COMPLETE, Status.RESTARTED):
        return from_memory
    stored = _stored(backend, wanted)
    return stored if len(stored) > len(from_memory) else from_memory


def _stored(backend: Backend, wanted: Wanted) -> Answer:
    latest = backend.latest(wanted.sensor, wanted.reports)
    reports = [each for each in latest if each.stamp_ns > wanted.after_ns]
    is_short = len(reports) < len(latest) or latest.status is Status.TOO_FEW
    return answer(reports, Status.TIMED_OUT if is_short else latest.status)
