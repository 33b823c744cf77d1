"""Calls the core's services on the busy truck, beside a bare rclpy service that says nothing."""

import multiprocessing
import time
from collections.abc import Iterator
from statistics import median
from typing import Any

import rclpy
from fusion_msgs.srv import GetLatest, GetRange, ListLaps, ListSensors, WaitFor
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from fusion_core.ros.fast_dds import fast_dds_profile
from rig.nodes import running
from speed.table import Row

_CALLS, _PATIENCE_S = 30, 10.0
# By then the store has over a thousand speeds.
_FILLED_S = 12
_MANY = 1000


def _serve() -> None:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("bare")
    node.create_service(GetLatest, "/fusion/bare", lambda _, response: response)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    executor.spin()


def _seconds(executor: Any, service: Any, name: str, **fields: object) -> float:
    """The median time for a whole answer, with all of its pages."""
    client, times = executor.get_nodes()[0].create_client(service, f"/fusion/{name}"), []
    client.wait_for_service()
    for _ in range(_CALLS):
        start, request = time.perf_counter(), service.Request(**fields)
        while request:
            future = client.call_async(request)
            # rclpy's spin_until_future_complete leaves a task behind, and grows slower with each.
            while not future.done():
                executor.spin_once(_PATIENCE_S)
                if time.perf_counter() - start > _PATIENCE_S:
                    raise TimeoutError(f"{name} has not answered")
            page = getattr(future.result(), "next_page", 0)
            request = service.Request(page=page) if page else None
        times.append(time.perf_counter() - start)
    return median(times)


def rows() -> Iterator[Row]:
    bare = multiprocessing.get_context("spawn").Process(target=_serve, daemon=True)
    with fast_dds_profile(), running("extends: $RIG/lap.yaml") as nodes:
        bare.start()
        rclpy.init()
        executor = SingleThreadedExecutor()
        executor.add_node(rclpy.create_node("client"))
        nodes.wait_until(lambda: len(nodes.said("seen")) > _FILLED_S)
        baseline, now_ns = _seconds(executor, GetLatest, "bare"), time.time_ns()
        second = {"start_ns": now_ns - 2 * 10**9, "end_ns": now_ns - 10**9}
        calls: dict[str, tuple[Any, dict[str, object]]] = {
            "get_latest of a speed": (GetLatest, {"sensor": "wheels"}),
            f"get_latest of {_MANY} speeds": (GetLatest, {"sensor": "wheels", "count": _MANY}),
            "get_range of 100 speeds": (GetRange, {"sensor": "wheels", **second}),
            "get_range of 50 laser scans": (GetRange, {"sensor": "laser", **second}),
            "wait_for a speed that is there": (WaitFor, {"sensor": "wheels", "timeout_s": 1.0}),
            "list_sensors": (ListSensors, {}),
            "list_laps": (ListLaps, {}),
        }
        for work, (service, fields) in calls.items():
            yield Row(work, _seconds(executor, service, work.split()[0], **fields), baseline, "ms")
    bare.terminate()
    rclpy.shutdown()
