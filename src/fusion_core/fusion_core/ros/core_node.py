"""The core node: the DCDB, its services and the gate."""

import logging
import secrets
from contextlib import ExitStack, closing
from typing import Any

from fusion_msgs.msg import DataContainer as Message
from fusion_msgs.srv import GetRun

from fusion_core.backends.backend import open_backend
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.gate_loop import GateLoop
from fusion_core.engine.health.gate import GateHealth
from fusion_core.engine.health.sensors import SensorHealth
from fusion_core.engine.task import ThreadTask
from fusion_core.gate.arming import check_arming
from fusion_core.gate.gate import Gate
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.ros import qos
from fusion_core.ros.diagnostics import Diagnostics
from fusion_core.ros.fast_dds import has_users_profile, is_fast_dds
from fusion_core.ros.history import HistoryService
from fusion_core.ros.intake import Intake
from fusion_core.ros.process import Process, run_node
from fusion_core.ros.query_services import QueryServices
from fusion_core.ros.run_follower import Run
from fusion_core.ros.subscriptions import Subscriptions
from fusion_core.wire.codec import Codec

log = logging.getLogger("fusion")


def serve(process: Process) -> None:
    profile = Profile(process.parameter("vehicle", DEFAULT_PROFILE))
    armed = process.parameter("armed", False)
    if armed:
        check_arming(profile, is_recorded=process.use_sim_time)
        if is_fast_dds() and has_users_profile():
            log.warning(
                "Fast DDS has a profile of your own. If that leaves it shared memory, the death of "
                "any listener can release an actuator."
            )
    # Never 0, which stands for no run. It fits the signed integers of YAML tools and databases.
    run = Run(secrets.randbelow(2**63 - 1) + 1, armed)

    def get_run(request: Any, response: Any) -> Any:
        response.run_id, response.armed, response.launch = run.id, armed, process.launch
        return response

    def publish(topic: str, decision: DataContainer) -> None:
        publisher.publish(codec.encode(decision))

    def look() -> None:
        if loop.failure:
            process.fail()
        diagnostics.publish([*sensor_health.look(), *gate_health.look(), backend.check()])

    codec, subscriptions = Codec(), Subscriptions(process, run)
    publisher = process.node.create_publisher(Message, topics.ACTUATORS, qos.COMMANDS)
    intake = Intake(subscriptions, profile)
    store = intake.store
    with ExitStack() as stack:
        backend = stack.enter_context(closing(open_backend(profile, store, run.id)))
        stack.callback(subscriptions.close)
        gate = Gate(profile, store, publish, run.id, armed=armed)
        loop = GateLoop(gate, store, ThreadTask(store.clock))
        stack.callback(loop.stop)
        subscriptions.take(topics.REQUESTS, qos.COMMANDS, loop.decide_on)
        intake.subscribe(can_wait=True)
        subscriptions.take_clock()
        sensor_health = SensorHealth(store, profile, subscriptions.receivers)
        gate_health, diagnostics = GateHealth(loop, store), Diagnostics(process, store.clock)
        QueryServices(process, subscriptions, backend, profile)
        HistoryService(process, store)
        process.node.create_service(GetRun, topics.GET_RUN, get_run)
        intake.serve(look)
    process.note_loss(backend.loss())


def main() -> None:
    run_node("core", serve)
