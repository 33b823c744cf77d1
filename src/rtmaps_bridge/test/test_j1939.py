"""Frames are packed here by hand, from the layouts, so that they check the DBC file."""

import math
import struct
from itertools import groupby

import pytest

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.profile.profile import Profile
from rtmaps_bridge.j1939 import requests

NONE = b"\xff"


def frame(frame_id, data):
    return f"{frame_id:08X}#{data.ljust(8, NONE).hex()}"


def ebc2(kmh, frame_id=0x18FEBF0B):
    return frame(frame_id, struct.pack("<H", round(kmh * 256)))


def ccvs1(kmh=0xFFFF / 256, sender=0, brake=3):
    return frame(
        0x18FEF100 | sender, struct.pack("<BHB", 0xFF, round(kmh * 256), 0xCF | brake << 4)
    )


def etc2(raw_gear):
    return frame(0x18F00503, NONE * 3 + bytes([raw_gear]))


def log(*rounds):
    """Each round's frames come together, 100 ms after the last."""
    return "".join(
        f"({100 + n / 10:.6f}) can0 {each}\n" for n, frames in enumerate(rounds) for each in frames
    )


@pytest.fixture
def speeds(play):
    def speeds(*rounds, profile=""):
        files = {"a.log": log(*rounds), "vehicle.yaml": f"extends: truck\n{profile}"}
        return [round(each["speed"] * 3.6, 3) for each in play(files, "wheels")]

    return speeds


def test_default_profile_reads_every_standard_signal(play):
    frames = [
        frame(0x18F0093E, struct.pack("<HBHHB", 33151, 32, 32932, 30079, 130)),
        frame(0x0CF00400, NONE * 3 + struct.pack("<H", 9600)),
        etc2(132),
        frame(0x18FEE81C, struct.pack("<HHHH", 270 * 128, 72 * 256, 200 * 128, 20800)),
        frame(0x18FEF31C, bytes.fromhex("0E236A931EDE8134")),
        frame(0x0CF00300, bytes([0xF7, 125])),
        frame(0x0CFDCC21, bytes([0xFF, 0xF2])),
        frame(0x18FEF100, bytes([0xFF, 0xFF, 0xFF, 0xCD, 0xFF, 90])),
    ]
    found = {}
    for report in play({"a.log": log(frames)}):
        found.setdefault(report.sensor, {}).update(report)
    assert found == {
        "imu": pytest.approx({"yaw_rate": 0.1, "accel_x": 0.5, "accel_y": -1}, abs=1e-3),
        "steering": pytest.approx({"angle": 1}, abs=1e-3),
        "engine": pytest.approx({"speed": 1200 * math.tau / 60}),
        "gearbox": {"gear": 7},
        "gnss": pytest.approx(
            {
                "latitude": 37.3206542,
                "longitude": -121.9073762,
                "altitude": 100,
                "speed": 20,
                "course": -math.pi,
            },
            abs=1e-9,
        ),
        "driver": {
            "accelerator": pytest.approx(0.5),
            "kick_down": True,
            "turn_signal": -1,
            "brake": False,
            "cruise_engaged": True,
            "set_speed": pytest.approx(25),
        },
    }


def test_pgn_matches_whatever_the_priority_and_address(speeds):
    assert speeds([ebc2(10, 0x0CFEBF77)]) == speeds([ebc2(10, 0x1CFEBF00)]) == [10]


@pytest.mark.parametrize("top_byte", [0xFB, 0xFC, 0xFD, 0xFE, 0xFF])
def test_special_values_never_become_numbers(speeds, top_byte):
    assert speeds([ebc2(0xFAFF / 256)], [ebc2(top_byte)], [ebc2(5)]) == [250.996, 5]


def test_error_states_and_park_are_no_values(play):
    frames = [
        ebc2(1),
        ccvs1(brake=2),
        etc2(251),
        frame(0x0CFDCC21, b"\xff\xfe"),
        frame(0x18F0093E, b""),
    ]
    assert [each.sensor for each in play({"a.log": log(frames)})] == ["wheels"]


def test_speed_comes_from_ebc2_else_ccvs1_and_never_both(speeds):
    both, alone = [ccvs1(20), ebc2(10)], [ccvs1(20)]
    assert speeds(alone, both, both, both, both) == [10] * 4
    assert speeds(*[alone] * 6) == [20] * 6
    assert speeds(alone) == [20]
    assert speeds(both, both, *[alone] * 5, both[::-1], both) == [10, 10, 20, 20, 10, 10]
    assert speeds(both, [ebc2(0xFE), ccvs1(20)], alone) == [10, 20, 20]


def test_of_several_senders_the_lowest_with_a_value_is_taken_unless_one_is_pinned(speeds):
    rounds = [[ccvs1(30, 0x31), ccvs1(sender=0), ccvs1(20, 0x17)]] * 5
    assert speeds(*rounds) == [20] * 5
    assert speeds(*rounds, profile="sensors: {wheels: {from: j1939, sender: 0x31}}") == [30] * 5


def test_brake_is_down_if_any_controller_says_so(play):
    rounds = [[ccvs1(brake=0), ccvs1(sender=0x31, brake=down)] for down in (0, 1, 1, 0)]
    brakes = [each["brake"] for each in play({"a.log": log(*rounds)}, "driver")]
    assert brakes == [False, False, False, True, True, True, True, False]


def test_reverse_makes_speed_negative_until_the_truck_stands_or_a_gear_says_otherwise(speeds):
    gears_and_speeds = [(124, 3), (125, 2), (125, 0), (125, 1), (124, 3), (126, 4)]
    assert speeds(*([etc2(gear), ebc2(kmh)] for gear, kmh in gears_and_speeds)) == [
        -3,
        -2,
        0,
        1,
        -3,
        4,
    ]


def test_profile_may_turn_one_sign_and_keep_the_other_keys(play):
    profile = (
        "extends: truck\nsensors: {imu: {from: j1939, "
        "keys: {yaw_rate: {signal: VDC2.YawRate, scale: -1}}}}"
    )
    vdc2 = frame(0x18F0093E, struct.pack("<HBHHB", 0xFFFF, 0xFF, 32932, 0xFFFF, 130))
    (imu,) = play({"a.log": log([vdc2]), "vehicle.yaml": profile})
    assert dict(imu) == pytest.approx({"yaw_rate": -0.1, "accel_x": 0.5}, abs=1e-3)


def test_requests_equal_the_published_examples():
    assert requests.xbr(-2.0, 2, 0x2A, 0x0B, 17) == (0x0C040B2A, bytes.fromhex("7F6DE8FFFFFFFF71"))
    tsc1 = requests.Tsc1(0x2A, 0x00, priority=2, purpose=32)
    assert tsc1.request(2, 10.0, 9) == (0x0C00002A, bytes.fromhex("EEFFFF87FFFFFF51"))
    assert tsc1.request(2, 10.0, None).data[7] == 0xFF


def cruise(state, sender):
    return frame(0x18FEF100 | sender, NONE * 3 + bytes([0xFC | state]))


ON, OFF = cruise(1, 0), cruise(0, 0x31)


@pytest.mark.parametrize(
    ("rounds", "states"),
    [
        ([[OFF, ON]] * 5, [True]),
        ([[ON, OFF], [cruise(3, 0), OFF], [ON, OFF]], [True]),
        ([[ON], *[[OFF]] * 30, [ON]], [True]),
        ([*[[OFF]] * 5, [ON], [ON]], [False]),
        ([*[[OFF]] * 5, [ON], [cruise(0, 0)], [ON]], [False, True]),
        ([*[[OFF]] * 5, [cruise(1, 0x31)]], [False, True]),
    ],
)
def test_change_of_sender_never_looks_like_the_driver_engaging(play, rounds, states):
    reports = play({"a.log": log(*rounds)}, "driver")
    assert [state for state, _ in groupby(each["cruise_engaged"] for each in reports)] == states


def vdc2(raw_accel_x):
    return frame(0x18F0093E, NONE * 7 + bytes([raw_accel_x]))


def test_acceleration_has_the_trucks_sign_in_reverse_and_while_it_rolls_on_in_neutral(play):
    rounds = [(124, 3, 130), (125, 3, 125), (125, 2, 120), (125, 0, 125), (125, 1, 130)]
    frames = ([etc2(gear), ebc2(kmh), vdc2(accel)] for gear, kmh, accel in rounds)
    found = [each["accel_x"] for each in play({"a.log": log(*frames)}, "imu")]
    assert found == pytest.approx([-0.5, 0, 0.5, 0, 0.5])


@pytest.mark.parametrize(("state", "mode", "raw_limit"), [(0, 2, 0), (1, 0, 100), (2, 1, 124)])
def test_ebc5_says_what_the_brakes_accept(play, state, mode, raw_limit):
    ebc5 = frame(0x18FDC40B, bytes([0xFF, mode << 4 | state << 2 | 3, raw_limit]))
    (report,) = play({"a.log": log([ebc5])}, "brake_system")
    expected = {"refuses": state, "mode": mode, "demand_limit": raw_limit / 10 - 12.5}
    assert dict(report) == pytest.approx(expected)


def test_parking_brake_is_set_if_any_controller_says_so(play):
    def parking(state, sender):
        return frame(0x18FEF100 | sender, bytes([0xF3 | state << 2]))

    rounds = [[parking(0, 0)], [parking(1, 0x31), parking(0, 0)], [parking(0, 0x31)]]
    found = [each["parking_brake"] for each in play({"a.log": log(*rounds)}, "driver")]
    assert found == [False, True, True, False]


def test_own_message_of_a_standard_name_need_not_have_the_standard_signals(play):
    profile = """
adapters: {j1939: {type: j1939, messages: {EBC5: {id: 0x18FDC40B, signals: {hot: {byte: 3}}}}}}
sensors: {discs: {from: j1939, keys: {hot: EBC5.hot}}}
"""
    ebc5 = frame(0x18FDC40B, bytes([0xFF, 0xF7, 0xFF, 9]))
    reports = play({"a.log": log([ebc5]), "vehicle.yaml": profile})
    assert {each.sensor: dict(each) for each in reports} == {
        "discs": {"hot": 9},
        "brake_system": {"refuses": 1},
    }


def test_switch_on_a_slow_message_holds_for_that_messages_period(play):
    profile = """
adapters: {j1939: {type: j1939, messages: {CAB: {id: 0x18FF0021, signals: {down: {byte: 0}}}}}}
sensors: {driver: {from: j1939, keys: {brake: {highest: [CCVS1.BrakeSwitch, CAB.down]}}}}
"""
    rounds = [
        [frame(0x18FF0021, b"\1")] * (n % 10 == 0 and n <= 30) + [ccvs1(brake=0)] for n in range(70)
    ]
    reports = play({"a.log": log(*rounds), "vehicle.yaml": profile}, "driver")
    down = [round(each.stamp_ns / 1e8) - 1000 for each in reports if each["brake"]]
    assert {*down} >= {*range(10, 61)}
    assert max(down) == 60


def test_one_log_for_each_bus_gives_the_same_as_one_for_both(tmp_path):
    (tmp_path / "a.log").write_text(log(*[[etc2(124), ccvs1(9)]] * 30))
    (tmp_path / "b.log").write_text(log(*[[ebc2(18)]] * 30).replace("can0", "can1"))
    source = RecordedInput([tmp_path / "a.log", tmp_path / "b.log"], Profile())
    for _ in range(2):
        assert [r["speed"] for _, r in source if r.sensor == "wheels"] == pytest.approx([-5] * 30)


PROPRIETARY = """
adapters:
  j1939:
    type: j1939
    messages:
      TANK: {id: 0x18FF0021, signals: {level: {byte: 0}}}
      AXLE: {id: 0x18FF0030, signals: {load: {byte: 0, unit: N*m}}}
      SEEN: {id: 0x18FF0140, signals: {x: {byte: 0, unit: m}, n: {byte: 1, bits: 4}}}
sensors:
  column: {role: driver, from: j1939, keys: {steering_torque: AXLE.load}}
  radar: {from: j1939, scan: {messages: SEEN, counter: n}, keys: {x: x, y: x}}
"""


def test_proprietary_pgn_is_its_senders_alone_and_a_counter_has_no_special_values(play):
    rounds = [[frame(0x18FF0021, b"\1"), frame(0x0CFF0030, b"\2")]]
    rounds += [[frame(0x18FF0140, bytes([5, n]))] * 2 for n in range(16)]
    reports = play({"a.log": log(*rounds), "vehicle.yaml": PROPRIETARY})
    assert [each["steering_torque"] for each in reports if each.sensor == "column"] == [2]
    assert [len(each["x"]) for each in reports if each.sensor == "radar"] == [2] * 16


def test_another_sensor_of_the_drivers_role_does_not_hide_the_pedals(play):
    profile = (
        "extends: truck\nsensors: {column: {role: driver, from: ros, topic: /t, keys: {a: b}}}"
    )
    (driver,) = play({"a.log": log([ccvs1(brake=1)]), "vehicle.yaml": profile})
    assert (driver.sensor, driver["brake"]) == ("driver", True)


def own_message(frame_id, name, *signals):
    lines = [f" SG_ {each} X" for each in signals]
    return "\n".join([f"BO_ {frame_id | 1 << 31} {name}: 8 X", *lines, ""])


@pytest.fixture
def with_dbc(play):
    def with_dbc(dbc, frames, sensors="{}", adapter="j1939: {dbc: own.dbc}"):
        profile = f"extends: truck\nadapters: {{{adapter}}}\nsensors: {sensors}"
        found = {}
        for report in play({"a.log": log(frames), "own.dbc": dbc, "vehicle.yaml": profile}):
            found.setdefault(report.sensor, {}).update(report)
        return found

    return with_dbc


OWN_SPEED = 'Wheel : 8|16@1+ (0.00390625,0) [0|251] "km/h"'


@pytest.mark.parametrize(
    "dbc",
    [
        own_message(0x18FEF1FE, "CCVS1", OWN_SPEED),
        own_message(0x18FEF100, "CCVS", OWN_SPEED),
        own_message(0x18FEF100, "CCVS1", OWN_SPEED) + own_message(0x18FEF131, "CCVS1", OWN_SPEED),
        own_message(0x18FEF1FE, "CCVS1", 'Speed : 8|16@1+ (0.003906,0) [0|251] "km/Std."'),
        own_message(0x18FEF1FE, "CCVS1", 'BrakeSwitch : 28|2@1+ (1,0) [0|3] "4 states/2 bit"'),
        own_message(0x18FEF1FE, "CCVS1", "Speed : broken"),
        own_message(0x18FEF131, "CCVS1", 'BrakeSwitch : 28|2@1+ (1,0) [0|3] ""')
        + own_message(0x18FEF100, "CCVS1_ENGINE", OWN_SPEED),
    ],
)
def test_own_database_leaves_the_standard_sensors_working(with_dbc, dbc):
    found = with_dbc(dbc, [ccvs1(54, 0x17, brake=1)])
    assert found == {"wheels": {"speed": pytest.approx(15, rel=1e-3)}, "driver": {"brake": True}}


def test_own_signal_of_a_standard_name_keeps_its_own_scale_and_unit(with_dbc):
    dbc = own_message(0x18FEF1FE, "CCVS1", 'Speed : 8|16@1+ (0.00390625,0) [0|251] "mph"')
    assert with_dbc(dbc, [ccvs1(50)])["wheels"] == {"speed": pytest.approx(22.352)}


def test_special_value_stays_none_whatever_a_database_calls_it(with_dbc):
    dbc = own_message(0x18FEF1FE, "CCVS1", 'BrakeSwitch : 28|2@1+ (1,0) [0|3] ""')
    dbc += f'VAL_ {0x98FEF1FE} BrakeSwitch 1 "Down" 3 "Don\'t care/take no action" ;'
    sensors = "{s: {from: j1939, keys: {down: CCVS1.BrakeSwitch}}}"
    assert [*with_dbc(dbc, [ccvs1(9, brake=3)], sensors)] == ["wheels"]


def test_messages_that_differ_in_their_destination_are_told_apart(with_dbc):
    torque = 'T : 24|8@1+ (1,-125) [-125|125] ""'
    dbc = own_message(0x0C000003, "ENGINE", torque) + own_message(0x0C000F03, "RETARDER", torque)
    frames = [frame(0x0C000003, NONE * 3 + b"\x90"), frame(0x0C000F03, NONE * 3 + b"\x60")]
    found = with_dbc(dbc, frames, "{s: {from: j1939, keys: {e: ENGINE.T, r: RETARDER.T}}}")
    assert found == {"s": {"e": 19, "r": -29}}


def test_can_adapter_matches_by_pgn_if_the_database_says_j1939_and_else_says_how(with_dbc, caplog):
    dbc = own_message(0x18FEF1FE, "CCVS1", OWN_SPEED)
    rest = [ccvs1(18)], "{s: {from: bus, keys: {v: CCVS1.Wheel}}}", "bus: {type: can, dbc: own.dbc}"
    assert with_dbc(dbc + 'BA_ "ProtocolType" "J1939";', *rest)["s"] == {"v": pytest.approx(5)}
    assert "s" not in with_dbc(dbc, *rest)
    assert "give the adapter 'bus' the type j1939" in caplog.text
