"""Gives a new gate the turns that a recorded one has taken."""

from collections.abc import Iterator
from typing import Any

from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.exact.log_reader import LogReplay
from fusion_core.engine.exact.recorded_run import RecordedRun
from fusion_core.engine.exact.verdict import Verdict, difference
from fusion_core.engine.run import Run
from fusion_core.engine.steps.format import Entry, Identity, identity
from fusion_core.gate.gate import Gate, Turn


class GateReplay(LogReplay):
    """Compares each decision with the recorded one of the same number."""

    def __init__(self, facts: dict[str, Any], recorded: RecordedRun, verdict: Verdict) -> None:
        super().__init__(facts, recorded, verdict)
        run = Run(*facts["run"])
        self._gate = Gate(self.profile, self._compare, run.id, armed=run.is_armed)
        self._arrivals: list[tuple[DataContainer, int] | None] = []
        self._requests: list[DataContainer] = []
        self._steady_lead_ns = 0
        self._last_made: Identity = (topics.GATE_SOURCE, run.id, False), 0, 0

    def finish(self) -> None:
        if self.recorded.goes_on_after(self._last_made):
            self._note_difference("it makes fewer decisions than the recording has")

    def _take(self, kind: Entry, fields: list[Any]) -> Iterator[Identity]:
        if kind is Entry.ARRIVAL:
            report = yield from self._report(fields[:3])
            self.time_ns += fields[3]
            self._arrivals.append((report, self.time_ns))
        elif kind is Entry.CLOCK_JUMP:
            self._arrivals.append(None)
        elif kind is Entry.REQUEST:
            self._requests.append((yield from self._report(fields)))
        else:
            elapsed_ns, drift_ns, releases_all = fields
            self.time_ns += elapsed_ns
            self._steady_lead_ns += drift_ns
            times_ns = self.time_ns, self.time_ns + self._steady_lead_ns
            self._gate.take_turn(Turn(*times_ns, self._arrivals, self._requests, releases_all))
            self._arrivals, self._requests = [], []

    def _compare(self, decision: DataContainer) -> None:
        self._last_made = identity(decision)
        found = self.recorded.find(self._last_made, self.row, at_any_time=True)
        if found is None:
            self.recorded.add_unrecorded(topics.ACTUATORS, decision)
            return
        self.recorded.note_remade(found[0], decision)
        if how := difference(decision, found[1]):
            self._note_difference(how)
        else:
            self.verdict.same[topics.ACTUATORS] += 1

    def _note_difference(self, how: str) -> None:
        self.verdict.note_difference(topics.GATE_SOURCE, f"its turn at {self.when}", how)
