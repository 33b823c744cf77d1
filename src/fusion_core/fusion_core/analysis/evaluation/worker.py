"""The process that carries out jobs, each in a copy of itself.

So no run sees what another has left behind, a plugin that crashes or hangs takes only its own run
with it, and the framework is imported once. Where a process cannot be copied, it does one job.
"""

import gc
import logging
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from shutil import rmtree
from typing import BinaryIO, NoReturn

from fusion_core import discovery
from fusion_core.analysis.cache.cached_run import MisjudgedError
from fusion_core.analysis.cache.keys import software
from fusion_core.analysis.cache.recall import NO_TRUST
from fusion_core.analysis.evaluation.job import Ended, Finished, Job, failed
from fusion_core.analysis.evaluation.run import carry_out, plan_of
from fusion_core.engine.process.exit_guard import exit_guard
from fusion_core.engine.process.freeze_alarm import freeze_alarm
from fusion_core.engine.process.places import failure_of
from fusion_core.engine.process.signals import exit_at_once
from fusion_core.engine.stall_watch import FREEZE_MARGIN_S, StuckError
from fusion_core.errors import UserError
from fusion_core.plugin import compiling

_STDIN, _STDOUT, _STDERR = range(3)
_PROGRESS_EVERY_S = 0.2
# It sees to the cache's size after so many seconds of work.
_TRIM_EVERY_S = 20.0
# In this file a job leaves the names of the modules that it had to compile or load.
_KERNELS = "kernels.txt"


# The share done; the job to try next unless a `Finished` follows; the outcome; and last the end.
Answer = float | Job | Finished | Ended


def serve() -> None:
    """Takes pickled jobs from standard input, and gives pickled answers on standard output."""
    jobs, answers = os.fdopen(os.dup(_STDIN), "rb"), os.fdopen(os.dup(_STDOUT), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
    os.dup2(_STDERR, _STDOUT)
    # Ctrl-C is for the command, which then closes the pipe.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("fusion").addHandler(logging.NullHandler())
    logging.getLogger("fusion").propagate = False
    software()
    trim_at = time.monotonic() + _TRIM_EVERY_S
    with suppress(EOFError, BrokenPipeError):
        while True:
            job: Job = pickle.load(jobs)
            _prepare(job)
            _serve_one(job, jobs, answers)
            if job.cache and time.monotonic() > trim_at:
                job.cache.trim()
                trim_at = time.monotonic() + _TRIM_EVERY_S
    exit_at_once(0)


def _prepare(job: Job) -> None:
    """Does here what later jobs can use too. Whatever fails will fail again in the job."""
    with suppress(Exception):
        os.chdir(job.working_folder)
        plan_of(job)
        if job.figures:
            import_module("pandas")
    gc.freeze()


def _serve_one(job: Job, jobs: BinaryIO, answers: BinaryIO) -> None:
    scratch = _new_scratch(job)
    try:
        if not hasattr(os, "fork") or not (child := os.fork()):
            _work(job, scratch, jobs, answers)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        _load_kernels(scratch / _KERNELS)
    finally:
        rmtree(scratch, ignore_errors=True)
    _send(answers, Ended(status))


def _load_kernels(names: Path) -> None:
    """Loading an installed plugin's compiled code takes longer than a short run."""
    with suppress(Exception):
        points = discovery.installed(discovery.PLUGINS).values()
        packages = {each.module.partition(".")[0] for each in points}
        for name in names.read_text().split():
            if name.partition(".")[0] in packages:
                import_module(name)


def _new_scratch(job: Job) -> Path:
    """Beside the cache, into which its files may then be moved."""
    with suppress(OSError):
        if job.cache:
            job.cache.scratch.mkdir(parents=True, exist_ok=True)
            return Path(tempfile.mkdtemp(prefix="run-", dir=job.cache.scratch))
    return Path(tempfile.mkdtemp(prefix="fusion-"))


def _work(job: Job, scratch: Path, jobs: BinaryIO, answers: BinaryIO) -> NoReturn:
    status = 1
    try:
        threading.Thread(target=_end_with_the_command, args=(jobs.fileno(),), daemon=True).start()
        tempfile.tempdir = str(scratch)
        with freeze_alarm(job.patience_s + FREEZE_MARGIN_S, _STDERR), exit_guard():
            _send(answers, _answer(job, scratch, answers))
        status = 0
        with suppress(OSError):
            (scratch / _KERNELS).write_text(" ".join(sorted(compiling.MODULES)))
    except BrokenPipeError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
        if not hasattr(os, "fork"):
            rmtree(scratch, ignore_errors=True)
        exit_at_once(status)


def _answer(job: Job, scratch: Path, answers: BinaryIO) -> Job | Finished:
    fallback, due = None, time.monotonic() + _PROGRESS_EVERY_S

    def on_guess() -> None:
        nonlocal fallback
        fallback = replace(job, trust=NO_TRUST)
        _send(answers, fallback)

    def on_progress(share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_EVERY_S
            _send(answers, float(share))

    try:
        os.chdir(job.working_folder)
        return carry_out(job, scratch, on_guess, on_progress)
    except MisjudgedError as error:
        return replace(job, trust=error.trust)
    except StuckError as stuck:
        return fallback or failed(f"{stuck.plugin} failed: {stuck.failure}")
    except (UserError, OSError) as error:
        return fallback or failed(str(error))
    except Exception as error:
        return fallback or failed(failure_of(error))


def _end_with_the_command(jobs: int) -> None:
    """No job comes while one is under way, so a read returns only when the pipe is closed."""
    os.read(jobs, 1)
    exit_at_once(1)


def _send(answers: BinaryIO, answer: Answer) -> None:
    answers.write(pickle.dumps(answer))
    answers.flush()
