"""Describes where a report came from: the fields of fusion_msgs/DataContainer beside its values."""

from functools import partial
from typing import NamedTuple

# What a cause adds to a stored report in CPython; measured roughly.
BYTES_PER_CAUSE = 250


class Cause(NamedTuple):
    """The oldest and newest report of one sensor that a result rests on."""

    sensor: str
    first_ns: int
    first_sequence: int
    last_ns: int
    last_sequence: int


# From a tuple of its fields, in half the time.
cause_of = partial(tuple.__new__, Cause)


class Origin(NamedTuple):
    """Who sent a report, in which run and with which numbers, and what it rests on."""

    source: str = ""
    run_id: int = 0
    sequence: int = 0
    sensor_sequence: int = 0
    expires_ns: int = 0
    causes: tuple[Cause, ...] = ()

    @property
    def sender(self) -> tuple[str, int]:
        """The source and its run, within which the numbers count up."""
        return self.source, self.run_id

    @property
    def serial(self) -> tuple[str, int, int, int]:
        """Tells a report from any other with its sensor and stamp."""
        return self.source, self.run_id, self.sequence, self.sensor_sequence


# An Origin's fields as a plain tuple, which is several times quicker to make.
OriginFields = tuple[str, int, int, int, int, tuple[Cause, ...]]

origin_of = partial(tuple.__new__, Origin)

UNSENT = Origin()
