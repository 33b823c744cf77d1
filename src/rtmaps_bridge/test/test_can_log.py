import math

import pytest

from fusion_core import UserError
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.profile.profile import Profile

DBC = """\
VERSION ""
BS_:
BU_: ECU
BO_ 256 WHEELS: 4 ECU
 SG_ FL : 0|16@1+ (0.01,0) [0|0] "km/h" ECU
 SG_ FR : 16|16@1+ (0.01,0) [0|0] "km/h" ECU
BO_ 2147484160 MOTION: 3 ECU
 SG_ YAW : 7|16@0- (0.1,0) [0|0] "°/s" ECU
 SG_ BARE : 16|8@1+ (1,0) [0|0] "" ECU
"""
PROFILE = """\
adapters:
  chassis: {type: can, channel: can0, dbc: chassis.dbc}
sensors:
  wheels: {from: chassis, keys: {speed: {mean: [WHEELS.FL, WHEELS.FR]}}}
  imu: {from: chassis, keys: {yaw_rate: {signal: MOTION.YAW, scale: -1}}}
"""
LOG = """\
(1700000000.000001) can0 100#100E201C
(1700000000.010000) can0 00000200#0384FF
(1700000000.020000) can0 100#100E100E
"""
EXPECTED = [
    (1700000000_000001000, "wheels", {"speed": pytest.approx(15)}),
    (1700000000_010000000, "imu", {"yaw_rate": pytest.approx(-math.pi / 2)}),
    (1700000000_020000000, "wheels", {"speed": pytest.approx(10)}),
]


@pytest.fixture
def read(tmp_path):
    def read(log=LOG, profile=PROFILE, dbc=DBC):
        for name, text in {"drive.log": log, "vehicle.yaml": profile, "chassis.dbc": dbc}.items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        source = RecordedInput([tmp_path / "drive.log"], Profile(str(tmp_path / "vehicle.yaml")))
        read.findings, read.reports = source.findings, [report for _, report in source]
        return [(each.stamp_ns, each.sensor, dict(each)) for each in read.reports]

    return read


def test_signals_become_si_values_with_exact_stamps(read):
    assert read() == EXPECTED
    assert [each.units for each in read.reports[:2]] == [{"speed": "m/s"}, {"yaw_rate": "rad/s"}]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: "\n" + text.replace("\n", " \n\n"),
        str.rstrip,
    ],
)
def test_files_as_people_save_them_give_the_same(read, saved):
    assert read(saved(LOG), saved(PROFILE), saved(DBC)) == EXPECTED
    assert not read.findings.skipped


@pytest.mark.parametrize(
    ("line", "counted"),
    [
        ("(1700000000.015000) can0 100#100E", "short frames"),
        ("(1700000000.015000) can0 100#100E201", "damaged"),
        ("(1700000000.015000) can0 20000004#0004000000000000", "error frames"),
        ("(1900000000.015000) can0 100#100E201C", "damaged time"),
        ("(17.015000) can0 100#100E201C", "damaged time"),
        ("\0" * 10_000, "damaged"),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_damaged_line_is_counted_and_loses_no_other(read, line, counted):
    first, second, third = LOG.splitlines()
    assert read("\n".join([first, second, line, third])) == EXPECTED
    (what,) = read.findings.skipped
    assert counted in what


def test_other_ids_channels_and_remote_frames_are_listed(read):
    others = ["can1 100#100E201C", "can0 200#0384FF", "can0 100#R", "can0 123##1" + "00" * 12]
    assert read(LOG + "".join(f"(1700000000.03) {each}\n" for each in others)) == EXPECTED
    assert set(read.findings.unused) == {
        "can1 id 0x100",
        "can0 id 0x200",
        "remote frames on can0",
        "can0 id 0x123",
    }


def test_log_of_which_nothing_decodes_says_what_was_seen(read):
    with pytest.raises(UserError, match=r"Nothing in .*drive.log .* vcan3 id 0x100 \(2\)"):
        read(LOG.replace("can0", "vcan3"))


def test_two_drives_in_one_log_are_refused_with_the_line(read):
    with pytest.raises(UserError, match=r"drive.log, line 4: time goes back by 1,000"):
        read(LOG + LOG.replace("1700000000", "1699999000"))


def test_key_of_ones_own_is_converted_to_si_or_given_a_unit(read):
    keys = "{turn: MOTION.YAW, load: {signal: MOTION.BARE, unit: t, offset: 5}, raw: MOTION.BARE}"
    read(profile=PROFILE + f"  extra: {{from: chassis, keys: {keys}}}")
    (extra,) = (each for each in read.reports if each.sensor == "extra")
    assert dict(extra) == pytest.approx({"turn": math.pi / 2, "load": 255_005, "raw": 255})
    assert extra.units == {"turn": "rad/s", "load": "kg"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("WHEELS.FR", "WHEELS.RF", r"line 4: sensors.wheels.keys.speed: WHEELS has no signal 'RF'"),
        ("MOTION.YAW", "MOTON.YAW", r"Did you mean 'MOTION'"),
        ("MOTION.YAW", "YAW", r"like MOTION.YAW"),
        ("MOTION.YAW", "MOTION.BARE", r"BARE: it has no unit. Give its unit"),
        ("MOTION.YAW", "WHEELS.FL", r"'km/h' cannot be converted to 'rad/s'"),
        ("scale", "scal", r"line 5: .*Did you mean 'scale'"),
        ("channel", "chanel", r"line 2: .*Did you mean 'channel'"),
        ("type: can", "type: cna", r"line 2: .*No adapter type 'cna'"),
        ("chassis.dbc", "drive.log", r"drive.log is no sound DBC"),
    ],
)
def test_mistake_in_the_profile_is_named(read, old, new, message):
    with pytest.raises(UserError, match=message):
        read(profile=PROFILE.replace(old, new))
