"""Runs a batch's jobs in a good order, and keeps each outcome so that the batch can resume."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from fusion_core.analysis.cache.folder import CacheFolder, digest_of
from fusion_core.analysis.evaluation.executors import Executor
from fusion_core.analysis.evaluation.job import Finished, Job, failed
from fusion_core.errors import UserError

_SHOW_EVERY_S = 0.2
# What any run costs, in bytes of a recording; a scenario costs about this much.
_LEAST_WEIGHT = 200_000


class Batch:
    """Gives the jobs to an executor. Outcomes in `unfinished` stand, if nothing has changed."""

    def __init__(self, jobs: Sequence[Job], unfinished: Path | None) -> None:
        self._jobs = jobs
        self._kept = CacheFolder(unfinished) if unfinished else None
        sizes = {path: _size(path) for path in {job.drive.path for job in jobs}}
        self._weights = [sizes[job.drive.path] + _LEAST_WEIGHT for job in jobs]
        # A drive's other variants wait for its first, which fills the cache for them.
        self._waiting: dict[object, deque[int]] = {}
        for number in sorted(range(len(jobs)), key=lambda each: -self._weights[each]):
            self._waiting.setdefault(self._group(number), deque()).append(number)
        self._ready = deque(each.popleft() for each in self._waiting.values())
        self._waiting = {group: each for group, each in self._waiting.items() if each}

    def run(self, executor: Executor, on_progress: Callable[[float], object]) -> list[Finished]:
        """Gives the outcomes in the order of the jobs."""
        finished: dict[int, Finished] = {}
        running: dict[Future[Finished], int] = {}
        shares: dict[int, float] = {}
        done, total, slots = 0, sum(self._weights), executor.slots()
        while len(finished) < len(self._jobs):
            while len(running) < slots and (number := self._next()) is not None:
                job = self._jobs[number]
                if self._kept:
                    job = replace(job, earlier=self._kept.get(_name(job), Finished))
                running[executor.submit(job, partial(shares.__setitem__, number))] = number
            for future in wait(running, _SHOW_EVERY_S, FIRST_COMPLETED).done:
                number = running.pop(future)
                finished[number] = self._finish(number, future)
                done, slots = done + self._weights[number], executor.slots()
            under_way = sum(self._weights[each] * shares.get(each, 0) for each in running.values())
            on_progress((done + under_way) / total)
        return [finished[number] for number in range(len(self._jobs))]

    def _group(self, number: int) -> object:
        return self._jobs[number].drive.path, self._jobs[number].seed

    def _next(self) -> int | None:
        if not self._ready and self._waiting:
            group, waiting = next(iter(self._waiting.items()))
            self._ready.append(waiting.popleft())
            if not waiting:
                del self._waiting[group]
        return self._ready.popleft() if self._ready else None

    def _finish(self, number: int, future: Future[Finished]) -> Finished:
        self._ready.extendleft(reversed(self._waiting.pop(self._group(number), deque())))
        try:
            finished = future.result()
        except CancelledError:
            raise UserError("The cluster has dropped a run. Run this again to go on.") from None
        except (
            Exception
        ) as error:  # As when it has killed one of a cluster's workers after another.
            return failed(f"No worker could run it: {error!r}")
        if self._kept and finished.key:
            self._kept.put(_name(self._jobs[number]), finished)
        # Many runs may have read many files.
        return finished.model_copy(update={"files": {}})


def _name(job: Job) -> str:
    return digest_of(job.drive.path, job.seed, job.choice.settings)


def _size(path: Path) -> int:
    with suppress(OSError):
        return sum(each.stat().st_size for each in (path.iterdir() if path.is_dir() else [path]))
    return 0
