import struct

import pytest
from standard_messages import twist, write_bag

from fusion_core import UserError
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.profile.profile import Profile

LAUNCH_US = 1_617_376_788_692_000
REC = """\
RTMaps Runtime Release v4.5.3 (build 1) for Win64
Copyright
This product is licensed to: nobody.
Session: unspecified
Launched at 15:19:48.692 (02/04/2021)
[STDB v2.0]
Offset (sec) : 0
[Data]
00:01.000000 / Car.speed#0@00:00.990000=36
00:01.000100 @ Record Car.speed(Decoder.out[0x4,,,16,1]) as tabbed_text
00:01.100000 @ Record Far.pose(alias,Socket.out[0x8000000000010000,,,16,4]) as numeric_binary
00:01.100000 @ Record Log.text(Logger.out[0x8000000000000008,,,16,80]) as txt
00:01.100000 @ Record Cam.image(Camera.out[0x1000,,,16,1]) as video_file
00:01.100000 @ Record Box.counts(Counter.out[0x8000000000000002,,,16,2]) as tabbed_text
00:01.200000 / Far.pose#0@1:28:00.000000
00:01.300000 / Log.text#0=a=b\\r\\nc
00:01.400000 / Cam.image#0@00:01.400000
00:01.450000 / Far.pose#1@1:28:00.200000
00:01.500000 / Box.counts#0a@00:01.500000b=3\t4
00:01.600000 / Car.speed#2@00:01.590000=72.5
"""
FILES = {
    "run.rec": REC,
    "run_Far_pose.bin": struct.pack("<6f", 1, 2, 3, 4, 5, 6),
    "run_Far_pose.idx": struct.pack("<3Q", 0, 8, 24),
}
EXPECTED = [
    ("Car.speed", 990, {"0": 36.0}),
    ("Far.pose", 1200, {"0": 1, "1": 2}),
    ("Log.text", 1300, {"0": "a=b\r\nc"}),
    ("Far.pose", 1400, {"0": 3, "1": 4, "2": 5, "3": 6}),
    ("Box.counts", 1500, {"0": 3, "1": 4}),
    ("Car.speed", 1590, {"0": 72.5}),
]


def summary(reports):
    return [
        (each.sensor, (each.stamp_ns // 1000 - LAUNCH_US) / 1000, dict(each)) for each in reports
    ]


@pytest.mark.parametrize(
    "saved", [REC, REC.replace("\n", "\r\n").encode("utf-8-sig")], ids=["lf", "crlf"]
)
def test_streams_are_sensors_on_the_recordings_clock(play, saved):
    assert summary(play({**FILES, "run.rec": saved})) == EXPECTED
    assert play.findings.skipped == {
        "the stream Cam.image, as its method video_file cannot be read": 1,
        "samples of Car.speed that RTMaps did not record": 1,
    }


def test_launch_time_in_utc_is_preferred(play):
    zoned = REC.replace(
        "15:19:48.692 (02/04/2021)",
        "17:19:48.692 (02/04/2021) UTC+02:00 - 15:19:48.692 (02/04/2021) UTC",
    )
    assert summary(play({**FILES, "run.rec": zoned})) == EXPECTED


def test_cut_files_lose_only_their_last_sample_and_say_so(play, caplog):
    assert summary(play({**FILES, "run.rec": REC[:-3]})) == EXPECTED[:-1]
    assert "line 20" in caplog.text
    found = play({**FILES, "run_Far_pose.bin": FILES["run_Far_pose.bin"][:20]})
    assert summary(found) == EXPECTED[:3] + EXPECTED[4:]
    assert "its .bin file ends before it" in caplog.text


def test_missing_side_file_is_named(play, caplog):
    assert len(play({"run.rec": REC})) == 4
    assert "run_Far_pose.bin is missing" in caplog.text


def test_profile_maps_elements_and_slices(play, caplog):
    profile = """
adapters: {maps: {type: rtmaps}}
sensors:
  wheels: {from: maps, stream: Car.speed, keys: {speed: {element: 0, unit: km/h}}}
  radar: {from: maps, stream: Far.pose, mount: {x: 10}, keys: {x: "0::2", y: "1::2"}}
  imu: {from: maps, stream: Car.sped, keys: {yaw_rate: 0}}
"""
    reports = play({**FILES, "vehicle.yaml": profile})
    assert [each.sensor for each in reports] == [
        "wheels",
        "radar",
        "Log.text",
        "radar",
        "Box.counts",
        "wheels",
    ]
    assert (reports[0]["speed"], reports[0].units) == (pytest.approx(10), {"speed": "m/s"})
    assert (reports[3]["x"].tolist(), reports[3]["y"].tolist()) == ([13, 15], [4, 6])
    assert "no stream Car.sped. Did you mean 'Car.speed'" in caplog.text


def test_other_file_is_refused(play):
    with pytest.raises(UserError, match="no RTMaps recording"):
        play({"run.rec": "hello\n"})


def test_cut_index_never_joins_samples_but_the_last_needs_no_end(play):
    index = FILES["run_Far_pose.idx"]
    assert summary(play({**FILES, "run_Far_pose.idx": index[:16]})) == EXPECTED
    assert play({**FILES, "run_Far_pose.idx": index[:9]}, "Far.pose") == []


def test_one_damaged_stamp_shifts_no_other_sample(play):
    found = play({**FILES, "run.rec": REC + "00:01.700000 / Car.speed#3@90:01.690000=1\n"})
    assert summary(found)[:-1] == EXPECTED


@pytest.mark.parametrize(
    ("declared", "counted"),
    [
        ("a" * 255 + "(out[0x4,,,16,1]) as numeric_binary", "cannot be read: File name too long"),
        ("a(" + "[0x4," * 200_000, "damaged or cut off"),
    ],
    ids=["name", "brackets"],
)
def test_absurd_declaration_loses_no_other_stream(play, declared, counted):
    more = f"00:01.700000 @ Record {declared}\n00:01.700000 / {'a' * 255}#0\n"
    assert summary(play({**FILES, "run.rec": REC + more})) == EXPECTED
    assert any(counted in what for what in play.findings.skipped)


def test_launch_time_without_utc_is_not_merged_with_a_bag_on_a_guess(tmp_path):
    (tmp_path / "run.rec").write_text(
        REC.replace("15:19:48.692 (02/04/2021)", "22:13:19.000 (14/11/2023)")
    )
    bag = write_bag(tmp_path / "bag", [twist(1.0)] * 100)
    with pytest.raises(UserError, match="time zone"):
        list(RecordedInput([tmp_path / "run.rec", bag], Profile()))
