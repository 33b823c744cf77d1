"""What arming asks for, and what it changes for the input."""

import logging
import time
from collections.abc import Collection

from fusion_core.data.container import DataContainer, with_origin
from fusion_core.data.origin import Origin
from fusion_core.data.topics import RESTART_PREFIX
from fusion_core.errors import UserError, choices
from fusion_core.gate.timing import STALE_NS
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")


def check_arming(profile: Profile, *, is_recorded: bool) -> None:
    if is_recorded:
        raise UserError("A recording or simulated time cannot be armed. Arm only on live input.")
    wired = {name: each for name, each in profile.actuators.items() if each.adapter}
    if not any(each.plugins for each in wired.values()):
        raise UserError(
            f"The profile '{profile.name}' has nothing to arm. Under 'actuators', give one an "
            "adapter that it goes 'to', and the 'plugins' that it obeys."
        )


def tell_of_absent_plugins(profile: Profile, running: Collection[str]) -> None:
    """Warns of listed plugins that do not run. It is no error, as they may be loaded later."""
    for name, actuator in profile.actuators.items():
        for plugin in actuator.plugins:
            if plugin not in running:
                hint = choices(plugin, running)
                log.warning("%s obeys '%s', but no such plugin runs. %s", name, plugin, hint)


def restart_notice(container: str, run_id: int) -> DataContainer:
    """Tells the gate that plugins start afresh, so that none drives until the driver engages it."""
    notice = DataContainer(f"{RESTART_PREFIX}acceleration", time.time_ns(), {})
    return with_origin(notice, Origin(container, run_id))


def is_stale(report: DataContainer, now_ns: int) -> bool:
    return now_ns - report.stamp_ns > STALE_NS
