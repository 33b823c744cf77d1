"""Builds, encodes, decodes and reads reports. Each function gives seconds for one, and a sum."""

import time

from fusion_msgs.msg import DataContainer as Message
from rclpy.serialization import deserialize_message, serialize_message
from workload import UNITS, Sample, plain_message

from fusion_core import DataContainer
from fusion_core.wire.codec import Codec
from fusion_core.wire.numbering import Numbering
from fusion_core.wire.receiver import Receiver


def framework(samples: list[Sample]) -> tuple[float, float]:
    codec, numbering, receiver = Codec(), Numbering("bridge"), Receiver()
    total = 0.0
    start = time.perf_counter()
    for sensor, stamp_ns, values in samples:
        data = codec.encode(DataContainer(sensor, stamp_ns, values, UNITS), numbering.next(sensor))
        (report,) = receiver.receive((data,))
        for value in report.values():
            total += value if isinstance(value, float) else len(value)
    return (time.perf_counter() - start) / len(samples), total


def plain(samples: list[Sample]) -> tuple[float, float]:
    total = 0.0
    start = time.perf_counter()
    for number, sample in enumerate(samples, 1):
        message = deserialize_message(serialize_message(plain_message(*sample, number)), Message)
        for entry in message.values:
            total += len(entry.array) if entry.type else entry.number
    return (time.perf_counter() - start) / len(samples), total
