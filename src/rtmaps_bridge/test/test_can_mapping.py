import math
import queue

import can
import pytest
from can.interfaces.virtual import VirtualBus

from fusion_core import DataContainer, UserError
from fusion_core.adapters.adapter import make_adapters
from fusion_core.adapters.findings import Findings
from fusion_core.profile.profile import Profile
from rtmaps_bridge.can import message_output

SLOT = """\
BO_ {id} SLOT_{id}: 4 X
 SG_ Count : 0|8@1+ (1,0) [0|0] "" X
 SG_ Range : 8|8@1+ (1,0) [0|0] "m" X
 SG_ Angle : 16|8@1- (1,0) [0|0] "deg" X
 SG_ Valid : 24|1@1+ (1,0) [0|0] "" X
"""
DBC = (
    """\
BO_ 1 MUX: 2 X
 SG_ Page M : 0|8@1+ (1,0) [0|0] "" X
 SG_ Left m0 : 8|8@1+ (1,0) [0|0] "m/s" X
 SG_ Right m1 : 8|8@1+ (1,0) [0|0] "m/s" X
BO_ 2 LEVER: 1 X
 SG_ Position : 0|8@1+ (1,0) [0|0] "" X
BO_ 3 RATES: 3 X
 SG_ X : 0|8@1- (1,0) [0|0] "rad/s" X
 SG_ Y : 8|8@1- (1,0) [0|0] "rad/s" X
 SG_ Z : 16|8@1- (1,0) [0|0] "rad/s" X
BO_ 4 STEER: 5 X
 SG_ Curve : 0|16@1- (0.01,0) [0|0] "1/km" X
 SG_ On : 16|1@1+ (1,0) [0|0] "" X
 SG_ Mode : 17|3@1+ (1,0) [0|0] "" X
 SG_ Alive : 24|2@1+ (1,0) [0|0] "" X
 SG_ Check : 32|8@1+ (1,0) [0|0] "" X
"""
    + SLOT.format(id=16)
    + SLOT.format(id=17)
    + 'VAL_ 2 Position 0 "P" 1 "R" 2 "D" 255 "SNA" ;\nVAL_ 4 Mode 1 "Idle" 5 "Track" ;\n'
)


@pytest.fixture
def read(play):
    def read(sensors, *frames, adapter=""):
        log = "".join(f"({100 + n / 100:.6f}) can0 {each}\n" for n, each in enumerate(frames))
        profile = f"adapters: {{bus: {{type: can, dbc: a.dbc, {adapter}}}}}\nsensors:\n  {sensors}"
        read.reports = play({"a.log": log, "a.dbc": DBC, "vehicle.yaml": profile})
        return [
            {k: v.round(6).tolist() if hasattr(v, "round") else v for k, v in r.items()}
            for r in read.reports
        ]

    return read


def test_multiplexed_signals_and_their_mean(read, play):
    frames = ("001#0002", "001#0104", "001#0906", "001#0008", "001#0108")
    assert read("s: {from: bus, keys: {left: MUX.Left}}", *frames) == [{"left": 2}, {"left": 8}]
    assert "multiplexer value" in next(iter(play.findings.unused))
    mean = "wheels: {from: bus, keys: {speed: {mean: [MUX.Left, MUX.Right]}}}"
    assert read(mean, *frames) == [{"speed": 3}, {"speed": 8}]


def test_named_values_as_numbers_text_and_conditions(read):
    frames = ("002#01", "001#0005", "002#02", "001#0005", "002#FF", "002#00")
    gears = "gearbox: {from: bus, keys: {gear: {signal: LEVER.Position, values: {R: -1, D: 1}}}}"
    assert read(gears, *frames) == [{"gear": -1}, {"gear": 1}]
    names = "s: {from: bus, keys: {lever: {signal: LEVER.Position, text: true}}}"
    assert [each["lever"] for each in read(names, *frames)] == ["R", "D", "P"]
    signed = (
        "wheels: {from: bus, keys: {speed: {signal: MUX.Left, negative_when: {LEVER.Position: R}}}}"
    )
    assert read(signed, *frames) == [{"speed": -5}, {"speed": 5}]
    flagged = "s: {from: bus, when: {LEVER.Position: [D, P]}, keys: {v: MUX.Left}}"
    assert read(flagged, "001#0001", *frames) == [{"v": 5}]
    with pytest.raises(UserError, match="no value 'N'; its names: P, R, D"):
        read(flagged.replace("P]", "N]"), *frames)


def test_fields_outside_the_dbc(read):
    fields = (
        "{pid: {byte: 0}, rpm: {byte: 1, bits: 16, order: big, "
        "scale: 0.25, unit: rpm}, nibble: {byte: 3, bit: 4, bits: 4, signed: true}}"
    )
    sensor = "engine: {from: bus, when: {pid: 0x0C}, keys: {speed: OBD.rpm, n: OBD.nibble}}"
    found = read(
        sensor,
        "7E8#0C0960E0",
        "7E8#0D0960E0",
        adapter=f"messages: {{OBD: {{id: 0x7E8, signals: {fields}}}}}",
    )
    assert found == [pytest.approx({"speed": 10 * math.tau, "n": -2})]


def test_mounting_turns_an_imus_rates(read):
    keys = "keys: {roll_rate: RATES.X, pitch_rate: RATES.Y, yaw_rate: RATES.Z}"
    assert read(f"imu: {{from: bus, mount: {{roll: 90 deg}}, {keys}}}", "003#010203")[0][
        "yaw_rate"
    ] == pytest.approx(2)
    upside_down = "imu: {from: bus, mount: {roll: 180 deg}, keys: {yaw_rate: RATES.Z}}"
    assert read(upside_down, "003#010203") == [{"yaw_rate": -3}]
    with pytest.raises(UserError, match="needs the key pitch_rate"):
        read(upside_down.replace("180", "90"), "003#010203")


RADAR = (
    "radar: {from: bus, mount: {x: 5, yaw: 90 deg}, when: {Valid: 1}, "
    "keys: {range: Range, bearing: Angle}, scan: %s}"
)


def test_slots_in_any_order_make_one_report_a_scan_placed_by_the_mounting(read, play):
    scans = [
        "011#010A0001",
        "010#0114A601",
        "010#020A0000",
        "011#020A0000",
        "010#030A0001",
        "011#040A0001",
    ]
    one = {"x": [5], "y": [10]}
    found = read(RADAR % "{messages: SLOT_*, counter: Count}", *scans)
    assert found == [{"x": [5, 25], "y": [10, 0]}, {"x": [], "y": []}, one, one]
    assert [each.stamp_ns // 10**7 for each in read.reports] == [10000, 10002, 10004, 10005]
    assert play.findings.skipped == {"frames missing from scans of 'radar'": 2}
    assert read.reports[0].units == {"x": "m", "y": "m"}


def test_radar_with_one_id_and_a_header(read):
    frames = [
        "010#000A0001",
        "002#02",
        "010#000A0001",
        "010#00140001",
        "002#00",
        "002#01",
        "010#001E0001",
    ]
    found = read(RADAR % "{messages: SLOT_16, start: LEVER, count: Position}", *frames)
    assert [each["y"] for each in found] == [[10, 20], [], [30]]
    with pytest.raises(UserError, match="needs a 'counter' or a 'start'"):
        read(RADAR % "{messages: SLOT_16}", *frames)


@pytest.fixture
def live(tmp_path):
    """An adapter on a virtual bus, and the truck's end of that bus."""
    started = []

    def start(more):
        (tmp_path / "a.dbc").write_text(DBC)
        (tmp_path / "v.yaml").write_text(
            f"adapters: {{bus: {{type: can, dbc: a.dbc, interface: virtual, "
            f"channel: {tmp_path.name}}}}}\n{more}"
        )
        (adapter,) = make_adapters(Profile(str(tmp_path / "v.yaml")), Findings())
        adapter.start(start.reports.put)
        started.append(adapter)
        return adapter

    start.reports = queue.Queue()
    with can.Bus(tmp_path.name, "virtual", preserve_timestamps=True) as start.truck:
        yield start
    for adapter in started:
        adapter.stop()


def test_live_frames_keep_their_stamps_and_a_bus_that_fails_is_reopened(live, monkeypatch, caplog):
    adapter = live("sensors: {s: {from: bus, keys: {left: MUX.Left}}}")

    def send(value, **kind):
        live.truck.send(can.Message(123.5, 1, is_extended_id=False, data=[0, value], **kind))

    send(9, is_error_frame=True)
    send(7)
    assert live.reports.get(timeout=60) == DataContainer(
        "s", 123_500_000_000, {"left": 7.0}, {"left": "m/s"}
    )
    assert adapter.findings.skipped.total() == 1
    opened, failures = queue.Queue(), [OSError("no such device")]
    real = VirtualBus.__init__

    def flaky(bus, *arguments, **options):
        if failures:
            raise failures.pop()
        real(bus, *arguments, **options)
        opened.put(True)

    monkeypatch.setattr(VirtualBus, "__init__", flaky)
    adapter._live._bus.shutdown()
    assert opened.get(timeout=60)
    send(8)
    assert live.reports.get(timeout=60)["left"] == 8
    assert (failures, caplog.text.count("has failed")) == ([], 1)


STEER = """\
actuators:
  steer:
    to: bus
    message: STEER
    signals: {Curve: curvature, On: 1, Mode: {value: Track, released: Idle}}
    counter: Alive
    checksum: {signal: Check, method: xor}
"""


def test_any_actuator_goes_to_any_dbc_message(live):
    output = live(STEER).actuator_outputs["steer"]
    for curvature in (0.002, -0.002, 9.0, 0.0):
        output.send(DataContainer("actuator.steer", 0, {"curvature": curvature}))
    output.release()
    frames = [live.truck.recv(60).data.hex() for _ in range(5)]
    assert frames == ["c8000b00c3", "38ff0b01cd", "ff7f0b0289", "00000b0308", "0000020002"]


def test_crc8_has_j1850s_check_value():
    assert message_output._CHECKSUMS["crc8"](b"123456789") == 0x4B


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Curve:", "Curv:", "Did you mean 'Curve'"),
        (": curvature", ": curvatur", "Did you mean 'curvature'"),
        ("Curve:", "Alive:", "Give its 'unit'"),
        (
            "xor}\n",
            "xor}\n  warning: {to: bus, message: STEER, signals: {On: level}}",
            "fills On too",
        ),
        ("Idle", "Off", "no value named 'Off'"),
        ("signal: Check", "signal: Mode", "must fill one byte"),
    ],
)
def test_mistake_in_an_output_is_named_on_loading(live, old, new, message):
    with pytest.raises(UserError, match=rf"line \d: actuators.\w+: .*{message}"):
        live(STEER.replace(old, new))


def test_release_switches_a_named_mode_off_and_sends_what_zero_gives(live):
    profile = STEER.replace(", released: Idle", "").replace(
        ": curvature", ": {key: curvature, offset: 1}"
    )
    live(profile).actuator_outputs["steer"].release()
    assert live.truck.recv(60).data.hex()[:6] == "640000"


@pytest.mark.parametrize(
    ("sensor", "message"),
    [
        ("driver: {from: bus, keys: {accelerator: LEVER.Position}}", "runs to 255"),
        (
            "gearbox: {from: bus, keys: {gear: {signal: LEVER.Position, text: true}}}",
            "use 'values'",
        ),
    ],
)
def test_key_that_would_be_misread_is_refused(read, sensor, message):
    with pytest.raises(UserError, match=message):
        read(sensor, "002#01")
