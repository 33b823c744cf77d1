"""Drives one output, and releases its actuators when their commands stop. Time is passed in."""

from typing import NamedTuple

from fusion_core.adapters.output import RELEASE_REPEATS, Output, SharedOutput
from fusion_core.clock import to_ns
from fusion_core.data.container import DataContainer
from fusion_core.data.topics import ACTUATOR_PREFIX
from fusion_core.gate.timing import LIFE_NS, REPEAT_NS

# A changed command goes out at once, but a restless plugin must not fill a bus.
_MIN_GAP_NS = 5_000_000


class _Command(NamedTuple):
    """A decision in force, and when it expires."""

    decision: DataContainer
    deadline_ns: int


class Watchdog:
    """Repeats an output's commands, and releases an actuator when its command expires.

    Its times are on the steady clock.
    """

    def __init__(self, output: Output) -> None:
        self.releases_left = 0
        """How many more must get out. One that fails does not count."""
        self.is_unreleased = False
        """Whether a release is due, and none has got out yet."""
        self._output = output
        self._commands: dict[str, _Command] = {}
        self._sent_ns = 0
        self._send_ns = 0 if output.heartbeat_s else None

    @property
    def due_ns(self) -> int | None:
        """When `step` next has something to do, or None while it is idle."""
        times_ns = [each.deadline_ns for each in self._commands.values()]
        return min(times_ns if self._send_ns is None else [*times_ns, self._send_ns], default=None)

    def offer(self, decision: DataContainer, now_ns: int, steady_ns: int) -> bool:
        """Takes a decision of the gate. Returns False for a command that had already expired."""
        actuator, output = decision.sensor.removeprefix(ACTUATOR_PREFIX), self._output
        if not decision["winner"]:
            self._release(actuator, steady_ns)
            return True
        left_ns = min(decision.origin.expires_ns - now_ns, LIFE_NS)
        if left_ns <= 0:
            return False
        before = self._commands.get(actuator)
        self._commands[actuator] = _Command(decision, steady_ns + left_ns)
        if before is None or output.period_s is None:
            self._send_by(steady_ns)
        elif not output.keeps_period and decision["value"] != before.decision["value"]:
            self._send_by(max(steady_ns, self._sent_ns + _MIN_GAP_NS))
        return True

    def release(self, steady_ns: int) -> None:
        """Releases all of the output's actuators."""
        for actuator in list(self._commands):
            self._release(actuator, steady_ns)

    def step(self, steady_ns: int) -> None:
        """Releases expired commands, and sends what is due.

        Raises what the output raises, with the next attempt planned.
        """
        for actuator, command in list(self._commands.items()):
            if steady_ns >= command.deadline_ns:
                self._release(actuator, steady_ns)
        due_ns = self._send_ns
        if due_ns is None or steady_ns < due_ns:
            return
        self._sent_ns, has_failed = steady_ns, True
        try:
            self._send()
            self.releases_left = max(self.releases_left - 1, 0)
            self.is_unreleased = has_failed = False
        finally:
            self._send_ns = _next_ns(due_ns, steady_ns, self._pause_ns(has_failed=has_failed))

    def _release(self, actuator: str, steady_ns: int) -> None:
        if self._commands.pop(actuator, None):
            self.releases_left = RELEASE_REPEATS if self._output.period_s else 1
            self.is_unreleased = True
            self._send_by(steady_ns)

    def _send_by(self, steady_ns: int) -> None:
        self._send_ns = steady_ns if self._send_ns is None else min(self._send_ns, steady_ns)

    def _send(self) -> None:
        output = self._output
        decisions = {actuator: each.decision for actuator, each in self._commands.items()}
        if not decisions:
            output.release()
        elif isinstance(output, SharedOutput):
            output.send_together(decisions)
        else:
            output.send(*decisions.values())

    def _pause_ns(self, *, has_failed: bool) -> int | None:
        """Until the next message. None if there is none before the next decision."""
        period_s, heartbeat_s = self._output.period_s, self._output.heartbeat_s
        if not self._commands and not self.releases_left:
            return to_ns(heartbeat_s) if heartbeat_s else None
        period_ns = to_ns(period_s) if period_s else None
        return min(period_ns or REPEAT_NS, REPEAT_NS) if has_failed else period_ns


def _next_ns(due_ns: int, now_ns: int, pause_ns: int | None) -> int | None:
    """From when it was due, so that the rate does not drift. After a stall nothing is made up."""
    if pause_ns is None:
        return None
    return (due_ns if now_ns - due_ns < pause_ns // 2 else now_ns) + pause_ns
