"""The times of CAN logs: negative, wild, in other tools' headers, and without a zone."""

import gzip
import struct

import can
import pytest

from fusion_core import UserError
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.profile.profile import Profile

S = 10**9
START_NS = 1_646_380_800 * S  # 2022-03-04 08:00:00 UTC
DATE = "date Fri Mar 4 08:00:00.000 am 2022\n"
BASE = "base hex  timestamps absolute\n"
BUSMASTER = "base hex  no internal events logged\n// version 7.1.0\n"
SPEED, YAW = "18FEBF0B#0036FFFFFFFFFFFF", "18F0090B#7F7D607F7D7F7D7D"


def asc(times, header=DATE + BASE, direction="Rx"):
    frame = f"1  18FEBF0Bx  {direction} d 8 00 36 FF FF FF FF FF FF"
    return header + "".join(f"  {each:.6f} {frame}\n" for each in times)


def candump(times, frame=SPEED):
    return "".join(f"({each:.6f}) can0 {frame}\n" for each in times)


def offsets(reports, start_ns=START_NS):
    assert {report["speed"] for report in reports} == {15.0}
    return [(report.stamp_ns - start_ns) / S for report in reports]


@pytest.mark.parametrize(
    "header",
    [
        "date Fri Mar 4 8:00:00 am 2022\n" + BUSMASTER,
        "date Fri Mar 04 08:00:00 am 2022\nbase hex timestamps absolute\n// CAN channel: 1\n"
        "Begin Triggerblock\n  0.25 Log Trigger Event (type=0x2)\n",
        "date Friday March 4 08:00:00,000 2022\n" + BASE + "  0.0 CANFD   Start of measurement\n",
        "date 2022-03-04 08:00:00\nbase hex\n",
        "date Fr Mär 4 08:00:00 2022\n" + BASE,
    ],
)
def test_other_tools_headers_give_the_same_times(play, header):
    assert offsets(play({"a.asc": asc([0.25, 0.5], header, "RX")})) == [0.25, 0.5]
    assert not play.findings.skipped


def test_busmasters_time_of_day_is_not_added_to_its_date(play):
    log = asc([28_800.75, 28_801.0], DATE + BUSMASTER)
    assert offsets(play({"a.asc": log})) == [0.75, 1.0]


@pytest.mark.parametrize("pauses", [[0, 0.02, 0.02, 0.02, 0.02], [0.03, 0.01] * 6])
def test_pauses_under_a_header_that_names_no_times_are_refused(play, pauses):
    with pytest.raises(UserError, match="needs 'base hex timestamps relative'"):
        play({"a.asc": asc(pauses, DATE + BUSMASTER)})


def test_date_in_another_language_is_named_and_not_guessed(play, caplog):
    log = asc([0.25, 0.5], "date ven. juil. 8 08:00:00 2022\n" + BASE)
    assert offsets(play({"a.asc": log}), 0) == [0.25, 0.5]
    assert "count from zero" in caplog.text


def test_frames_before_the_trigger_are_kept(play):
    times = [-0.75, -0.25, 0.25]
    assert offsets(play({"a.asc": asc(times)})) == times
    trace = ";$FILEVERSION=1.1\n;$STARTTIME=44624.25\n" + "".join(
        f"{n}) {each * 1000} Rx 18FEBF0B 8 00 36 FF FF FF FF FF FF\n"
        for n, each in enumerate(times)
    )
    assert offsets(play({"a.trc": trace}), START_NS - 7200 * S) == times


def test_undated_log_that_starts_before_zero_is_moved_by_whole_seconds(play, caplog):
    assert offsets(play({"a.asc": asc([-2.5, -2, -1.5, -1, 0], BASE)}), 3 * S) == [
        -2.5,
        -2,
        -1.5,
        -1,
        0,
    ]
    assert "3 s are added" in caplog.text


@pytest.mark.parametrize(("flag", "unit_ns", "within"), [(2, 1, 4e-6), (1, 10_000, 0.05)])
def test_blf_frames_before_the_start_are_not_centuries_ahead(play, tmp_path, flag, unit_ns, within):
    with can.BLFWriter(tmp_path / "a.blf", compression_level=0) as log:
        for step in range(4):
            data = bytes.fromhex(SPEED[9:])
            log(can.Message(START_NS / S + step / 4, 0x18FEBF0B, data=data, channel=0))
    content, times = bytearray((tmp_path / "a.blf").read_bytes()), [-0.7, -0.3, 0.1, 0.5]
    at = content.index(b"LOBJ")  # The container.
    for seconds in times:
        at = content.index(b"LOBJ", at + 1)
        struct.pack_into("<LHHq", content, at + 16, flag, 0, 0, round(seconds * S / unit_ns))
    assert offsets(play({"a.blf": bytes(content)})) == pytest.approx(times, abs=within)


@pytest.mark.parametrize("step", [0.125, 2.0])
@pytest.mark.parametrize("wild", [3.0, 1_646_000_000.0, 1_746_380_800.0])
@pytest.mark.parametrize("lines", [[0], [1], [7], [19], [0, 1], [6, 7, 8]])
def test_wild_stamps_cost_only_their_own_frames(play, caplog, step, wild, lines):
    sound = [n * step for n in range(20)]
    times = [wild if n in lines else START_NS / S + each for n, each in enumerate(sound)]
    kept = [each for n, each in enumerate(sound) if n not in lines]
    assert offsets(play({"a.log": candump(times)})) == kept
    assert play.findings.skipped == {"frames with a damaged time": len(lines)}
    assert f"line {lines[0] + 1})" in caplog.text


@pytest.mark.parametrize("times", [[0, 90, 90.5, 91], [0, 0.5, 1, 90], [0, 0.5, 9000, 9000.5]])
def test_pause_is_no_wild_stamp(play, times):
    assert offsets(play({"a.asc": asc(times)})) == times


@pytest.mark.parametrize(("name", "log"), [("a.asc.gz", asc), ("A.LOG.GZ", candump)])
def test_gzipped_log_is_read_whole_or_as_far_as_it_goes(play, caplog, name, log):
    start = START_NS // S if log is candump else 0
    times = [n / 64 for n in range(3000)]
    packed = gzip.compress(log([start + each for each in times]).encode())
    assert offsets(play({name: packed})) == times
    assert caplog.text == ""
    found = offsets(play({name: packed[: len(packed) // 2]}))
    assert len(found) > 1000
    assert found == times[: len(found)]
    assert "is cut off" in caplog.text
    with pytest.raises(UserError, match="damaged, or not gzipped"):
        play({name: packed[:-8] + bytes(8)})


def merged(folder, *names):
    return [report for _, report in RecordedInput([folder / each for each in names], Profile())]


def test_local_time_is_merged_with_another_clock_only_when_told_how(tmp_path):
    # Five hours behind UTC, and long enough for the two to overlap all the same.
    times = range(0, 6 * 3600, 600)
    (tmp_path / "a.asc").write_text(asc(times, "date Fri Mar 4 03:00:00 am 2022\n" + BASE))
    (tmp_path / "b.log").write_text(candump([START_NS / S + each for each in times], YAW))
    with pytest.raises(UserError, match=r"03:00:00 by its own .* 08:00:00 by UTC.*a.asc@\+5h"):
        merged(tmp_path, "b.log", "a.asc")
    for names, start_ns in [
        (["a.asc@+5h", "b.log"], START_NS),
        (["a.asc@+0", "b.log"], START_NS - 5 * 3600 * S),
        (["a.asc", "b.log@-5h"], START_NS - 5 * 3600 * S),
    ]:
        speeds = [each for each in merged(tmp_path, *names) if each.sensor == "wheels"]
        assert offsets(speeds, start_ns) == list(times)


def test_logs_of_one_format_share_their_local_time(tmp_path):
    (tmp_path / "a.asc").write_text(asc([0, 0.5]))
    (tmp_path / "b.asc").write_text(asc([1, 1.5]))
    assert offsets(merged(tmp_path, "a.asc", "b.asc")) == [0, 0.5, 1, 1.5]
