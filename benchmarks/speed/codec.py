"""Builds, encodes, decodes and reads reports. Each function gives seconds for one, and a sum."""

import time
from collections.abc import Iterator
from functools import partial

from fusion_msgs.msg import DataContainer as Message
from rclpy.serialization import deserialize_message, serialize_message

from fusion_core import DataContainer
from fusion_core.adapters.receiver import Receiver
from fusion_core.data.numbering import Numbering
from fusion_core.wire.codec import Codec
from speed.table import Row, interleaved
from speed.workload import UNITS, Sample, plain_message, samples

REPORTS = 20_000


def framework(reports: list[Sample]) -> tuple[float, float]:
    codec, numbering, receiver = Codec(), Numbering("bridge"), Receiver()
    total = 0.0
    start = time.perf_counter()
    for sensor, stamp_ns, values in reports:
        data = codec.encode(DataContainer(sensor, stamp_ns, values, UNITS), numbering.next(sensor))
        (report,) = receiver.receive((data,))
        for value in report.values():
            total += value if isinstance(value, float) else len(value)
    return (time.perf_counter() - start) / len(reports), total


def plain(reports: list[Sample]) -> tuple[float, float]:
    total = 0.0
    start = time.perf_counter()
    for number, sample in enumerate(reports, 1):
        message = deserialize_message(serialize_message(plain_message(*sample, number)), Message)
        for entry in message.values:
            total += len(entry.array) if entry.type else entry.number
    return (time.perf_counter() - start) / len(reports), total


def rows() -> Iterator[Row]:
    for what, arrays, goal in (
        ("eight keys", False, 15),
        ("eight arrays of changing length", True, 10),
    ):
        reports = list(samples(REPORTS, arrays=arrays))
        ours, theirs = interleaved(partial(framework, reports), partial(plain, reports))
        yield Row(f"Encode and decode, {what}", ours, theirs, "µs", least=goal)
