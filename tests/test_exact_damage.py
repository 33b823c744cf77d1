"""An exact replay of a recording that lacks something."""

import os
import shutil
import signal

import pytest
from commands import FUSION, Program, fusion, until
from live_rig import messages_in
from mcap.reader import make_reader
from witnesses import outputs, replays_exactly, witness

from fusion_core.bags.bag_writer import BagWriter
from fusion_core.bags.notes import notes_in


def test_damaged_recording_fails_even_where_only_its_end_is_hit(recorded, tmp_path):
    (file,) = shutil.copytree(recorded / "run", tmp_path / "run").glob("*.mcap")
    with file.open("r+b") as stream:
        last = make_reader(stream).get_summary().chunk_indexes[-1]
        stream.seek(last.chunk_start_offset + last.chunk_length - 40)
        stream.write(bytes(20))
    done = fusion("replay", file.parent, "--exact", "--plugin-dir", recorded / "plugins", status=1)
    assert "The recording is damaged" in done.stderr


@pytest.mark.parametrize(
    ("is_lost", "message"),
    [
        (
            lambda r: r.sensor == "imu" and r.origin.sensor_sequence == 5,
            "lacks report 14 of bridge",
        ),
        (lambda r: r.sensor == "run.plugins" and r["number"] == 1, "lacks some notes on"),
        (lambda r: r.sensor == "run.gate" and r["number"] == 0, "lacks the start of"),
    ],
)
def test_recording_with_a_hole_fails_and_says_what_it_lacks(recorded, tmp_path, is_lost, message):
    with BagWriter(tmp_path / "holed", notes_in(recorded / "run")) as bag:
        for each in messages_in(recorded / "run"):
            if not is_lost(each[2]):
                bag.write(*each)
    options = "--exact", "--plugin-dir", recorded / "plugins"
    done = fusion("replay", tmp_path / "holed", *options, status=1)
    assert message in done.stderr
    assert "Not replayed" in done.stdout


def test_outputs_that_the_recorder_has_missed_are_made_again_for_their_readers(recorded, tmp_path):
    with BagWriter(tmp_path / "late", notes_in(recorded / "run")) as bag:
        for topic, time_ns, report in messages_in(recorded / "run"):
            if report.origin.sequence != 1 or topic == "/fusion/data":
                bag.write(topic, time_ns, report)
    done = replays_exactly(tmp_path / "late", "--plugin-dir", recorded / "plugins")
    assert "7 more were sent and never recorded" in done.stdout


def test_last_lap_without_input_is_compared_but_is_no_drive(recorded, tmp_path):
    messages, run = messages_in(recorded / "run"), tmp_path / "run"
    end = 1 + max(n for n, (topic, _, _) in enumerate(messages) if topic == "/fusion/data")
    for part, lap in (run, messages[:end]), (run / "part_2", messages[end:]):
        with BagWriter(part, notes_in(recorded / "run")) as bag:
            for each in lap:
                bag.write(*each)
    assert "farewell" in {each.sensor for each in outputs(run / "part_2")}
    replays_exactly(run, "--plugin-dir", recorded / "plugins")
    assert not (tmp_path / "run_again/part_2").exists()


def test_recording_that_kill_has_cut(tmp_path, folder, long_drive):
    witness(folder, "guest")
    run = tmp_path / "run"
    with Program([*FUSION, "run", long_drive, "--plugin-dir", folder, "--record", run]) as system:
        until(lambda: sum(each.stat().st_size for each in run.glob("*.mcap")) > 60_000)
        os.killpg(system.process.pid, signal.SIGKILL)
    assert not (run / "metadata.yaml").exists()
    replays_exactly(run, "--plugin-dir", folder, is_cut=True)
