"""Records a live run from a thread of its own, so that a slow disk holds up nothing."""

import logging
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fusion_core.bags import parts
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.clock import Clock
from fusion_core.data.container import DataContainer
from fusion_core.data.topics import DATA, STEPS
from fusion_core.errors import UserError
from fusion_core.health.check import Check, Level, Problem, check
from fusion_core.store.stamp_screen import JITTER_NS

log = logging.getLogger("fusion")

# A report waits for two writes at most, so a kill loses half a second.
WRITE_EVERY_S = 0.25
# A disk that is this far behind has stalled.
_MAX_WAITING_BYTES = 128 * 2**20

# The time of arrival, the topic and the report. None stands for a jump of the clock.
_Entry = tuple[int | None, str, DataContainer] | None


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is not empty. Record into a new folder.")


class Recorder:
    """Writes a live run's reports into a folder, each with its time of arrival.

    A bag's time never goes back, so each lap is a bag of its own, as `parts` lays them out.
    With `resume`, it goes on in a new part beside what is there.
    """

    def __init__(
        self, folder: Path, clock: Clock, notes: Mapping[str, str], *, resume: bool = False
    ) -> None:
        if not resume:
            check_free(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.open_logs: set[str] = set()
        """The logs of step notes whose last batch has yet to come."""
        self._folder = folder
        self._clock = clock
        self._notes = dict(notes)
        self._lock = threading.Lock()
        self._waiting: deque[_Entry] = deque()
        self._waiting_bytes = self._ripe = self._added = self._written = self._dropped = 0
        self._now_ns: int | None = None
        self._steps: list[DataContainer] = []
        self._written_ns = 0
        self._bag: BagWriter | None = None
        self._part_without_input: Path | None = None
        self._fault = ""
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, name="recorder", daemon=True)
        clock.on_tick(self._tick)
        self._thread.start()

    def add(self, topic: str, report: DataContainer) -> None:
        """Queues a report for writing. Safe from any thread."""
        with self._lock:
            if topic == STEPS:
                self._add_steps(report)
                return
            self._added += 1
            self._follow_clock()
            if self._waiting_bytes > _MAX_WAITING_BYTES or self._fault:
                self._dropped += 1
            else:
                self._waiting_bytes += report.nbytes
                self._waiting.append((self._now_ns, topic, report))

    def close(self) -> None:
        self._clock.off_tick(self._tick)
        self._stop.set()
        self._thread.join()
        if self._written:
            log.info("Recorded %s reports in %s.", f"{self._written:,}", self._folder)

    def loss(self, missed: int = 0) -> str:
        """What the recording lacks, once it is closed; empty if it is whole.

        `missed` is the number of reports that never came as far as `add`.
        """
        count = missed + self._added - self._written
        lack = f"{count:,} reports are missing from the recording." if count else ""
        return f"{self._fault} {lack}".strip()

    def check(self) -> Check:
        problems = [Problem(Level.ERROR, self._fault)] if self._fault else []
        if self._dropped:
            problems.append(Problem(Level.WARN, f"{self._dropped:,} reports were not written."))
        state = "stopped" if self._fault else "writing"
        values = {"state": state, "path": self._folder, "written": self._written}
        return check("recording", "", problems, state, **values)

    def _add_steps(self, batch: DataContainer) -> None:
        (self.open_logs.discard if batch.get("last") else self.open_logs.add)(batch.get("log"))
        if self._waiting_bytes <= _MAX_WAITING_BYTES and not self._fault:
            self._waiting_bytes += batch.nbytes
            self._steps.append(batch)

    def _tick(self) -> None:
        with self._lock:
            self._follow_clock()

    def _follow_clock(self) -> None:
        now_ns, before_ns = self._clock.now_ns(), self._now_ns
        if now_ns is None:
            return
        if before_ns is None:
            self._waiting = deque(each and (now_ns, *each[1:]) for each in self._waiting)
        elif now_ns < before_ns - JITTER_NS:
            self._start_lap(now_ns, before_ns)
        elif now_ns < before_ns:
            return
        self._now_ns = now_ns

    def _start_lap(self, now_ns: int, before_ns: int) -> None:
        """Ends the part, and moves the reports that have overtaken the tick into the next.

        They are their sensor's last. Others with such stamps are from a plugin that lagged.
        """
        early: list[_Entry] = []
        kept: list[_Entry] = []
        went_on: set[str] = set()
        while self._waiting and (entry := self._waiting[-1]):
            self._waiting.pop()
            _, topic, report = entry
            border_ns = min((now_ns + before_ns) // 2, (entry[0] or 0) - JITTER_NS)
            if report.stamp_ns < border_ns and report.sensor not in went_on:
                early.append((now_ns, topic, report))
            else:
                went_on.add(report.sensor)
                kept.append(entry)
        self._waiting.extend([*reversed(kept), None, *reversed(early)])

    def _keep_writing(self) -> None:
        try:
            while not self._stop.wait(WRITE_EVERY_S):
                self._write(everything=False)
            self._write(everything=True)
            self._end_part()
        except Exception as error:  # Whatever ends this thread ends the recording.
            why = getattr(error, "strerror", None) or repr(error)
            self._fault = f"The recording in {self._folder} has stopped: {why}."
            log.error("%s What was written can be read.", self._fault)
            with suppress(Exception):
                self._end_part()

    def _write(self, *, everything: bool) -> None:
        with self._lock:
            if self._now_ns is None and not everything:
                return
            # The newest wait for one more write, in case the clock is about to jump.
            ripe = len(self._waiting) if everything else self._ripe
            entries = [self._waiting.popleft() for _ in range(ripe)]
            self._ripe = len(self._waiting)
            self._waiting_bytes -= sum([each[2].nbytes for each in entries if each])
            # Steps wait for nothing but a bag, so that a kill leaves no result without its step.
            steps = self._steps if self._bag or any(entries) else []
            self._steps = self._steps[len(steps) :]
            self._waiting_bytes -= sum(each.nbytes for each in steps)
        if steps and not self._bag:
            self._written_ns = _time_of(next(filter(None, entries)))
        for batch in steps:
            self._open_bag().write(STEPS, self._written_ns, batch)
        for entry in entries:
            if entry is None:
                self._end_part()
            else:
                self._written_ns = _time_of(entry)
                self._open_bag().write(entry[1], self._written_ns, entry[2])
                if entry[1] == DATA:
                    self._part_without_input = None
        if self._bag and (entries or steps):
            self._bag.flush()
        self._written += sum(entry is not None for entry in entries)

    def _open_bag(self) -> BagWriter:
        if not self._bag:
            if self._part_without_input:
                parts.set_aside(self._part_without_input)
            self._part_without_input = self._part_without_input or parts.next_part(self._folder)
            # `ros2 bag reindex` finds only numbered files.
            self._bag = BagWriter(self._part_without_input, self._notes, "_0")
        return self._bag

    def _end_part(self) -> None:
        bag, self._bag = self._bag, None
        if bag:
            bag.close()


def _time_of(entry: tuple[int | None, str, DataContainer]) -> int:
    arrival_ns, _, report = entry
    return report.stamp_ns if arrival_ns is None else arrival_ns
