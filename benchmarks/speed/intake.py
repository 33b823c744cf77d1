"""Takes reports off /fusion/data. Each function gives seconds for one, and a checksum.

Another process sends a burst, which waits in the subscriber's queue. Only emptying the queue is
timed, so the sender's speed and the two processes' share of the cores do not enter.
"""

import multiprocessing
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import rclpy
from fusion_msgs.msg import DataContainer as Message
from rclpy.duration import Duration
from rclpy.executors import MultiThreadedExecutor, SingleThreadedExecutor

from fusion_core import DataContainer
from fusion_core.data import topics
from fusion_core.data.numbering import Numbering
from fusion_core.engine.run import Run
from fusion_core.profile.profile import Profile
from fusion_core.ros import qos
from fusion_core.ros.engine_node import EngineNode
from fusion_core.ros.fast_dds import fast_dds_profile
from fusion_core.ros.process import Process
from fusion_core.store.dcdb import Taker
from fusion_core.wire.codec import Codec
from speed.table import Row, interleaved
from speed.workload import UNITS, read_plain, samples

RUN_ID = 1
BURST = 4000
# The store is at its restriction, and evicts for every report, before the timed bursts.
PROFILE = Path(__file__).with_name("short_history.yaml")
FILLING_BURSTS = 3
TIMED_BURSTS = 3
_PATIENCE_S = 60


def framework(store: str, arrays: bool) -> tuple[float, float]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "vehicle.yaml")
        path.write_text(f"{PROFILE.read_text()}\nstore: {store}")
        return _framework(path, arrays)


def _framework(profile: Path, arrays: bool) -> tuple[float, float]:
    process = Process("core", threading.Event())
    node = EngineNode(process, Run(RUN_ID), profile=Profile(str(profile)))
    engine, backend = node.engine, node.engine.add_backend()
    node.subscriptions.take(topics.DATA, qos.REPORTS)
    reader = _Reader()
    engine.store.listen(reader)

    def take() -> int:
        node.spin_once(1.0)
        return reader.count

    seconds = _timed(take, FILLING_BURSTS, reader.reset, arrays)
    summaries = engine.store.sensors()
    if engine.receivers[topics.DATA].lost or not all(each.counts.evicted for each in summaries):
        raise RuntimeError("reports were lost, or the restrictions were not at work")
    node.close()
    if backend.check().level:
        raise RuntimeError(backend.check().message)
    process.node.destroy_node()
    return seconds, reader.total


def plain(executor_type: type, arrays: bool) -> tuple[float, float]:
    node, reader = rclpy.create_node("plain"), _Reader()

    def read(message: Any) -> None:
        reader.count += 1
        reader.total += read_plain(message)

    node.create_subscription(Message, topics.DATA, read, qos.REPORTS)
    executor = executor_type()
    executor.add_node(node)

    def take() -> int:
        executor.spin_once(1.0)
        return reader.count

    seconds = _timed(take, 1, reader.reset, arrays)
    executor.shutdown()
    node.destroy_node()
    return seconds, reader.total


class _Reader:
    """Reads every value of every report that enters the store."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.count, self.total = 0, 0.0

    def takers(self, sensor: str) -> list[Taker]:
        return [self.arrived]

    def arrived(self, report: DataContainer) -> None:
        total = 0.0
        for value in report.values():
            total += value if type(value) is float else len(value)
        self.count += 1
        self.total += total

    def restarted(self) -> None:
        raise RuntimeError("the wall clock jumped back")


def _timed(
    take: Callable[[], int], untimed_bursts: int, reset: Callable[[], None], arrays: bool
) -> float:
    with _sender(arrays) as send_burst:

        def bursts(count: int) -> float:
            seconds = 0.0
            for number in range(1, count + 1):
                send_burst()
                start = time.perf_counter()
                while take() < number * BURST:
                    if time.perf_counter() > start + _PATIENCE_S:
                        raise RuntimeError("reports were lost")
                seconds += time.perf_counter() - start
            return seconds / (count * BURST)

        bursts(untimed_bursts)
        reset()
        return bursts(TIMED_BURSTS)


@contextmanager
def _sender(arrays: bool) -> Iterator[Callable[[], None]]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_send, args=(theirs, arrays), daemon=True)
    process.start()

    def send_burst() -> None:
        ours.send(True)
        ours.recv()

    try:
        yield send_burst
    finally:
        ours.send(False)
        process.join()


def _send(pipe: Any, arrays: bool) -> None:
    rclpy.init()
    node = rclpy.create_node("sender")
    publisher = node.create_publisher(Message, topics.DATA, qos.REPORTS)
    while not publisher.get_subscription_count():
        time.sleep(0.01)
    codec, numbering, burst = (
        Codec(),
        Numbering(topics.BRIDGE_SOURCE, RUN_ID),
        list(samples(BURST, arrays=arrays)),
    )
    while pipe.recv():
        for sensor, _, values in burst:
            report = DataContainer(sensor, time.time_ns(), values, UNITS)
            publisher.publish(codec.encode(report, numbering.next(sensor)))
        publisher.wait_for_all_acked(Duration(seconds=_PATIENCE_S))
        pipe.send(True)
    node.destroy_node()
    rclpy.shutdown()


def rows() -> Iterator[Row]:
    with fast_dds_profile():
        yield from _rows()


def _rows() -> Iterator[Row]:
    rclpy.init()
    best = min((SingleThreadedExecutor, MultiThreadedExecutor), key=lambda e: plain(e, False)[0])
    for what, arrays, goal in (
        ("eight keys", False, 12),
        ("eight arrays of changing length", True, 1),
    ):
        ours, on_disk, theirs = interleaved(
            partial(framework, "memory", arrays),
            partial(framework, "sqlite", arrays),
            partial(plain, best, arrays),
        )
        yield Row(f"From the topic into the DCDB, {what}", ours, theirs, "µs", least=goal)
        yield Row("  with the sqlite store", on_disk, theirs, "µs", least=1)
    print(f"  The better of rclpy's executors was the {best.__name__}.")
    rclpy.shutdown()
