"""What the node programs share: start, log, executor thread and a clean end."""

import json
import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import rclpy
from fusion_msgs.srv import Ready
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from fusion_core.data import topics
from fusion_core.engine.process.signals import leave, stop_on_signals
from fusion_core.engine.scheduling.task import SWITCH_INTERVAL_S
from fusion_core.errors import DATA_LOST_STATUS, REFUSED_STATUS, UserError
from fusion_core.observers import Observers
from fusion_core.ros.call import Call
from fusion_core.ros.environment import SETTINGS
from fusion_core.ros.fast_dds import fast_dds_profile
from fusion_core.ros.launch_lock import GRACE_S, end_with_launch
from fusion_core.ros.log import ToRosLog
from fusion_core.ros.matching import own_publishers
from fusion_core.ros.names import relative
from fusion_core.ros.sole_copy import claim_name

log = logging.getLogger("fusion")

# A call is sent again after this long: DDS can drop an answer while discovery is under way.
_CALL_TIMEOUT_S = 1.0
_POLL_S = 0.05
# An executor is woken for all that it has to do, and each turn costs half a millisecond.
LONGEST_SPIN_S = 5.0
_PATIENCE_S = 10.0


class Process:
    """A node program: its rclpy node, its threads, its parameters and its exit status."""

    def __init__(self, name: str, stop: threading.Event) -> None:
        self.stop = stop
        self._settings: dict[str, Any] = json.loads(os.environ.pop(SETTINGS, "{}"))
        overrides = [
            Parameter(k, value=v) for k, v in self._settings.items() if k == "use_sim_time"
        ]
        self.node = Node(name, namespace=topics.NAMESPACE, parameter_overrides=overrides)
        self.use_sim_time: bool = self.node.get_parameter("use_sim_time").value
        # rclpy has subscribed to /clock through the executor, at many times a batch reader's cost.
        for subscription in list(self.node.subscriptions):
            if subscription.topic_name == self.resolve(topics.CLOCK):
                self.node.destroy_subscription(subscription)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.status = 0
        """For the exit."""
        self.time_left_s = math.inf
        """How long it has, once `stop` is set, before it is ended by force."""
        state_folder = self.parameter("state_folder", "")
        self.state_folder = Path(state_folder) if state_folder else None
        """The launch's own. What is left there outlasts this process."""
        self.launch: str = self.parameter("launch", "")
        """Tells the core of this node's own launch from another's. Empty if any will do."""
        if self.state_folder:
            end_with_launch(self.state_folder, self._end_without_launch)
        self.restarts: int = self.parameter("restarts", 0)
        self.last_end: str = self.parameter("last_end", "")
        """How the process before this one ended."""
        self._threads: list[tuple[threading.Thread, Callable[[], object]]] = []
        self._ready_clients: dict[str, Any] = {}
        self._is_spinning = True
        self.start_thread("executor", self._spin, wake=self._stop_spinning)

    def parameter(self, name: str, default: Any) -> Any:
        """Under our launch it is the launch's setting, whatever a parameter file says."""
        fixed, value = ParameterDescriptor(read_only=True), self._settings.get(name, default)
        return self.node.declare_parameter(name, value, fixed, bool(self._settings)).value

    def resolve(self, topic: str) -> str:
        """Gives a topic's name in the graph, with the namespace and any remap."""
        name: str = self.node.resolve_topic_name(relative(topic))
        return name

    def start_thread(
        self, name: str, body: Callable[[], None], wake: Callable[[], object] = lambda: None
    ) -> None:
        """Runs `body`, which returns after `stop` and `wake`. If it raises, the node ends."""

        def run() -> None:
            try:
                body()
            except Exception:
                log.exception("The thread '%s' has failed.", name)
                self.fail()

        thread = threading.Thread(target=run, name=name, daemon=True)
        self._threads.append((thread, wake))
        thread.start()

    def aside(self, work: Callable[[], None]) -> Future:
        """Does slow work on a thread of its own. A service may await it."""
        future = Future(executor=self.executor)

        def run() -> None:
            try:
                work()
            except Exception as error:
                future.set_exception(error)
            else:
                future.set_result(None)
            self.executor.wake()

        threading.Thread(target=run, name="aside", daemon=True).start()
        return future

    def call(self, client: Any, request: Any, timeout_s: float = _CALL_TIMEOUT_S) -> Any:
        """Calls a service once. Gives the response, or None."""
        with closing(Call(client, request, self.executor)) as call:
            return call.attempt(timeout_s)

    def call_until(
        self,
        client: Any,
        request: Any,
        objection: Callable[[Any], str] = lambda response: "",
        give_up: float = math.inf,
    ) -> Any:
        """Calls a service until there is no objection to its answer. Raises Interrupted.

        At the monotonic time `give_up`, it gives None.
        """
        tell_at = time.monotonic() + _PATIENCE_S
        with closing(Call(client, request, self.executor)) as call:
            while not self.stop.is_set():
                response = call.attempt(_CALL_TIMEOUT_S)
                problem = "no answer" if response is None else objection(response)
                if not problem:
                    return response
                if time.monotonic() > give_up:
                    log.warning("Going on without %s: %s.", client.srv_name, problem)
                    return None
                if time.monotonic() > tell_at:
                    log.warning("Still waiting for %s: %s.", client.srv_name, problem)
                    tell_at = time.monotonic() + _PATIENCE_S
                self.stop.wait(_POLL_S)
        raise Interrupted

    def wait_until_heard_by(self, listener: str, topic: str, give_up: float = math.inf) -> None:
        """Waits until one of our nodes would get all that this node publishes on the topic."""
        self.call_until(
            self._ready_client(listener),
            Ready.Request(publishers=own_publishers(self.node, relative(topic))),
            lambda response: (
                "" if response.ready else f"it does not hear this node on {self.resolve(topic)}"
            ),
            give_up,
        )

    def wait_until_idle(self, listener: str, give_up: float) -> None:
        self.call_until(
            self._ready_client(listener),
            Ready.Request(),
            lambda response: "" if response.idle else "its plugins are still busy",
            give_up,
        )

    def fail(self) -> None:
        self.status = self.status or 1
        self.stop.set()

    def refuse(self, reason: str) -> None:
        """Ends the node for good, for a mistake that shows only once it runs."""
        log.error("%s", reason)
        self.status = REFUSED_STATUS
        self.stop.set()

    def note_loss(self, loss: str) -> None:
        """Logs a loss of data that was to be kept, and sets the exit status."""
        if loss:
            log.error("%s", loss)
            self.status = DATA_LOST_STATUS

    def end_threads(self) -> None:
        """Ends the threads and waits for them. No service is called after this."""
        self.stop.set()
        while self._threads:
            thread, wake = self._threads.pop()
            wake()
            thread.join()

    def _end_without_launch(self) -> None:
        self.time_left_s = GRACE_S
        self.stop.set()
        log.error("The launch has died, so this node ends.")

    def _ready_client(self, listener: str) -> Any:
        if listener not in self._ready_clients:
            self._ready_clients[listener] = self.node.create_client(
                Ready, relative(f"{listener}/ready")
            )
        return self._ready_clients[listener]

    def _spin(self) -> None:
        observers = Observers()
        while self._is_spinning:
            observers.call("a service", self.executor.spin_once, LONGEST_SPIN_S)

    def _stop_spinning(self) -> None:
        self._is_spinning = False
        end_spin(self.executor)


def end_spin(executor: SingleThreadedExecutor) -> None:
    """Makes a `spin_once` return, which a mere `wake` does not."""
    executor.create_task(lambda: None)


class Interrupted(Exception):  # noqa: N818
    """The node was told to stop while it was starting."""


def run_node(name: str, body: Callable[[Process], None]) -> None:
    """Runs `body`, which returns once `process.stop` is set, and exits."""
    stop = stop_on_signals()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    try:
        with fast_dds_profile():
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            process = Process(name, stop)
    except UserError as error:
        print(error, file=sys.stderr)
        leave(2)
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [ToRosLog(process.node)], False
    status = 0
    try:
        claim_name(process)
        body(process)
    except Interrupted:
        pass
    except (UserError, OSError) as error:
        log.error("%s", error)
        status = 2
    finally:
        process.end_threads()
        log.handlers = []
        process.executor.shutdown()
        process.node.destroy_node()
        rclpy.shutdown()
    leave(status or process.status)
