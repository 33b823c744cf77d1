"""How step notes are written: as lines of JSON, sent in batches on /fusion/steps.

A log is one process's notes on its plugins, or on its gate. A line is an `Entry`'s number and its
fields, without the brackets of a list. A time is the difference from the one before it in the log.
"""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer, origin_fields
from fusion_core.data.topics import REQUEST_PREFIX, RESUME_PREFIX

FORMAT = 1


class Entry(IntEnum):
    """The kinds of line. A reference is three numbers: see `Sender`."""

    OPEN = 0
    """The first: a mapping with the profile, the run and what the log is of."""
    SENDER = 1
    """A `Sender`'s fields. Senders are numbered in the order of these lines."""
    REPORT = 2
    """A message in base64, which a recorder may not have heard. The next reference means it."""

    STORED = 3
    """A reference to the report that the store took in next."""
    LAP = 4
    """The store was cleared."""
    CODE = 5
    """A mapping that tells a plugin's class and its code. Numbered like senders."""
    INSTANCE = 6
    """A mapping with a new instance's code and settings. Numbered like senders."""
    BEGIN = 7
    """The instance, the `Step`, the method and the time."""
    END = 8
    """The instance, whose step has ended."""
    SENT = 9
    """The instance, and a reference to its output."""
    UNSENT = 10
    """The instance, and why its output has not gone out: an `Unsent`."""
    READ_INBOX = 11
    """The instance, which has called `unread` or `history`."""
    STOPPED = 12
    """The instance, and the number of the call in its step that raised `Stopped`."""
    CHANGE = 13
    """The instance, a `Change` and its argument."""

    ASKED = 14
    """The instance, and how long after its step's time it makes its next request."""
    RAISED = 15
    """The instance, whose step ends with an exception."""

    ARRIVAL = 16
    """A reference to a report for the gate, and the time of its arrival."""
    CLOCK_JUMP = 17
    REQUEST = 18
    """A reference to a request for the gate."""
    TURN = 19
    """The gate's time, how much further its steady clock has moved, and whether it releases all."""


class Unsent(IntEnum):
    """What became of an output that was not sent at once."""

    DROPPED = 0
    HELD = 1
    REFUSED = 2


class Sender(NamedTuple):
    """Whoever numbers a series of reports.

    A reference is a sender's number, and by how much the report's sequence number and its stamp's
    second differ from those in the last reference to that sender. The second tells a restarted
    sender's reports from its earlier ones. `WRITTEN_OUT` refers to the last REPORT line.
    """

    source: str
    run_id: int
    sends_requests: bool


WRITTEN_OUT = (-1, 0, 0)


# A report's `Sender`, its sequence number and its stamp's second.
Identity = tuple[tuple[str, int, bool], int, int]


def identity(report: DataContainer) -> Identity:
    source, run_id, sequence, _, _, _ = origin_fields(report)
    is_request = report.sensor.startswith((REQUEST_PREFIX, RESUME_PREFIX))
    return (source, run_id, is_request), sequence, report.stamp_ns // SECOND_NS


class Batch(NamedTuple):
    """The lines of one log that were noted in a fifth of a second.

    A log's batches are one raw deflate stream, which is flushed after each.
    """

    log: str
    number: int
    is_last: bool
    packed: bytes

    def as_report(self, name: str) -> DataContainer:
        values = {"format": FORMAT, "log": self.log, "number": self.number, "last": self.is_last}
        return DataContainer(name, 0, values | {"lines": b64encode(self.packed).decode()})

    @classmethod
    def of(cls, report: DataContainer) -> "Batch":
        return cls(report["log"], report["number"], report["last"], b64decode(report["lines"]))


def packer() -> Callable[[bytes], bytes]:
    """Packs one batch's lines after the other. A new one may go on where another has ended."""
    stream = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    return lambda lines: stream.compress(lines) + stream.flush(zlib.Z_SYNC_FLUSH)


def unpacker() -> Callable[[bytes], bytes]:
    """Gives the lines of one batch after the other, from a log's first."""
    return zlib.decompressobj(-zlib.MAX_WBITS).decompress


def entries_in(lines: bytes) -> list[list[Any]]:
    lines = lines.rstrip().replace(b"\n", b"],[")
    return json.loads(b"[[" + lines + b"]]") if lines else []
