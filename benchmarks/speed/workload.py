"""The reports that every benchmark uses, built the framework's way and the plain rclpy way."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np
from fusion_msgs.msg import DataContainer as Message
from fusion_msgs.msg import KeyValue

SENSORS = [f"sensor_{number:02}" for number in range(20)]
UNITS = {
    "speed": "m/s",
    "yaw_rate": "rad/s",
    "accel_x": "m/s^2",
    "accel_y": "m/s^2",
    "angle": "rad",
    "x": "m",
    "y": "m",
    "score": "",
}
# Each sensor reports at 50 Hz.
STEP_NS = 1_000_000
MAX_OBJECTS = 40

Sample = tuple[str, int, dict[str, Any]]


def samples(count: int, *, arrays: bool = False) -> Iterator[Sample]:
    """Twenty sensors in turn, with eight floats or eight arrays whose length keeps changing."""
    rng = random.Random(1)
    for number in range(count):
        length = rng.randrange(MAX_OBJECTS + 1)
        values = {key: np.full(length, rng.random()) if arrays else rng.random() for key in UNITS}
        yield SENSORS[number % len(SENSORS)], (number + 1) * STEP_NS, values


def plain_message(sensor: str, stamp_ns: int, values: dict[str, Any], number: int) -> Any:
    message = Message(sensor=sensor, source="bridge", sequence=number)
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, 10**9)
    for key, value in values.items():
        if isinstance(value, float):
            entry = KeyValue(key=key, unit=UNITS[key], number=value)
        else:
            entry = KeyValue(key=key, unit=UNITS[key], type=KeyValue.ARRAY)
            entry.array.frombytes(value.tobytes())
        message.values.append(entry)
    return message


def read_plain(message: Any) -> float:
    total = 0.0
    for entry in message.values:
        total += len(entry.array) if entry.type else entry.number
    return total
