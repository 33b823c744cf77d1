"""Drives one actuator's output, and releases it when commands stop. Time is passed in."""

from fusion_core.clock import to_ns
from fusion_core.data.container import DataContainer
from fusion_core.gate.timing import LIFE_NS
from fusion_core.outputs.output import Output

# A bus may lose a frame, and a release matters most.
RELEASES = 3
# A changed command goes out at once, but a restless plugin must not fill a bus.
_SHORTEST_GAP_NS = 5_000_000


class Watchdog:
    def __init__(self, output: Output) -> None:
        self._output = output
        self._command: DataContainer | None = None
        self._deadline_ns = 0
        self._sent_ns: int | None = None
        self._send_ns: int | None = None
        self._releases_left = 0

    @property
    def due_ns(self) -> int | None:
        """On the steady clock."""
        if self._command is None:
            return self._send_ns
        return min(self._deadline_ns, self._deadline_ns if self._send_ns is None else self._send_ns)

    def offer(self, decision: DataContainer, now_ns: int, steady_ns: int) -> bool:
        """False if it is a command that had expired on arrival."""
        if not decision["winner"]:
            self.release(steady_ns)
            return True
        left_ns = min(decision.origin.expires_ns - now_ns, LIFE_NS)
        if left_ns <= 0:
            return False
        before, self._command, self._deadline_ns = self._command, decision, steady_ns + left_ns
        if self._output.period_s is None or before is None or self._sent_ns is None:
            self._send_ns = steady_ns
        elif decision["value"] != before["value"] and self._send_ns is not None:
            self._send_ns = min(self._send_ns, self._sent_ns + _SHORTEST_GAP_NS)
        return True

    def release(self, steady_ns: int) -> None:
        if self._command is not None:
            self._command, self._send_ns = None, steady_ns
            self._releases_left = RELEASES if self._output.period_s else 1

    def step(self, steady_ns: int) -> None:
        if steady_ns >= self._deadline_ns:
            self.release(steady_ns)
        if self._send_ns is None or steady_ns < self._send_ns:
            return
        # The next time is planned whatever the output raises, so a failure cannot stop a release.
        try:
            if self._command is None:
                self._releases_left -= 1
                self._output.release()
            else:
                self._output.send(self._command)
        finally:
            period_s = self._output.period_s
            is_over = period_s is None or (self._command is None and not self._releases_left)
            self._sent_ns = steady_ns
            self._send_ns = None if is_over else steady_ns + to_ns(period_s or 0.0)
