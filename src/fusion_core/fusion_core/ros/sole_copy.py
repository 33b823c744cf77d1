"""Refuses a second copy of a node. Two would drop each other's results, or both command."""

import os
import socket
import sys
import time
import zlib
from typing import TYPE_CHECKING

from fusion_msgs.srv import Ready

from fusion_core.errors import UserError
from fusion_core.ros.launch_lock import GRACE_S

if TYPE_CHECKING:
    from fusion_core.ros.process import Process

# The nodes of a launch that has just died are given time to end.
_PATIENCE_S, _POLL_S = 2 * GRACE_S, 0.05
# Discovery is given this long to show a copy on another machine.
_DISCOVERY_S = 5.0
_SERVICE = "~/taken"


def claim_name(process: "Process") -> None:
    """Raises UserError for a copy on this machine. For one elsewhere, the node ends soon after.

    A node that its launch has restarted is the rightful one.
    """
    if sys.platform == "linux":
        _claim_here(process)
    is_alone = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
    if not is_alone or os.environ.get("ROS_STATIC_PEERS"):
        process.start_thread("other machines", lambda: _claim_everywhere(process))


def _claim_here(process: "Process") -> None:
    """The kernel frees an abstract socket's name however its process ends."""
    node, give_up = process.node, time.monotonic() + _PATIENCE_S
    name = zlib.crc32(node.get_fully_qualified_name().encode())
    claim = socket.socket(socket.AF_UNIX)
    while True:
        try:
            claim.bind(f"\0fusion/{node.context.get_domain_id()}/{name}")
        except OSError:
            if process.restarts:
                return claim.close()
            if time.monotonic() > give_up:
                claim.close()
                raise UserError(_refusal(process, "this")) from None
            time.sleep(_POLL_S)
        else:
            # A process that a plugin has forked may outlive this one.
            os.register_at_fork(after_in_child=claim.close)
            return None


def _claim_everywhere(process: "Process") -> None:
    """Only an answer counts, since a node that was killed stays in the graph for a while."""
    client, until = process.node.create_client(Ready, _SERVICE), time.monotonic() + _DISCOVERY_S
    while not process.restarts and time.monotonic() < until:
        if process.stop.wait(_POLL_S):
            return
        if process.call(client, Ready.Request()) is not None:
            return process.refuse(_refusal(process, "another"))
    process.node.create_service(Ready, _SERVICE, lambda request, response: response)
    process.executor.wake()
    return None


def _refusal(process: "Process", machine: str) -> str:
    return (
        f"{process.node.get_fully_qualified_name()} is running already, on {machine} machine. "
        "End that, or give this truck a namespace:= or a ROS_DOMAIN_ID of its own."
    )
