import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from fusion_core import Clock, DataContainer, SimulatedClock, Status, UserError
from fusion_core.backends import store_file
from fusion_core.backends.backend import open_backend
from fusion_core.health.check import Level

S = 10**9


@pytest.fixture
def opened(profile_of):
    def open_at(now_s, run_id=1, settings=""):
        profile = profile_of(f"keep: {{count: 2}}\nstore: {{type: sqlite, {settings}}}")
        clock = Clock() if now_s == "wall" else SimulatedClock(now_s and now_s * S)
        return closing(open_backend(profile, profile.make_store(clock), run_id))

    return open_at


def drive(backend, seconds, **values):
    for each in seconds:
        backend.memory.clock.set(each * S)
        backend.memory.insert(DataContainer("s", each * S, values))


def seconds(answer):
    return [each.stamp_ns // S for each in answer]


def test_queries_reach_beyond_memory_and_across_a_restart(opened):
    with opened(1) as backend:
        drive(backend, range(1, 6))
        assert seconds(backend.between("s", 0, 3 * S)) == [1, 2, 3]
    with opened(None, run_id=2) as backend:
        assert seconds(backend.latest("s", 2)) == [4, 5], "before the clock's first tick"
        drive(backend, (8, 9))
        answer = backend.latest("s", 4)
        assert (seconds(answer), answer.status) == ([4, 5, 8, 9], Status.COMPLETE)
        assert seconds(backend.between("s", 5 * S, 8 * S)) == [5, 8]
        assert backend.laps() == [(1, 1, 1 * S, 5 * S), (2, 2, 8 * S, 9 * S)]
        assert seconds(backend.latest("s", 9, lap=2)) == [8, 9]


def test_laps_and_runs_over_the_same_times_are_kept_apart(opened):
    for run_id in (1, 2):
        with opened(1, run_id) as backend:
            for lap in (1, 2):
                drive(backend, range(1, 6), who=f"{run_id}.{lap}")
                assert {each["who"] for each in backend.latest("s", 99)} == {f"{run_id}.{lap}"}
    with opened(None) as backend:
        found = [backend.between("s", 0, 9 * S, lap.number) for lap in backend.laps()]
    assert [[each["who"] for each in lap] for lap in found] == [
        [who] * 5 for who in ("1.1", "1.2", "2.1", "2.2")
    ]


def test_report_that_overtakes_the_tick_is_only_in_its_own_lap(opened):
    with opened(1) as backend:
        drive(backend, range(1, 6))
        backend.memory.insert(DataContainer("s", 1 * S, {}))
        backend.memory.clock.set(1 * S)
        laps = [seconds(backend.latest("s", 9, each.number)) for each in backend.laps()]
    assert laps == [[1, 2, 3, 4, 5], [1]]


def test_played_recording_is_no_part_of_the_live_past(opened):
    for run_id, clock in enumerate(("wall", 5, "wall"), 1):
        with opened(clock, run_id) as backend:
            backend.memory.insert(DataContainer("s", backend.memory.now_ns(), {"run": run_id}))
            runs = [each["run"] for each in backend.latest("s", 9)]
    assert runs == [1, 3]


def size_of(folder):
    return sum(each.stat().st_size for each in folder.glob("vehicle.sqlite*"))


def test_file_stays_within_its_bound_and_says_what_has_gone(opened, tmp_path):
    noise = np.random.default_rng(1)
    for bound_mib, times in ((8, range(1, 150)), (4, range(150, 300))):
        with opened(times[0], settings=f"max_bytes: {bound_mib} MiB") as backend:
            for second in times:
                drive(backend, [second], bulk=noise.random(12_000))
                backend.laps()
                assert size_of(tmp_path) <= bound_mib * 2**20
            answer = backend.latest("s", 999)
            assert answer.status is Status.PARTLY_EVICTED
            assert seconds(answer) == list(range(times[-1] + 1 - len(answer), times[-1] + 1))
            assert len(answer) * 96_000 > bound_mib * 2**20 / 2
            assert backend.between("s", 0, 5 * S).status is Status.PARTLY_EVICTED
            assert backend.latest("s", 5).status is Status.COMPLETE


def fill(backend, count, stamp_ns):
    """With reports of 96 kB, each in a write of its own."""
    noise = np.random.default_rng(1)
    for number in range(count):
        values = {"n": number, "bulk": noise.random(12_000)}
        backend.memory.insert(DataContainer("s", stamp_ns(), values))
        backend.laps()


def numbers(backend, lap):
    return [each["n"] for each in backend.latest("s", 999, lap)]


@pytest.mark.parametrize("clock", [5, "wall"])
@pytest.mark.parametrize("live_count", [10, 100])
def test_played_data_never_displaces_live_data(opened, tmp_path, clock, live_count):
    bound = "max_bytes: 4 MiB"
    with opened("wall", settings=bound) as backend:
        fill(backend, live_count, backend.memory.now_ns)
        live = numbers(backend, 1)
    with opened(clock, 2, bound) as backend:
        fill(backend, 100, lambda: 5 * S)
        assert numbers(backend, 1) == live
        assert size_of(tmp_path) <= 4 * 2**20
    assert backend.loss() == ""


def test_live_data_displaces_played_data_before_older_live_data(opened):
    for run_id, (clock, count) in enumerate([("wall", 10), (5, 100), ("wall", 20)], 1):
        with opened(clock, run_id, "max_bytes: 4 MiB") as backend:
            fill(backend, count, backend.memory.now_ns)
    with opened(None) as backend:
        assert (numbers(backend, 1), numbers(backend, 3)) == ([*range(10)], [*range(20)])


def test_answer_past_the_limit_is_refused(opened, monkeypatch):
    monkeypatch.setattr(store_file, "MAX_ANSWER_BYTES", 2000)
    with opened(1) as backend:
        drive(backend, range(1, 20))
        backend.laps()
        for query in (lambda: backend.latest("s", 99), lambda: backend.between("s", 0, 99 * S)):
            with pytest.raises(ValueError, match="ask for less"):
                query()


@pytest.mark.skipif(sys.platform == "win32", reason="limits a file's size the POSIX way")
def test_full_disk_is_reported_memory_serves_and_writing_resumes(opened, tmp_path, caplog):
    import resource

    with opened(1) as backend:
        drive(backend, (1, 2))
        backend.laps()
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, before[1]))
        try:
            drive(backend, range(3, 7))
            backend.laps()
            check, newest, past = backend.check(), backend.latest("s", 2), backend.latest("s", 9)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert (check.level, check.values["not_written"]) == (Level.ERROR, "4")
        assert (seconds(newest), newest.status) == ([5, 6], Status.COMPLETE)
        assert (seconds(past), past.status) == ([1, 2, 5, 6], Status.PARTLY_EVICTED)
        drive(backend, [7])
        backend.laps()
        assert backend.check().level is Level.OK
    assert caplog.text.count("cannot be written") == 1
    assert backend.loss().startswith("4 reports are missing")
    with opened(None) as backend:
        answer = backend.between("s", 0, 9 * S)
        assert (seconds(answer), answer.status) == ([1, 2, 7], Status.PARTLY_EVICTED)


WRITER = """
import itertools, sys, time
from fusion_core import Clock, DataContainer
from fusion_core.backends import store_file
from fusion_core.backends.backend import open_backend
from fusion_core.profile.profile import Profile

write = store_file.StoreFile.write
store_file.StoreFile.write = lambda *a: (write(*a), print(a[2][-1]["n"], flush=True))
profile = Profile(sys.argv[1])
backend = open_backend(profile, profile.make_store(Clock()))
for n in itertools.count():
    backend.memory.insert(DataContainer("s", time.time_ns(), {"n": n}))
    time.sleep(0.001)
"""


def test_kill_loses_nothing_that_was_written_and_never_the_file(opened, tmp_path):
    with opened("wall"):
        pass
    command = [sys.executable, "-c", WRITER, tmp_path / "vehicle.yaml"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        try:
            written = [int(writer.stdout.readline()) for _ in range(2)][-1]
            with pytest.raises(UserError, match="in use by a running system"):
                opened("wall")
        finally:
            os.kill(writer.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    with opened("wall") as backend:
        numbers = [each["n"] for each in backend.latest("s", 10**6)]
    assert numbers == list(range(len(numbers)))
    assert numbers[-1] >= written


def test_file_that_is_not_ours_or_is_newer_is_refused_and_left_as_it_is(opened, tmp_path):
    path = tmp_path / "vehicle.sqlite"
    with opened(1):
        pass
    for statement, message in (
        ("PRAGMA user_version = 2", "has format 2"),
        ("PRAGMA application_id = 0", "no store file"),
    ):
        with closing(sqlite3.connect(path)) as db:
            db.execute(statement)
        content = path.read_bytes()
        with pytest.raises(UserError, match=message):
            opened(1)
        assert path.read_bytes() == content


def test_file_of_format_1_opens_whole(opened, tmp_path):
    """The file holds made-up reports, and is never written again."""
    (tmp_path / "vehicle.sqlite").write_bytes(
        Path(__file__).with_name("format_1.sqlite").read_bytes()
    )
    with opened(None) as backend:
        assert backend.laps() == [(1, 7, 1 * S, 3 * S), (2, 7, 1 * S, 2 * S)]
        values = {"a": 1.5, "b": 2, "c": True, "d": "ü", "e": [1.0, 2.0]}
        assert backend.latest("s", 9, 1) == [DataContainer("s", n * S, values) for n in (1, 2, 3)]
