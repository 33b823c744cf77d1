import sys
from contextlib import closing

import pytest
from host_rig import eventually

from fusion_core import DataContainer, SimulatedClock, UserError
from fusion_core.adapters import Findings
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.bags import recorder as recorder_module
from fusion_core.bags.bag import Bag
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.bags.recorder import Recorder
from fusion_core.data import topics
from fusion_core.health.check import Level
from fusion_core.profile.profile import Profile

S = 10**9


def add(recorder, *seconds):
    for each in seconds:
        recorder.add(topics.DATA, DataContainer("s", each * S, {}))


def arrivals(folder):
    return [(t // S, report.stamp_ns // S) for t, report in RecordedInput([folder], Profile())]


def test_each_lap_is_a_bag_and_a_report_that_overtakes_the_tick_is_in_its_own(tmp_path, caplog):
    clock = SimulatedClock()
    with closing(Recorder(tmp_path / "run", clock, {})) as recorder:
        for _ in range(3):
            add(recorder, 1)
            for second in (1, 5, 9):
                clock.set(second * S)
                add(recorder, second + 1)
    for part in ("", "part_2", "part_3"):
        assert arrivals(tmp_path / "run" / part) == [(1, 1), (1, 2), (5, 6), (9, 10)]
    assert "goes on in its folders part_2 to part_3" in caplog.text
    assert ".mcap" not in caplog.text


def test_reports_of_a_plugin_that_lags_by_most_of_a_lap_stay_in_that_lap(tmp_path):
    clock = SimulatedClock(9 * S)
    with closing(Recorder(tmp_path, clock, {})) as recorder:
        add(recorder, 2, 3, 9)
        clock.set(S)
    assert arrivals(tmp_path) == [(9, 2), (9, 3), (9, 9)]


def test_bag_is_readable_with_its_label_while_it_is_being_written(tmp_path):
    with closing(Recorder(tmp_path, SimulatedClock(S), {"label": "Simulated."})) as recorder:
        add(recorder, 1, 2)
        eventually(lambda: recorder.check().values["written"] == "2")
        assert arrivals(tmp_path) == [(1, 1), (1, 2)]
        assert RecordedInput([tmp_path], Profile()).labels == ["Simulated."]


def test_folder_that_holds_anything_is_refused_unless_the_recorder_resumes(tmp_path):
    (tmp_path / "precious").touch()
    with pytest.raises(UserError, match="not empty"):
        Recorder(tmp_path, SimulatedClock(S), {})
    with closing(Recorder(tmp_path, SimulatedClock(S), {}, resume=True)) as recorder:
        add(recorder, 1)
    assert arrivals(tmp_path / "part_2") == [(1, 1)]


@pytest.mark.skipif(sys.platform == "win32", reason="limits a file's size the POSIX way")
def test_full_disk_ends_the_recording_loudly_and_keeps_what_was_written(tmp_path):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with closing(Recorder(tmp_path, SimulatedClock(S), {})) as recorder:
        add(recorder, 1)
        eventually(lambda: recorder.check().values["written"] == "1")
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, before[1]))
        try:
            add(recorder, 2)
            eventually(lambda: recorder.check().level is Level.ERROR)
            recorder.close()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert arrivals(tmp_path) == [(1, 1)]
    assert recorder.loss().endswith("File too large. 1 reports are missing from the recording.")


def test_recorder_whose_thread_has_died_no_longer_says_that_it_is_writing(tmp_path, monkeypatch):
    monkeypatch.setattr(BagWriter, "write", lambda *arguments: 1 / 0)
    with closing(Recorder(tmp_path, SimulatedClock(S), {})) as recorder:
        add(recorder, 1)
        eventually(lambda: recorder.check().level is Level.ERROR)
        assert recorder.check().state == "stopped"
        add(recorder, 2)
    assert "ZeroDivisionError" in recorder.loss()
    assert "2 reports are missing" in recorder.loss()


def test_whole_recording_has_no_loss_unless_reports_never_reached_it(tmp_path):
    with closing(Recorder(tmp_path, SimulatedClock(S), {})) as recorder:
        add(recorder, 1, 2)
    assert (recorder.loss(), recorder.loss(3)) == ("", "3 reports are missing from the recording.")


def test_notes_of_steps_are_written_ahead_of_the_reports_that_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder_module, "WRITE_EVERY_S", 1e6)
    recorder = Recorder(tmp_path, SimulatedClock(10**9), {})
    recorder.add("/fusion/results", DataContainer("first", 0, {}))
    recorder._write(everything=False)
    recorder.add("/fusion/results", DataContainer("second", 0, {}))
    recorder.add("/fusion/steps", DataContainer("steps", 0, {"log": "a", "last": False}))
    recorder._write(everything=False)
    as_if_killed = Bag(tmp_path, Findings())
    written = [channel.topic for channel, *_ in as_if_killed.messages(as_if_killed.channels)]
    assert (written, recorder.open_logs) == (["/fusion/steps", "/fusion/results"], {"a"})
    recorder.close()
