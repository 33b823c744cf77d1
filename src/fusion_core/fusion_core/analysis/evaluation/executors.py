"""Where a batch's jobs run: on this machine's cores, or on a Dask cluster."""

import logging
import os
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from fusion_core.analysis.cache.folder import CacheFolder
from fusion_core.analysis.cache.signatures import framework_version
from fusion_core.analysis.evaluation.job import Finished, Job
from fusion_core.analysis.evaluation.workers import Workers
from fusion_core.errors import UserError

log = logging.getLogger("fusion")

_CONNECT_TIMEOUT_S = 10
# So that no thread of a cluster waits for this command to hear that it has finished.
_JOBS_PER_THREAD = 2
# Further workers start when there are jobs for them.
_STARTED_AHEAD = 2


class Executor(Protocol):
    """Runs jobs side by side."""

    def slots(self) -> int:
        """How many jobs it should have at once."""

    def submit(self, job: Job, on_progress: Callable[[float], object]) -> Future[Finished]: ...

    def close(self) -> None:
        """Ends the jobs that are under way."""


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Local:
    """Runs jobs in processes of its own, to which it talks through pipes. It opens no socket."""

    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._workers = Workers(min(at_once, _STARTED_AHEAD))
        self._threads = ThreadPoolExecutor(at_once)

    def slots(self) -> int:
        return self._at_once

    def submit(self, job: Job, on_progress: Callable[[float], object]) -> Future[Finished]:
        return self._threads.submit(self._workers.carry_out, job, on_progress)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._workers.close()


class Cluster:
    """Runs jobs on a Dask cluster, which gives those of a worker that dies to another."""

    def __init__(self, address: str, cache: CacheFolder | None) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise UserError(
                "--scheduler needs Dask. Install the extra `cluster`, or: pip install distributed"
            ) from None
        try:
            self._client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise UserError(f"No Dask scheduler answers at {address}: {error}") from None
        self._executor = self._client.get_executor(pure=False)
        self._batch, self._framework, self._cache = secrets.token_hex(8), framework_version(), cache
        if not self._client.nthreads():
            log.warning("The cluster has no workers yet. The runs wait for one.")

    def slots(self) -> int:
        try:
            return _JOBS_PER_THREAD * max(sum(self._client.nthreads().values()), 1)
        except Exception as error:  # Dask has several for a scheduler that is gone.
            raise UserError(f"The scheduler is lost ({error}). Run this again to go on.") from None

    def submit(self, job: Job, on_progress: Callable[[float], object]) -> Future[Finished]:
        job = replace(job, framework=self._framework)
        future: Future[Finished] = self._executor.submit(_carry_out, self._batch, job)
        return future

    def close(self) -> None:
        with suppress(Exception):
            self._executor.shutdown(wait=False)
            self._client.run(_end_batch, self._batch, self._cache, on_error="ignore")
        self._client.close()


# In a cluster's worker. A batch has processes of its own, since they remember the code as it was.
_batches: dict[str, Workers] = {}
_changing_batches = threading.Lock()


def _carry_out(batch: str, job: Job) -> Finished:
    with _changing_batches:
        workers = _batches.setdefault(batch, Workers())
    return workers.carry_out(job)


def _end_batch(batch: str, cache: CacheFolder | None) -> None:
    if workers := _batches.pop(batch, None):
        workers.close()
        if cache:
            cache.trim()
