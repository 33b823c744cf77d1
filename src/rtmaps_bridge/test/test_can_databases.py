"""Databases as people have them: in any encoding and format, with flaws, and with odd units."""

import math

import cantools.database
import pytest
from cantools.database.can import Message, Signal
from cantools.database.conversion import BaseConversion
from hypothesis import given
from hypothesis import strategies as st
from standard_messages import typestore, write_bag

from fusion_core import UserError
from fusion_core.adapters.adapter import make_adapters
from fusion_core.adapters.findings import Findings
from fusion_core.profile.profile import Profile
from rtmaps_bridge.can.layout import Layout


def sg(name, place="0|8@1+", unit="", scale=1, top=0):
    return f' SG_ {name} : {place} ({scale},0) [0|{top}] "{unit}" X\n'


GOOD = "BO_ 5 GOOD: 2 X\n" + sg("V", unit="m/s")


@pytest.fixture
def read(play):
    def read(database, keys, *frames, name="a.dbc", sensor="s"):
        log = "".join(f"({100 + n / 100:.6f}) can0 {each}\n" for n, each in enumerate(frames))
        profile = (
            f"adapters: {{bus: {{type: can, dbc: {name}}}}}\n"
            f"sensors: {{{sensor}: {{from: bus, keys: {{{keys}}}}}}}"
        )
        reports = play({"a.log": log, name: database, "vehicle.yaml": profile})
        read.units = reports[0].units
        return [dict(each) for each in reports]

    return read


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig"])
def test_units_and_names_are_the_same_in_either_encoding(read, encoding):
    dbc = "BO_ 5 A: 2 X\n" + sg("Acc", unit="m/s²") + sg("Gear", "8|8@1+")
    dbc += 'VAL_ 5 Gear 3 "Rückwärts…" ;\n'
    keys = "a: A.Acc, gear: {signal: A.Gear, text: true}"
    found = read(dbc.replace("\n", "\r\n").encode(encoding), keys, "005#0703")
    assert (found, read.units["a"]) == ([{"a": 7, "gear": "Rückwärts…"}], "m/s^2")


@pytest.mark.parametrize("kind", ["kcd", "sym"])
def test_other_formats_give_the_same_as_their_dbc(read, kind):
    dbc = "BO_ 5 A: 3 X\n" + sg("Page M") + sg("V m2", "15|16@0-", "km/h", 0.5)
    text = getattr(cantools.database.load_string(dbc), f"as_{kind}_string")()
    found = read(text, "v: A.V", "005#02FF70", "005#03FF70", name=f"a.{kind.upper()}")
    assert found == [{"v": pytest.approx(-20)}]


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.arxml", "no sound ARXML file"), ("a.cdd", "diagnostics"), ("a.xml", "must end in")],
)
def test_file_that_is_no_database_is_named(read, name, message):
    with pytest.raises(UserError, match=message):
        read("<a>", "v: A.V", "005#00", name=name)


@pytest.mark.parametrize(
    "flaw",
    [
        'VAL_ 77 Gone 0 "off" ;',
        'VAL_ 5 V 200 "no semicolon"',
        "SIG_VALTYPE_ 5 Gone : 1;",
        'CM_ 5 "of nothing";',
        'CM_ SG_ 5 V "never closed;',
        'CM_ BO_ 5 "two lines\nBO_ 5 GOOD: 8 X\n";',
        'BA_ "Undefined" BO_ 5 1;',
        "# no comment of DBC's",
        sg("4WD", "8|8@1+"),
        sg("Empty", "8|0@1+"),
        sg("Beyond", "60|32@1+"),
        sg("Twice", "8|4@1+") + sg("Twice", "12|4@1+"),
        ' SG_ Cut : 8|8@1+ (1,0) "" X',
        "BO_ 1073741830 WILD: 8 X\n" + sg("W"),
        "BO_ 6 2ND: 8 X\n" + sg("V", "8|8@1+"),
        "B0_ 6 TYPO: 8 X\n" + sg("V", "8|8@1+"),
    ],
)
def test_flaw_in_what_is_not_used_changes_nothing(read, flaw):
    dbc = f"{GOOD}{flaw}\nBO_ 9 LAST: 1 X\n{sg('W')}" + 'VAL_ 5 V 255 "SNA" ;\n'
    found = read(dbc, "v: GOOD.V, w: LAST.W", "005#0B01", "005#FF01", "009#04")
    assert found == [{"v": 11}, {"w": 4}]


@pytest.mark.parametrize(
    ("flaw", "signal", "message"),
    [
        (' SG_ W : 8|8@1+ (1;0) [0|0] "" X', "GOOD.W", r"a.dbc, line 3 is not valid"),
        (sg("W", "8|8@1+") + 'VAL_ 5 W 1 "on" off ;', "GOOD.W", "line 4 is not valid"),
        (sg("W m1", "8|8@1+"), "GOOD.W", "line 3 has a multiplexer value"),
        (sg("P M", "8|x@1+") + sg("W m1", "12|4@1+"), "GOOD.W", "line 4 has a multiplexer value"),
        (sg("W", "8|4@1+") + sg("W", "12|4@1+"), "GOOD.W", "two different signals"),
        (sg("W", "8|8@1+") + "SIG_VALTYPE_ 5 W : 1;", "GOOD.W", "float of 8 bits"),
        ("BO_ 1073741830 WILD: 8 X\n" + sg("W"), "WILD.W", "line 3 .* more than 11 bits"),
        ("BO_ 0x6 HEX: 8 X\n" + sg("W"), "HEX.W", "line 3 is not valid"),
    ],
)
def test_flaw_in_what_is_used_is_refused_with_its_place(read, flaw, signal, message):
    with pytest.raises(UserError, match=f"cannot be used: .*{message}"):
        read(GOOD + flaw, f"w: {signal}", "005#0101")


def test_id_of_over_11_bits_is_extended_without_its_flag(read):
    dbc = "BO_ 70000 A: 1 X\n" + sg("V") + 'VAL_ 70000 V 9 "SNA" ;'
    assert read(dbc, "v: A.V", "00011170#08", "00011170#09") == [{"v": 8}]


def test_floats_long_names_and_nested_multiplexers_are_kept(read):
    dbc = "BO_ 5 A: 6 X\n" + sg("P M") + sg("Q m1M", "8|8@1+") + sg("F m2", "16|32@1-")
    dbc += 'BA_ "SystemSignalLongSymbol" SG_ 5 F "Long"; SIG_VALTYPE_ 5 F : 1;\n'
    dbc += "SG_MUL_VAL_ 5 Q P 1-1;\nSG_MUL_VAL_ 5 F Q 2-4;\n"
    frames = ("005#01030000C03F", "005#00030000C03F", "005#01050000C03F")
    assert read(dbc, "f: A.Long", *frames) == [{"f": 1.5}]


def test_overlapping_signals_each_have_their_own_bits(read):
    places = {"a": "0|24@1+", "b": "4|8@1-", "c": "7|16@0+", "d": "3|8@0+", "e": "24|8@1+"}
    dbc = "BO_ 5 A: 4 X\n" + "".join(sg(*each) for each in places.items())
    keys = ", ".join(f"{name}: A.{name}" for name in places)
    expected = {"a": 0x569F12, "b": -15, "c": 0x129F, "d": 0x29, "e": 0x78}
    assert read(dbc, keys, "005#129F5678") == [expected]


@given(st.data(), st.binary(min_size=8, max_size=64), st.booleans(), st.booleans(), st.booleans())
def test_layout_reads_what_cantools_does(data, frame, is_little, is_signed, is_float):
    length = data.draw(st.sampled_from([32, 64]) if is_float else st.integers(1, 64))
    first = data.draw(st.integers(0, 8 * len(frame) - length))
    start, order = (first, "little_endian") if is_little else (first ^ 7, "big_endian")
    conversion = BaseConversion.factory(is_float=is_float)
    signal = Signal("s", start, length, order, is_signed, conversion=conversion)
    message = Message(1, "m", len(frame), [signal])
    numbers = int.from_bytes(frame, "little"), int.from_bytes(frame, "big")
    found = Layout(message, signal).read(*numbers, 8 * len(frame))
    assert repr(found) == repr(message.decode(frame, scaling=False)["s"])


@pytest.mark.parametrize(
    ("other", "message"), [(sg("W", "4|8@1+"), "overlapping"), (sg("W", "8|?"), "line 3")]
)
def test_message_with_any_flaw_is_not_sent(tmp_path, other, message):
    (tmp_path / "a.dbc").write_text(GOOD + other)
    (tmp_path / "v.yaml").write_text(
        "adapters: {bus: {type: can, dbc: a.dbc, interface: virtual, channel: unused}}\n"
        "actuators: {warning: {to: bus, message: GOOD, signals: {V: level}}}"
    )
    with pytest.raises(UserError, match=message):
        make_adapters(Profile(str(tmp_path / "v.yaml")), Findings())


PAGES = "BO_ 5 A: 8 X\n" + sg("P M") + sg("All", "8|8@1+") + sg("Big m3", "23|16@0+")
PAGES += sg("Ok m3", "32|8@1+") + sg("Rest m4", "16|48@1+")


def test_short_frame_gives_the_signals_that_it_holds_in_full(read, play):
    found = read(PAGES, "all: A.All, big: A.Big", "005#03070102", "005#030801", "005#03", "005#")
    assert found == [{"all": 7, "big": 258}, {"all": 8}]
    assert play.findings.skipped == {"short frames of can0 id 0x005": 3}


def test_flag_that_is_cut_off_is_not_taken_from_an_earlier_frame(read):
    keys = "big: {signal: A.Big, when: {Ok: 1}}"
    assert read(PAGES, keys, "005#0300000901", "005#0300000A") == [{"big": 9}]


def test_short_frame_of_a_plain_message_is_read_with_a_warning(read, caplog):
    assert read(GOOD, "v: GOOD.V", "005#21") == [{"v": 33}]
    assert "has 1 bytes, where GOOD has 2" in caplog.text


def test_unknown_multiplexer_value_loses_only_the_multiplexed_signals(read, play):
    found = read(PAGES, "all: A.All, big: A.Big", "005#0906000100000000", "005#0305000100000000")
    assert found == [{"all": 6}, {"all": 5, "big": 1}]
    assert not play.findings.skipped


@pytest.mark.parametrize(
    ("signal", "value", "unit"),
    [
        (sg("S", unit="Grad"), math.pi / 2, "rad"),
        (sg("S", unit="Minutes"), 5400, "s"),
        (sg("S", unit="mg"), 90, "mg"),
        (sg("S", unit="g", scale=0.01), 8.825985, "m/s^2"),
        (sg("S", unit="g", scale=10, top=2500), 900, "g"),
        (sg("OilTemp", unit="deg"), 90, "deg"),
    ],
)
def test_own_key_is_converted_only_if_its_unit_is_certain(read, signal, value, unit):
    found = read("BO_ 5 A: 1 X\n" + signal, f"k: A.{signal.split()[1]}", "005#5A")
    assert (found, read.units) == ([{"k": pytest.approx(value)}], {"k": unit})


def test_role_refuses_an_ambiguous_unit_until_the_profile_settles_it(read):
    dbc = "BO_ 5 A: 1 X\n" + sg("S", unit="mg")
    with pytest.raises(UserError, match=r"'mg' may mean milli-g or milligram. Give its unit"):
        read(dbc, "accel_x: A.S", "005#C8", sensor="imu")
    found = read(dbc, "accel_x: {signal: A.S, unit: milli-g}", "005#C8", sensor="imu")
    assert found == [{"accel_x": pytest.approx(1.96133)}]


def test_pedal_whose_unit_says_none_is_no_fraction(read):
    with pytest.raises(UserError, match="runs to 255"):
        read("BO_ 5 A: 1 X\n" + sg("S", unit="-"), "accelerator: A.S", "005#C8", sensor="driver")


def test_fd_frames_on_a_topic_are_cut_to_their_len(play, tmp_path):
    from rosbags.typesys import get_types_from_msg

    kind = "ros2_socketcan_msgs/msg/FdFrame"
    fields = "std_msgs/Header header,uint32 id,bool is_extended,bool is_error,uint8 len"
    definition = fields.replace(",", "\n") + "\nuint8[<=64] data"
    typestore(False).register(get_types_from_msg(definition, kind))
    whole = {"id": 5, "len": 24, "data": list(range(64))}
    frames = [whole, whole | {"len": 20}, whole | {"is_error": True}, whole | {"data": [1] * 23}]
    bag = write_bag(tmp_path / "bag", [("/fd", kind, each) for each in frames])
    profile = (
        "adapters: {bus: {type: can, messages: {A: {id: 5, signals: {V: {byte: 21}}}}}}\n"
        "sensors: {s: {from: bus, keys: {v: A.V}}}"
    )
    assert [dict(each) for each in play({bag.name: None, "vehicle.yaml": profile})] == [{"v": 21}]
    assert play.findings.skipped.total() == 3
