import gzip
import math
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from fusion_core import UserError
from rtmaps_bridge.files import mdf as mdf_file

asammdf = pytest.importorskip("asammdf", reason="needs asammdf, the mf4 extra")

S = 10**9
START = datetime(2022, 3, 4, 10, tzinfo=timezone(timedelta(hours=2)))
START_NS = 1_646_380_800 * S
WHEELS = "{wheels: {from: logger, keys: {speed: v}}}"


def signal(name, samples, unit="", times=None, **more):
    times = np.arange(len(samples)) / 4 if times is None else np.array(times, float)
    return asammdf.Signal(np.array(samples), times, unit, name, **more)


def named(names, default=None):
    conversion = {"default_addr": default} if default else {}
    for number, (raw, name) in enumerate(names.items()):
        conversion |= {f"val_{number}": raw, f"text_{number}": name}
    return conversion


@pytest.fixture
def read(play, tmp_path):
    def read(groups, sensors=WHEELS, changed=bytes, name="a.mf4", compression=0):
        with asammdf.MDF(version="4.10") as mdf:
            mdf.header.start_time = START
            for number, group in enumerate(groups):
                mdf.append(group, acq_name=f"ecu_{number}")
            mdf.save(tmp_path / "whole.mf4", overwrite=True, compression=compression)
        profile = f"extends: truck\nadapters: {{logger: {{type: table}}}}\nsensors: {sensors}"
        content = changed((tmp_path / "whole.mf4").read_bytes())
        reports = play({name: content, "vehicle.yaml": profile})
        return [((each.stamp_ns - START_NS) / S, dict(each)) for each in reports]

    return read


def test_channels_keep_their_own_times_units_and_conversions(read, play):
    groups = [
        [signal("v", [5400, 9000], "km/h", [0, 0.5], conversion={"a": 0.01, "b": 0})],
        [signal("r", [90.0], "deg/s", [0.25]), signal("oil", [80], "degC", [0.25])],
    ]
    sensors = WHEELS[:-1] + ", imu: {from: logger, keys: {yaw_rate: {channel: r, scale: -1}}}}"
    assert read(groups, sensors) == [
        (0, {"speed": pytest.approx(15)}),
        (0.25, {"yaw_rate": pytest.approx(-math.pi / 2)}),
        (0.5, {"speed": pytest.approx(25)}),
    ]
    assert play.findings.unused == {"channel oil": 1}


@pytest.mark.parametrize("compression", [0, 2])
def test_invalid_samples_are_no_values_in_any_piece(read, play, monkeypatch, compression):
    monkeypatch.setattr(mdf_file, "_MAX_RECORDS", 7)
    speeds = np.arange(30.0)
    speeds[9] = math.nan
    groups = [[signal("v", speeds, "m/s", invalidation_bits=np.arange(30) % 4 == 3)]]
    kept = [n for n in range(30) if n % 4 != 3 and n != 9]
    assert read(groups, compression=compression) == [(n / 4, {"speed": n}) for n in kept]
    assert sum(play.findings.skipped.values()) == 8


@pytest.mark.parametrize(("raw", "speeds"), [([30, 254, 255, 10], [15, 5]), ([254, 254], [])])
def test_named_value_of_a_measurement_is_none(read, raw, speeds):
    conversion = named({254: "Init", 255: "SNA"}, {"a": 0.5, "b": 0})
    groups = [[signal("v", np.uint8(raw), "m/s", conversion=conversion), signal("n", raw)]]
    found = read(groups, WHEELS[:-1] + ", other: {from: logger, keys: {n: n}}}")
    assert [values["speed"] for _, values in found if "speed" in values] == speeds


def test_named_values_of_a_switch_give_numbers_or_names(read):
    lever = signal(
        "lever", np.uint8([0, 2, 3]), conversion=named({0: "Off", 2: "Right", 3: "Error"})
    )
    keys = "{n: lever, side: {channel: lever, values: {Right: -1, 0: 0}}, "
    keys += "name: {channel: lever, text: true}}"
    assert read([[lever]], f"{{own: {{from: logger, keys: {keys}}}}}") == [
        (0, {"n": 0, "side": 0, "name": "Off"}),
        (0.25, {"n": 2, "side": -1, "name": "Right"}),
        (0.5, {"name": "Error"}),
    ]


def test_text_channel(read):
    groups = [[signal("v", [b"dry", "glätte".encode()], encoding="utf-8")]]
    sensors = "{road: {from: logger, keys: {state: {channel: v, text: true}}}}"
    assert [values["state"] for _, values in read(groups, sensors)] == ["dry", "glätte"]
    with pytest.raises(UserError, match="'v' holds text"):
        read(groups, sensors.replace("true", "false"))


def test_channel_in_two_groups_needs_its_group(read):
    groups = [[signal("v", [3.0], "m/s")], [signal("v", [8.0], "m/s")]]
    with pytest.raises(UserError, match="in the groups 0 ecu_0, 1 ecu_1"):
        read(groups)
    for group in ("1", "ecu_1"):
        sensors = WHEELS.replace("v}", f"{{channel: v, group: {group}}}}}")
        assert read(groups, sensors) == [(0, {"speed": 8})]


def test_groups_of_one_time_make_one_report(read):
    times = [0, 0, 0.5]
    groups = [[signal("x", [30, 40, 29], "m", times)], [signal("y", [1, -2, 3], "m", times)]]
    scans = read(groups, "{radar: {from: logger, keys: {x: x, y: y}}}")
    assert [(t, each["x"].tolist(), each["y"].tolist()) for t, each in scans] == [
        (0, [30, 40], [1, -2]),
        (0.5, [29], [3]),
    ]


def test_array_channel_is_a_whole_scan(read):
    rows = {"x": [[30, 40], [29, math.nan]], "y": [[1, -2], [3, math.nan]]}
    group = [
        signal(name, np.array([(row,) for row in each], [(name, "<f8", (2,))]), "m")
        for name, each in rows.items()
    ]
    scans = read([group], "{radar: {from: logger, keys: {x: x, y: y}}}")
    assert [(each["x"].tolist(), each["y"].tolist()) for _, each in scans] == [
        ([30, 40], [1, -2]),
        ([29], [3]),
    ]


def test_frames_and_signals_of_one_file_are_both_read(read):
    fields = {"ID": "<u4", "IDE": "u1", "DataLength": "u1", "DataBytes": "(8,)u1"}
    frames = np.array(
        [(0x18FEBF0B, 1, 8, [0, 0x36, *[255] * 6])],
        [(f"CAN_DataFrame.{name}", kind) for name, kind in fields.items()],
    )
    groups = [[signal("CAN_DataFrame", frames, times=[0.125])], [signal("m", [18, 19], "t")]]
    assert read(groups, "{load: {from: logger, keys: {mass: m}}}") == [
        (0, {"mass": 18_000}),
        (0.125, {"speed": 15}),
        (0.25, {"mass": 19_000}),
    ]


def test_gzipped_and_unfinalised_files(read):
    def unfinalised(content):
        return b"UnFinMF " + content[8:60] + b"\1\0" + content[62:]

    groups = [[signal("v", [3.0], "m/s")]]
    assert read(groups, changed=gzip.compress, name="a.MF4.gz") == [(0, {"speed": 3})]
    assert read(groups, changed=unfinalised) == [(0, {"speed": 3})]


def test_what_cannot_be_read_is_refused_by_name(read):
    with pytest.raises(UserError, match="not sampled by time"):
        read([[signal("v", [3.0], "m/s", master_metadata=("crank", 2))]])
    with pytest.raises(UserError, match=r"the channel 'v' of .* it has no unit"):
        read([[signal("v", [3.0])]])
    with pytest.raises(UserError, match=r"'wheels' lacks 'v'.*There are: speed"):
        read([[signal("speed", [3.0], "m/s")]])
    with pytest.raises(UserError, match=r"maps no channel .*There are: speed"):
        read([[signal("speed", [3.0], "m/s")]], "{}")
    with pytest.raises(UserError, match="is damaged"):
        read([[signal("v", np.arange(999.0), "m/s")]], changed=lambda content: content[:4000])
