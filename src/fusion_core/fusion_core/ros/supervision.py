"""For launch files: starts a node again when it dies."""

import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch import LaunchContext
from launch.actions import LogInfo, RegisterEventHandler, TimerAction
from launch.event_handlers import OnProcessExit

from fusion_core.data.topics import READY_SUFFIX
from fusion_core.engine.hosts.back_off import BackOff
from fusion_core.errors import DATA_LOST_STATUS, REFUSED_STATUS, UNRELEASED_STATUS

# At once the first time, since plugins and commands are missing meanwhile.
_PAUSES_S = (0.0, 0.5, 1.0, 2.0, 4.0, 4.0, 4.0)
# A node that has run this long did start, so its death counts as the first again.
_FORGIVEN_S = 15.0
_USER_ERROR_STATUS = 2
# A node that ends cleanly may have been quicker than the launch at hearing Ctrl-C.
_AFTER_CLEAN_END_S = 0.5

# Makes the node, given more parameters and what to call when it exits.
MakeNode = Callable[[dict[str, Any], Callable[[Any, LaunchContext], Any]], Any]


def end_launch(event: Any, context: LaunchContext) -> None:
    """Ends the launch with exit status 1 when a node fails that it cannot do without."""
    is_unreleased = event.returncode == UNRELEASED_STATUS
    if event.returncode and (is_unreleased or not context.is_shutdown):
        raise RuntimeError(f"{event.process_name} has ended; its message is above.")


class Supervisor:
    """Starts a node, and again after each death.

    A mistake at the first start ends the launch, and so does a vital node that keeps dying.
    If a node that `keeps_data` has died or has lost some, the launch's exit status is 1.
    """

    def __init__(
        self, name: str, make: MakeNode, state_folder: Path, *, is_vital: bool, keeps_data: bool
    ) -> None:
        self._keeps_data = keeps_data
        self._has_lost_data = self._has_told_of_loss = False
        self._name = name
        self._make = make
        self._was_ready = state_folder / f"{name}{READY_SUFFIX}"
        self._is_vital = is_vital
        self._back_off = BackOff(_PAUSES_S, _FORGIVEN_S)
        self._restarts = 0
        self._started = time.monotonic()

    def start(self) -> Any:
        return self._make({}, self._ended)

    def _ended(self, event: Any, context: LaunchContext) -> list[Any]:
        status, had_lost_data = event.returncode, self._has_lost_data
        has_died = bool(status) and self._keeps_data and self._was_ready.exists()
        self._has_lost_data |= status == DATA_LOST_STATUS or has_died
        if context.is_shutdown:
            self._fail_for_loss(event, context)
            return []
        actions = self._restart(status)
        if self._has_lost_data and not had_lost_data:
            # At any node's end, since this one may not be running when the launch ends.
            actions.append(RegisterEventHandler(OnProcessExit(on_exit=self._fail_for_loss)))
        return actions

    def _fail_for_loss(self, event: Any, context: LaunchContext) -> None:
        if context.is_shutdown and self._has_lost_data and not self._has_told_of_loss:
            self._has_told_of_loss = True
            raise RuntimeError(f"{self._name} has lost data; its message is above.")

    def _restart(self, status: int) -> list[Any]:
        pause_s = self._back_off.after_failure(time.monotonic() - self._started)
        is_refusal = status == _USER_ERROR_STATUS and not (
            self._restarts or self._was_ready.exists()
        )
        if is_refusal or status == REFUSED_STATUS or (pause_s is None and self._is_vital):
            raise RuntimeError(f"{self._name} has ended; its message is above.")
        if pause_s is None:
            return [LogInfo(msg=f"{self._name} keeps dying, and is GIVEN UP.")]
        pause_s = max(pause_s, 0.0 if status else _AFTER_CLEAN_END_S)
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._restarts += 1
        self._started = time.monotonic() + pause_s
        told = {"restarts": self._restarts, "last_end": f"it ended ({how})"}
        is_from_outside = status in (0, -signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT)
        node = self._make(told | {"ended_itself": not is_from_outside}, self._ended)
        return [
            LogInfo(msg=f"{self._name} has ended ({how}), and is restarted in {pause_s:g} s."),
            TimerAction(period=pause_s, actions=[node]),
        ]
