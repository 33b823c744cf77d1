"""The core node: the DCDB, its services and the gate."""

import secrets
from typing import Any

from fusion_msgs.msg import DataContainer as Message
from fusion_msgs.srv import GetRun

from fusion_core.data.container import DataContainer
from fusion_core.gate.arming import check_arming
from fusion_core.gate.gate import Gate
from fusion_core.gate.gate_loop import GateLoop
from fusion_core.plugin.strand import ThreadStrand
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.ros import qos
from fusion_core.ros.intake import Intake
from fusion_core.ros.process import Process, Run, run_node
from fusion_core.ros.query_services import QueryServices
from fusion_core.wire import topics
from fusion_core.wire.codec import Codec


def serve(process: Process) -> None:
    profile = Profile(process.parameter("vehicle", DEFAULT_PROFILE))
    armed = process.parameter("armed", False)
    if armed:
        check_arming(profile, is_recorded=process.use_sim_time)
    # Never 0, which stands for no run. It fits the signed integers of YAML tools and databases.
    run_id = secrets.randbelow(2**63 - 1) + 1

    def get_run(request: Any, response: Any) -> Any:
        response.run_id = run_id
        return response

    def publish(topic: str, decision: DataContainer) -> None:
        publisher.publish(codec.encode(decision))

    def offer(requests: list[DataContainer]) -> None:
        for request in requests:
            loop.offer(request)

    codec = Codec()
    publisher = process.node.create_publisher(Message, topics.ACTUATORS, qos.COMMANDS)
    intake = Intake(process, profile, Run(run_id, armed))
    intake.take(topics.REQUESTS, qos.COMMANDS, offer)
    gate = Gate(profile, intake.store, publish, run_id, armed=armed)
    loop = GateLoop(gate, intake.store, ThreadStrand(intake.store.clock))
    try:
        QueryServices(process, intake, profile)
        process.node.create_service(GetRun, topics.GET_RUN, get_run)
        intake.serve()
    finally:
        loop.stop()


def main() -> None:
    run_node("core", serve)
