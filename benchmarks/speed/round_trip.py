"""A typed message from one plain rclpy process to another and back, with nothing else going on."""

import multiprocessing
import random
import time
from typing import Any

import rclpy
from fusion_msgs.msg import DataContainer as Message
from fusion_msgs.msg import KeyValue
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from fusion_core.ros.fast_dds import fast_dds_profile

_WARMING_UP = 50
_LOST_S = 0.2


@fast_dds_profile()
def round_trips(count: int, rate: float) -> list[float]:
    context = multiprocessing.get_context("spawn")
    mirror = context.Process(target=_mirror, daemon=True)
    mirror.start()
    rclpy.init()
    node, delays, uniform = rclpy.create_node("ping"), list[float](), random.Random(1).uniform

    def take(message: Any) -> None:
        if message.values[0].number == sent:
            delays.append(time.perf_counter() - sent)

    publisher, executor = node.create_publisher(Message, "ping", 10), SingleThreadedExecutor()
    node.create_subscription(Message, "pong", take, 10)
    executor.add_node(node)
    while len(delays) < _WARMING_UP + count:
        time.sleep(uniform(0.5, 1.5) / rate)
        before, sent = len(delays), time.perf_counter()
        publisher.publish(Message(values=[KeyValue(key="sent", number=sent)]))
        while len(delays) == before and time.perf_counter() < sent + _LOST_S:
            executor.spin_once(_LOST_S)
    mirror.terminate()
    mirror.join()
    node.destroy_node()
    rclpy.shutdown()
    return delays[_WARMING_UP:]


def _mirror() -> None:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("pong")
    node.create_subscription(
        Message, "ping", node.create_publisher(Message, "pong", 10).publish, 10
    )
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    executor.spin()
