"""A ROS 2 node that uses only the framework's topics and services, as one in any language could.

It follows the gate's decisions, asks for the speed once a second, and adds a sensor of its own.
"""

from contextlib import suppress
from typing import Any

import rclpy
from fusion_msgs.msg import DataContainer, KeyValue
from fusion_msgs.srv import GetLatest
from rclpy.executors import ExternalShutdownException


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("outside_client")
    latest = node.create_client(GetLatest, "/fusion/get_latest")
    data = node.create_publisher(DataContainer, "/fusion/data", 10)
    winners: dict[str, str] = {}

    def on_decision(decision: Any) -> None:
        winner = next(each.text for each in decision.values if each.key == "winner")
        if winners.get(decision.sensor) != winner:
            winners[decision.sensor] = winner
            print(f"{decision.sensor}: {winner or 'nobody'} commands", flush=True)

    def on_answer(future: Any) -> None:
        for report in future.result().reports:
            for each in report.values:
                print(f"{report.sensor}.{each.key} is {each.number:.1f} {each.unit}", flush=True)

    def each_second() -> None:
        if latest.service_is_ready():
            latest.call_async(GetLatest.Request(sensor="wheels")).add_done_callback(on_answer)
        else:
            print("Waiting for /fusion/get_latest, which `ros2 launch` starts.", flush=True)
        # A report without a stamp gets the time of its arrival.
        mass = KeyValue(key="mass", unit="kg", type=KeyValue.FLOAT, number=18_000.0)
        data.publish(DataContainer(sensor="trailer", source="outside_client", values=[mass]))

    node.create_subscription(DataContainer, "/fusion/actuators", on_decision, 10)
    node.create_timer(1.0, each_second)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
