"""What a query gives."""

from collections.abc import Iterable
from enum import IntEnum

from fusion_core.data.container import DataContainer


class Status(IntEnum):
    """How a query ended. Numbered as in fusion_msgs/Status."""

    COMPLETE = 0
    TOO_FEW = 1
    TIMED_OUT = 2
    PARTLY_EVICTED = 3
    UNKNOWN_SENSOR = 4
    RESTARTED = 5


class Answer(list[DataContainer]):
    """The reports, oldest first, and a `status`."""

    __slots__ = ("status",)
    status: Status

    def __repr__(self) -> str:
        return f"Answer({self.status.name}, {super().__repr__()})"


def answer(reports: Iterable[DataContainer], status: Status) -> Answer:
    result = Answer(reports)
    result.status = status
    return result
