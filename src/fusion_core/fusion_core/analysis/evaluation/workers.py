"""Starts worker processes, and hands jobs to them: in this command, or in a cluster's worker."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from fusion_core.analysis.evaluation.job import Ended, Finished, Job, failed
from fusion_core.engine.loading.source import module_path

# It finds the modules that this process finds, and no others.
_PROGRAM = (
    "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); "
    "from fusion_core.analysis.evaluation.worker import serve; serve()"
)
# Each run has one core, and libraries that took all would only get in each other's way.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_PATIENCE_AT_CLOSE_S = 5.0


class Worker:
    """One process, which is started again if it ends. One thread gives it jobs at a time."""

    def __init__(self) -> None:
        self._is_closed, self._is_unused = False, True
        self._process = _start()

    def carry_out(self, job: Job, on_progress: Callable[[float], object]) -> Finished:
        """Tries the job until it is finished, with ever less trust in the cache."""
        self._is_unused = False
        while True:
            answer, status = self._attempt(job, on_progress)
            if not isinstance(answer, Job) or self._is_closed:
                break
            job = answer
        return failed(_crash(status)) if answer is None or isinstance(answer, Job) else answer

    def close(self) -> None:
        """Ends it, with any job that is under way. Safe from any thread."""
        self._is_closed = True
        if self._is_unused:
            self._process.kill()
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def wait(self) -> int:
        try:
            return self._process.wait(_PATIENCE_AT_CLOSE_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            return self._process.wait()

    def _attempt(
        self, job: Job, on_progress: Callable[[float], object]
    ) -> tuple[Job | Finished | None, int]:
        process, last = self._process, None
        assert process.stdin
        assert process.stdout
        with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
            process.stdin.write(pickle.dumps(job))
            process.stdin.flush()
            while not isinstance(answer := pickle.load(process.stdout), Ended):
                if isinstance(answer, float):
                    on_progress(answer)
                else:
                    last = answer
            return last, answer.status
        with suppress(OSError):
            process.stdin.close()
        status = self.wait()
        if not self._is_closed:
            self._process = _start()
        return last, status


class Workers:
    """As many workers as there have been jobs at once. They serve one batch."""

    def __init__(self, ahead: int = 0) -> None:
        self._all = [Worker() for _ in range(ahead)]
        self._idle = self._all.copy()
        self._lock = threading.Lock()

    def carry_out(
        self, job: Job, on_progress: Callable[[float], object] = lambda share: None
    ) -> Finished:
        with self._lock:
            if not self._idle:
                self._all.append(Worker())
                self._idle.append(self._all[-1])
            worker = self._idle.pop()
        try:
            return worker.carry_out(job, on_progress)
        finally:
            self._idle.append(worker)

    def close(self) -> None:
        with self._lock:
            for worker in self._all:
                worker.close()
            for worker in self._all:
                worker.wait()


def _start() -> subprocess.Popen[bytes]:
    path = json.dumps(module_path())
    return subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=_ONE_THREAD | dict(os.environ),
    )


def _crash(status: int) -> str:
    how = f"with status {status}"
    if status < 0:
        how = f"by signal {-status} ({signal.strsignal(-status)})"
    return (
        f"Its process has ended {how}, as when native code crashes or freezes, or the memory runs "
        "out. Replay it alone to see where."
    )
