"""The core node: the DCDB and its services."""

import secrets
from typing import Any

from fusion_msgs.srv import GetRun

from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.ros.intake import Intake
from fusion_core.ros.process import Process, run_node
from fusion_core.ros.query_services import QueryServices
from fusion_core.wire import topics


def serve(process: Process) -> None:
    profile = Profile(process.parameter("vehicle", DEFAULT_PROFILE))
    # Never 0, which stands for no run. It fits the signed integers of YAML tools and databases.
    run_id = secrets.randbelow(2**63 - 1) + 1

    def get_run(request: Any, response: Any) -> Any:
        response.run_id = run_id
        return response

    intake = Intake(process, profile, run_id)
    QueryServices(process, intake, profile)
    process.node.create_service(GetRun, topics.GET_RUN, get_run)
    intake.serve()


def main() -> None:
    run_node("core", serve)
