"""What the three node programs share: start, log, executor thread and a clean end."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import rclpy
from fusion_msgs.srv import GetRun, Ready
from rcl_interfaces.msg import ParameterDescriptor
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from fusion_core.errors import UserError
from fusion_core.ros.matching import own_publishers
from fusion_core.signals import stop_on_signals
from fusion_core.wire import topics

log = logging.getLogger("fusion")

NAMESPACE = "/fusion"

# With Python's 5 ms, one busy thread delays every report by as much.
_SWITCH_INTERVAL_S = 0.0002
# A call is sent again after this long: DDS can drop an answer while discovery is under way.
_CALL_TIMEOUT_S = 1.0
_POLL_S = 0.05
_PATIENCE_S = 10.0


class Run(NamedTuple):
    id: int
    is_armed: bool


class Process:
    def __init__(self, name: str, stop: threading.Event) -> None:
        self.stop = stop
        self.node = Node(name, namespace=NAMESPACE)
        self.use_sim_time: bool = self.node.get_parameter("use_sim_time").value
        # rclpy has subscribed to /clock through the executor, at many times the pump's cost.
        for subscription in list(self.node.subscriptions):
            if subscription.topic_name == topics.CLOCK:
                self.node.destroy_subscription(subscription)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.failed = False
        self._ending = False
        self._spinner = threading.Thread(target=self._spin, name="executor", daemon=True)
        self._spinner.start()

    def parameter(self, name: str, default: Any) -> Any:
        fixed = ParameterDescriptor(read_only=True)
        return self.node.declare_parameter(name, default, fixed).value

    def call_until(
        self,
        service_type: Any,
        name: str,
        request: Any,
        objection: Callable[[Any], str] = lambda response: "",
    ) -> Any:
        """Calls a service until there is no objection to its answer. Raises Interrupted."""
        client = self.node.create_client(service_type, name)
        waited_s, problem = 0.0, "no such service"
        while not self.stop.is_set():
            if client.service_is_ready():
                answered = threading.Event()
                future = client.call_async(request)
                future.add_done_callback(lambda _, answered=answered: answered.set())
                self.executor.wake()
                if not answered.wait(_CALL_TIMEOUT_S):
                    client.remove_pending_request(future)
                    waited_s, problem = waited_s + _CALL_TIMEOUT_S, "no answer"
                elif not (problem := objection(future.result())):
                    return future.result()
            waited_s += _POLL_S
            if waited_s > _PATIENCE_S:
                log.warning("Still waiting for %s: %s.", name, problem)
                waited_s = 0.0
            self.stop.wait(_POLL_S)
        raise Interrupted

    def join_run(self) -> Run:
        """Asked for first, so that only the core tells of a wrong profile."""
        run_id = self.call_until(GetRun, topics.GET_RUN, GetRun.Request()).run_id
        request = GetParameters.Request(names=["armed"])
        answer = self.call_until(GetParameters, f"{topics.CORE_NODE}/get_parameters", request)
        return Run(run_id, answer.values[0].bool_value)

    def wait_until_heard_by(self, listener: str, topic: str) -> None:
        """Until a core or container node would get all that this node publishes on the topic."""
        self.call_until(
            Ready,
            f"{listener}/ready",
            Ready.Request(publishers=own_publishers(self.node, topic)),
            lambda response: "" if response.ready else f"it does not hear this node on {topic}",
        )

    def end_executor(self) -> None:
        """No service is called after this."""
        self._ending = True
        self.executor.wake()
        self._spinner.join()

    def _spin(self) -> None:
        try:
            while not self._ending:
                self.executor.spin_once(timeout_sec=1.0)
        except Exception:
            log.exception("A service failed.")
            self.failed = True
            self.stop.set()


class Interrupted(Exception):  # noqa: N818
    """The node was told to stop while it was starting."""


class _ToRosLog(logging.Handler):
    """A plugin's log appears under the node's name and its own."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._loggers = {"": node.get_logger()}

    def emit(self, record: logging.LogRecord) -> None:
        plugin = record.name.partition(".")[2]
        if plugin not in self._loggers:
            self._loggers[plugin] = self._loggers[""].get_child(plugin)
        logger = self._loggers[plugin]
        text = self.format(record).encode(errors="replace").decode().replace("\0", "")
        # rclpy allows each line of code one severity.
        if record.levelno >= logging.ERROR:
            logger.error(text)
        elif record.levelno >= logging.WARNING:
            logger.warning(text)
        else:
            logger.info(text)


def run_node(name: str, body: Callable[[Process], None]) -> None:
    """Runs `body`, which returns once `process.stop` is set, and exits."""
    stop = stop_on_signals()
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    process = Process(name, stop)
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [_ToRosLog(process.node)], False
    status = 0
    try:
        body(process)
    except Interrupted:
        pass
    except UserError as error:
        log.error("%s", error)
        status = 2
    finally:
        process.end_executor()
        log.handlers = []
        process.executor.shutdown()
        process.node.destroy_node()
        rclpy.shutdown()
    sys.exit(status or int(process.failed))
