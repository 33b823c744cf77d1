"""The base of the two kinds of exact replay: of a process's plugins, and of its gate."""

from abc import ABC, abstractmethod
from base64 import b64decode
from collections.abc import Generator, Iterator
from typing import Any

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.engine.exact.process_state import ProcessState
from fusion_core.engine.exact.recorded_run import RecordedRun
from fusion_core.engine.exact.verdict import Verdict
from fusion_core.engine.steps.format import WRITTEN_OUT, Entry, Identity
from fusion_core.profile.carried import read_back
from fusion_core.wire.codec import Codec

# Gives way while the report that is needed is not there, which another log may yet make.
Lookup = Generator[Identity, None, DataContainer]


class LogReplay(ABC):
    """Follows one log's entries, and turns its references into reports and its times into time."""

    def __init__(self, facts: dict[str, Any], recorded: RecordedRun, verdict: Verdict) -> None:
        self.name = f"the {facts['part']} of '{facts['node']}'"
        self.recorded = recorded
        self.verdict = verdict
        self.profile = read_back("recorded", facts["profile"], recorded.path)
        self.state = ProcessState()
        self.row = 0
        """Where in the recording it has come to."""
        self.time_ns = 0
        # For each sender, the last reference to it and, once that is found, its report.
        self._last: list[Identity] = []
        self._found: dict[tuple[str, int, bool], tuple[Identity, DataContainer]] = {}
        self._written_out: DataContainer
        self._decode = Codec().decode

    @property
    def when(self) -> str:
        """The present time, for a message."""
        return f"{(self.time_ns - (self.recorded.start_ns or 0)) / SECOND_NS:,.3f} s"

    def follow(self, entries: list[list[Any]]) -> Iterator[Identity]:
        """Goes through a batch. While it lacks a report, it yields what that is."""
        for kind, *fields in entries:
            if kind == Entry.SENDER:
                source, run_id, sends_requests = fields
                self._last.append(((source, run_id, sends_requests), 0, 0))
            elif kind == Entry.REPORT:
                self._written_out = self._decode(b64decode(fields[0]))
            elif kind != Entry.OPEN:
                yield from self._take(Entry(kind), fields)

    def finish(self) -> None:  # noqa: B027
        """Is called after the last entry of a log that is whole."""

    def referred_to(self, sender: int, sequence_step: int, second_step: int) -> Identity:
        who, sequence, second = self._last[sender]
        self._last[sender] = who, sequence + sequence_step, second + second_step
        return self._last[sender]

    def keep(self, wanted: Identity, report: DataContainer) -> None:
        """Makes the next reference to the same report give this very object, as it did live."""
        self._found[wanted[0]] = wanted, report

    def _report(self, reference: list[int]) -> Lookup:
        if tuple(reference) == WRITTEN_OUT:
            return self._written_out
        wanted = self.referred_to(*reference)
        kept = self._found.pop(wanted[0], None)
        if kept and kept[0] == wanted:
            return kept[1]
        while (found := self.recorded.find(wanted, self.row)) is None:
            yield wanted
        return found[1]

    @abstractmethod
    def _take(self, kind: Entry, fields: list[Any]) -> Iterator[Identity]: ...
