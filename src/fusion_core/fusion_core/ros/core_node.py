"""The core node: the DCDB, its services and the gate."""

import logging
import secrets
from contextlib import closing
from typing import Any

from fusion_msgs.srv import GetRun

from fusion_core.data import topics
from fusion_core.engine.run import Run
from fusion_core.gate.arming import check_arming
from fusion_core.ros import qos
from fusion_core.ros.engine_node import EngineNode
from fusion_core.ros.fast_dds import has_users_profile, is_fast_dds
from fusion_core.ros.history import HistoryService
from fusion_core.ros.names import relative
from fusion_core.ros.process import Process, run_node
from fusion_core.ros.query_services import QueryServices

log = logging.getLogger("fusion")


def serve(process: Process) -> None:
    # Never 0, which stands for no run. It fits the signed integers of YAML tools and databases.
    run = Run(secrets.randbelow(2**63 - 1) + 1, process.parameter("armed", False))

    def get_run(request: Any, response: Any) -> Any:
        response.run_id, response.armed, response.launch = run.id, run.is_armed, process.launch
        return response

    def look() -> None:
        if gate.failure:
            process.fail()
        node.publish_health()

    with closing(EngineNode(process, run)) as node:
        engine, subscriptions = node.engine, node.subscriptions
        if run.is_armed:
            check_arming(engine.profile, is_recorded=process.use_sim_time)
            _warn_of_shared_memory()
        node.publish(topics.ACTUATORS, qos.COMMANDS)
        node.publish_steps()
        backend, gate = engine.add_backend(), engine.add_gate()
        subscriptions.take(topics.REQUESTS, qos.COMMANDS)
        for topic in (topics.DATA, topics.RESULTS):
            subscriptions.take(topic, qos.REPORTS, can_wait=True)
        subscriptions.take_clock()
        QueryServices(node, backend)
        HistoryService(process, engine.store)
        process.node.create_service(GetRun, relative(topics.GET_RUN), get_run)
        node.say_ready()
        node.serve(look)


def _warn_of_shared_memory() -> None:
    if is_fast_dds() and has_users_profile():
        log.warning(
            "Fast DDS has a profile of your own. If that leaves it shared memory, the death of "
            "any listener can release an actuator."
        )


def main() -> None:
    run_node("core", serve)
