"""Takes all logs of a recording through their steps."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from fusion_core.engine.exact.code import RecordedCode
from fusion_core.engine.exact.gate_replay import GateReplay
from fusion_core.engine.exact.log_reader import LogReplay
from fusion_core.engine.exact.plugin_replay import PluginReplay
from fusion_core.engine.exact.recorded_run import RecordedRun
from fusion_core.engine.exact.replayed_instance import ReplayedInstance
from fusion_core.engine.exact.verdict import Verdict
from fusion_core.engine.loading.code_digest import framework_digest
from fusion_core.engine.steps.format import Entry, Identity, entries_in, unpacker
from fusion_core.errors import UserError

# Gives the row of the batch that it wants to follow next, or the report that it lacks.
_Progress = Iterator[int | Identity]


class ExactReplay:
    """Follows the logs in the order in which they were recorded. Raises UserError."""

    def __init__(self, recorded: RecordedRun, code: RecordedCode) -> None:
        self.verdict = Verdict()
        self.unfinished: dict[ReplayedInstance, LogReplay] = {}
        """Those whose last step never ended, though their log has: they hung, or were killed."""
        self.is_same_framework = True
        self._recorded = recorded
        self._code = code
        self._logs: dict[LogReplay, list[int]] = {}
        self._versions: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        try:
            for (name, _), batches in recorded.logs.items():
                self._open(name, batches)
        except (ValueError, LookupError, TypeError, zlib.error) as error:
            raise UserError(f"The notes in {recorded.path} are damaged: {error!r}.") from None
        code.choose(self._versions)

    def play(self, on_progress: Callable[[float], object]) -> None:
        progress = {log: self._follow(log, rows) for log, rows in self._logs.items()}
        due = dict.fromkeys(progress, 0)
        blocked: dict[LogReplay, Identity] = {}
        last_row = max((rows[-1] for rows in self._logs.values()), default=1)
        while due:
            log, unrecorded = min(due, key=due.__getitem__), self._recorded.unrecorded
            on_progress(due.pop(log) / last_row)
            with log.state.active():
                wish = next(progress[log], None)
            if self._recorded.unrecorded > unrecorded:
                # What the recorder has missed, and this log has made again, may be what they lack.
                due, blocked = due | {each: each.row for each in blocked}, {}
            if isinstance(wish, int):
                due[log] = wish
            elif wish:
                blocked[log] = wish
        for log, lacked in blocked.items():
            if self._recorded.goes_on_after(lacked):
                (source, *_), sequence, _ = lacked
                self.verdict.gaps.append(
                    f"The recording lacks report {sequence:,} of {source}, which {log.name} got "
                    f"at {log.when}."
                )

    def finish_step(self, instance: ReplayedInstance) -> None:
        """Runs one of the `unfinished` steps to its end, which it may never reach."""
        with self.unfinished[instance].state.active():
            instance.resume(None)

    def _open(self, name: str, batches: dict[int, int]) -> None:
        """Makes a log's replay, and learns which versions of plugins it needs."""
        if 0 not in batches:
            self.verdict.gaps.append(f"The recording lacks the start of the notes '{name}'.")
            return
        count = next(number for number in range(len(batches) + 1) if number not in batches)
        rows = [batches[number] for number in range(count)]
        facts = entries_in(next(self._lines(rows)))[0][1]
        self.is_same_framework &= facts["framework"] == framework_digest()
        parts = facts, self._recorded, self.verdict
        log = GateReplay(*parts) if facts["part"] == "gate" else PluginReplay(*parts, self._code)
        self._logs[log] = rows
        if count < len(batches):
            self.verdict.gaps.append(f"The recording lacks some notes on {log.name}.")
        codes = []
        for lines in self._lines(rows):
            # Only the lines that are looked for here hold a mapping.
            for kind, *fields in entries_in(lines) if b"{" in lines else ():
                if kind == Entry.CODE:
                    codes.append(fields[0])
                elif kind == Entry.INSTANCE:
                    self._versions[fields[0]["name"]].append(codes[fields[0]["code"]])

    def _lines(self, rows: list[int]) -> Iterator[bytes]:
        unpack = unpacker()
        return (unpack(self._recorded.batch(row).packed) for row in rows)

    def _follow(self, log: LogReplay, rows: list[int]) -> _Progress:
        for row, lines in zip(rows, self._lines(rows), strict=True):
            yield row
            log.row = row
            yield from log.follow(entries_in(lines))
        if self._recorded.batch(rows[-1]).is_last:
            log.finish()
            if isinstance(log, PluginReplay):
                self.unfinished |= {each: log for each in log.instances.values() if each.snapshot}
