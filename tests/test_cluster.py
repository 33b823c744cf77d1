"""`fusion evaluate --scheduler`, on a real Dask scheduler and workers on loopback."""

import json
import os
import signal
import sys
from contextlib import ExitStack

import psutil
import pytest
from commands import FUSION, Program, fusion, until
from evaluating import OVERSPEED, drive, fast_from

pytest.importorskip("distributed")

DASK = [sys.executable, "-m", "dask"]
# Their pages would listen on every interface.
ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WAITS = """
import os, time
def wait(self):
    while self.limit == 12 and os.path.exists("hold"):
        open(f"waits_{os.getpid()}", "w").close()
        time.sleep(0.01)
Overspeed.init = wait
"""


def waiting(folder):
    (mark, *_) = until(lambda: list(folder.glob("waits_*")))
    mark.unlink()
    return psutil.Process(int(mark.name.removeprefix("waits_")))


def listening(process):
    family = [process, *process.children(recursive=True)]
    return [c.laddr for each in family for c in each.net_connections() if c.status == "LISTEN"]


def test_cluster_gives_the_same_tables_though_a_worker_is_killed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(tmp_path))
    for number in range(3):
        drive(tmp_path / f"drives/{number}", fast_from(number, 9), duration_s=10)
    (tmp_path / "drives/broken.mcap").write_text("no bag")
    (tmp_path / "overspeed.py").write_text(OVERSPEED + WAITS)
    command = ["evaluate", "drives", "--only", "overspeed.py", "--patience", 600, "--out"]
    sweep = "--sweep", "overspeed.limit=5,12,30"
    fusion(*command, "local", *sweep, "--no-cache", status=1)
    (tmp_path / "hold").touch()
    with ExitStack() as stack:
        file = tmp_path / "scheduler.json"
        options = *ON_LOOPBACK, "--port", 0, "--scheduler-file", file
        stack.enter_context(Program([*DASK, "scheduler", *options]))
        until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        worker = [*DASK, "worker", address, *ON_LOOPBACK, "--nthreads", 1, "--no-nanny"]
        workers = [stack.enter_context(Program(worker)) for _ in range(2)]
        for each in workers:
            each.expect("Registered to")
        batch = stack.enter_context(
            Program([*FUSION, *command, "cluster", *sweep, "--scheduler", address])
        )
        run = waiting(tmp_path)
        assert listening(psutil.Process(batch.process.pid)) == []
        (victim,) = {each.pid for each in run.parents()} & {each.process.pid for each in workers}
        os.kill(victim, signal.SIGKILL)
        until(lambda: not run.is_running() or run.status() == psutil.STATUS_ZOMBIE)
        (tmp_path / "hold").unlink()
        assert batch.wait() == 1, batch.output
        (survivor,) = {each.process.pid for each in workers} - {victim}
        assert psutil.Process(survivor).children() == []
    for name in ("runs.csv", "events.csv", "junit.xml", "report.html"):
        assert (tmp_path / "cluster" / name).read_text() == (tmp_path / "local" / name).read_text()
    assert (tmp_path / "cluster/runs.csv").read_text().count("passed") == 9
