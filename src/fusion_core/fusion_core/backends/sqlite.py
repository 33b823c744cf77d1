"""The `sqlite` back end: reports also go to a file, from a thread of its own."""

import errno
import logging
import sqlite3
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from pydantic import ByteSize, Field

from fusion_core.backends.backend import Backend, BackendSetup, Lap
from fusion_core.backends.spool import Spool, SpooledLap
from fusion_core.backends.store_file import LapRow, Scope, Span, StoreFile, by_stamp
from fusion_core.clock import SECOND_NS, SimulatedClock
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError
from fusion_core.health.check import Check, Level, Problem, check
from fusion_core.profile.fields import Location, Settings
from fusion_core.store.answer import Answer, Status, answer
from fusion_core.store.stamp_screen import AHEAD_NS, JITTER_NS

log = logging.getLogger("fusion")

# A report waits for two writes at most, so a kill loses half a second and the write under way.
WRITE_EVERY_S = 0.25
# A simulated clock that is further than this past the last lap's end is playing another drive.
_MAX_PAUSE_NS = 600 * SECOND_NS
# On the wall clock, a report this old comes from a bag that is played without its clock.
_PLAYED_AGE_NS = 60 * SECOND_NS


class _Settings(Settings):
    """The keys of this back end under a profile's `store`."""

    path: Location | None = None
    max_bytes: ByteSize = Field(default=ByteSize(2**30), ge=4 * 2**20)


class _Found(NamedTuple):
    """A sensor's reports from the file, the spool and memory together, and the gaps in them."""

    reports: list[DataContainer]
    gaps: list[Span]
    is_known: bool


class SqliteBackend(Backend):
    """Writes every report to a SQLite file, and answers from it what memory no longer holds.

    A thread of its own writes, so intake never waits for the disk. If the disk fails, memory goes
    on serving.
    """

    def __init__(self, setup: BackendSetup) -> None:
        super().__init__(setup)
        settings = setup.settings(_Settings)
        self.path = settings.path or setup.profile.document.path.with_suffix(".sqlite")
        self._max_bytes = int(settings.max_bytes)
        self._is_simulated = isinstance(self.memory.clock, SimulatedClock)
        self._began_ns = self.memory.now_ns()
        self._spool = Spool()
        self._file: StoreFile | None = None
        self._fault = ""
        self._last_number = 0
        self._has_warned_of_full = False
        # Held while the file is used, and while reports are between the spool and the file.
        self._file_lock = threading.RLock()
        self._stop = threading.Event()
        with self._reporting_faults():
            self._opened()
        self.memory.clock.on_tick(self._note_first_tick)
        self.memory.listen(self._spool)
        self._thread = threading.Thread(target=self._write_loop, name="sqlite", daemon=True)
        self._thread.start()

    def latest(self, sensor: str, count: int, lap: int = 0) -> Answer:
        held = self.memory.latest(sensor, count)
        if not lap and self._memory_suffices(held, held[0].stamp_ns if held else 2**63):
            return held
        found = self._find(sensor, lap, held, lambda file, scope: file.latest(scope, sensor, count))
        reports = found.reports[max(len(found.reports) - count, 0) :]
        if not found.is_known:
            return answer((), Status.UNKNOWN_SENSOR)
        if len(reports) < count:
            return answer(reports, Status.PARTLY_EVICTED if found.gaps else Status.TOO_FEW)
        has_gap = any(reports and last_ns > reports[0].stamp_ns for _, last_ns in found.gaps)
        return answer(reports, Status.PARTLY_EVICTED if has_gap else Status.COMPLETE)

    def between(self, sensor: str, start_ns: int, end_ns: int, lap: int = 0) -> Answer:
        held, span = self.memory.between(sensor, start_ns, end_ns), (start_ns, end_ns)
        if not lap and self._memory_suffices(held, start_ns):
            return held
        span = max(start_ns, -(2**63)), min(end_ns, 2**63 - 1)
        found = self._find(sensor, lap, held, lambda file, scope: file.between(scope, sensor, span))
        reports = [each for each in found.reports if start_ns <= each.stamp_ns <= end_ns]
        if not found.is_known:
            return answer((), Status.UNKNOWN_SENSOR)
        has_gap = any(
            first_ns <= end_ns and last_ns >= start_ns for first_ns, last_ns in found.gaps
        )
        return answer(reports, Status.PARTLY_EVICTED if has_gap else Status.COMPLETE)

    def laps(self) -> list[Lap]:
        with self._file_lock, suppress(sqlite3.Error):
            self._write(everything=True)
            return [row.lap for row in self._file.laps()] if self._file else []
        return []

    def check(self) -> Check:
        problems = [Problem(Level.ERROR, self._fault)] if self._fault else []
        files = self.path, self.path.with_name(f"{self.path.name}-wal")
        size = 0
        for file in files:
            with suppress(OSError):
                size += file.stat().st_size
        return check(
            "store", "sqlite", problems, "writing", path=self.path, bytes=size,
            not_written=self._spool.lost,
        )  # fmt: skip

    def close(self) -> None:
        self.memory.unlisten(self._spool)
        self.memory.clock.off_tick(self._note_first_tick)
        self._stop.set()
        self._thread.join()
        with self._file_lock:
            self._write(everything=True)
            if self._file:
                self._file.close()

    def loss(self) -> str:
        lost = self._spool.lost
        return f"{lost:,} reports are missing from {self.path}." if lost else ""

    def _note_first_tick(self) -> None:
        if self._began_ns is None:
            self._began_ns = self.memory.clock.now_ns()

    def _memory_suffices(self, held: Answer, start_ns: int) -> bool:
        """Whether memory alone has the whole answer."""
        lap = self._spool.laps[-1]
        is_numbered = lap.number or lap.follows_jump
        is_later = is_numbered and (lap.earlier_ns is None or start_ns > lap.earlier_ns)
        return held.status is Status.COMPLETE and bool(is_later)

    def _find(
        self,
        sensor: str,
        number: int,
        held: Answer,
        read: Callable[[StoreFile, Scope], list[DataContainer]],
    ) -> _Found:
        """All that the file, the spool and memory have, once each and in stamp order."""
        with self._file_lock:
            if len(self._spool.laps) > 1:
                self._write(everything=False)
            lap, file = self._spool.laps[-1], self._file
            found = _Found([], [], is_known=False)
            try:
                if file:
                    scope = self._scope(file, lap, number)
                    gaps = file.gaps(scope, sensor)
                    found = _Found(read(file, scope), gaps, bool(gaps) or file.has(scope, sensor))
            except sqlite3.Error as error:
                if number or not held:
                    raise ValueError(f"{self.path} cannot be read: {error}") from None
                found = _Found([], [(-(2**63), held[0].stamp_ns - 1)], is_known=True)
            if number not in (0, lap.number):
                return found._replace(reports=sorted(found.reports, key=by_stamp))
            with self.memory.lock:
                waiting, unwritten = list(lap.waiting), lap.gaps.get(sensor)
        reports = found.reports + [each for each in waiting if each.sensor == sensor]
        gaps = [*found.gaps, *([unwritten] if unwritten else [])]
        return _Found(
            sorted(reports + _not_among(reports, held), key=by_stamp),
            self._gaps_outside_memory(sensor, gaps),
            found.is_known or held.status is not Status.UNKNOWN_SENSOR,
        )

    def _gaps_outside_memory(self, sensor: str, gaps: list[Span]) -> list[Span]:
        """What the file lacks is no gap while memory holds it."""
        edge_ns = self.memory.evicted_until_ns(sensor)
        if (earlier_ns := self._spool.laps[-1].earlier_ns) is not None:
            edge_ns = earlier_ns if edge_ns is None else max(edge_ns, earlier_ns)
        if self.memory.newest_with(sensor) is None:
            return gaps
        return [(a, min(b, edge_ns)) for a, b in gaps if edge_ns is not None and a <= edge_ns]

    def _scope(self, file: StoreFile, lap: SpooledLap, number: int) -> Scope:
        if self._began_ns is not None:
            self._number_lap(file, lap)
        if number and number != lap.number:
            return file.scope_of(number)
        # Before the clock's first tick, the past is all there is.
        return Scope(lap.timeline or [0, *(row.timeline for row in file.laps())][-1], number)

    def _number_lap(self, file: StoreFile, lap: SpooledLap) -> None:
        """Numbers the lap, and joins it to the last one if the time goes on from there."""
        if lap.number:
            return
        rows, began_ns = file.laps(), self._began_ns or self.memory.clock.now_ns() or 0
        number = self._last_number = max([self._last_number, *(row.number for row in rows)]) + 1
        before = rows[-1:] if self._is_simulated else [r for r in rows if not r.is_simulated][-1:]
        lap.timeline = number
        for row in [] if lap.follows_jump else before:
            pause_ns = began_ns - row.last_ns
            if self._is_simulated:
                goes_on = row.is_simulated and -JITTER_NS <= pause_ns <= _MAX_PAUSE_NS
            else:
                goes_on = pause_ns >= -AHEAD_NS
            if goes_on:
                lap.timeline = row.timeline
                lap.earlier_ns = max(r.last_ns for r in rows if r.timeline == row.timeline)
        lap.number = number

    def _write_loop(self) -> None:
        while not self._stop.wait(WRITE_EVERY_S):
            with self._file_lock, self._reporting_faults():
                self._write(everything=False)

    def _write(self, *, everything: bool) -> None:
        with self.memory.lock:
            taken = self._spool.take(everything=everything)
        for lap, reports in taken:
            if not reports:
                continue
            with self.memory.lock:
                gaps = dict(lap.gaps)
            with self._reporting_faults(), self._counting_losses(lap, reports):
                file, stamps = self._opened(), list(map(by_stamp, reports))
                self._number_lap(file, lap)
                identity = lap.number, lap.timeline, self.run_id, self._is_simulated
                row = LapRow(*identity, min(stamps), max(stamps))
                file.write(row, reports, gaps, self._played_until_ns())
                self._warn_if_full(file)
                if self._fault:
                    self._fault = ""
                    log.warning("%s is written again.", self.path)

    def _played_until_ns(self) -> int:
        """Reports that are stamped no later than this are of a recording."""
        return 2**63 if self._is_simulated else (self.memory.clock.now_ns() or 0) - _PLAYED_AGE_NS

    def _warn_if_full(self, file: StoreFile) -> None:
        if file.is_full_of_live and not self._has_warned_of_full:
            self._has_warned_of_full = True
            log.warning(
                "%s is full of live data, so what is played is not kept there. For that, give "
                "the store another 'path', or a greater 'max_bytes'.",
                self.path,
            )

    def _opened(self) -> StoreFile:
        if self._file is None:
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                if error.errno == errno.ENOSPC:
                    raise
                raise UserError(f"{self.path}: {error.strerror}. Give another path.") from None
            self._file = StoreFile(self.path, self._max_bytes)
        return self._file

    @contextmanager
    def _counting_losses(self, lap: SpooledLap, reports: list[DataContainer]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            with self.memory.lock:
                self._spool.lose(lap, reports)
            raise sqlite3.Error(error) from error

    @contextmanager
    def _reporting_faults(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except Exception as error:  # The writing thread must outlive any fault.
            fault = f"{self.path} cannot be written: {error}. Memory goes on serving."
            if not self._fault:
                log.error("%s", fault)
            self._fault = fault


def _not_among(reports: list[DataContainer], held: list[DataContainer]) -> list[DataContainer]:
    left = Counter((each.stamp_ns, each.origin.serial) for each in reports)
    missing = []
    for each in held:
        left[each.stamp_ns, each.origin.serial] -= 1
        if left[each.stamp_ns, each.origin.serial] < 0:
            missing.append(each)
    return missing
