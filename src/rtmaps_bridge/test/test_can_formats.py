import time

import can
import pytest

from fusion_core import UserError

PROFILE = """\
adapters:
  bus:
    type: can
    channel: can0
    messages:
      A: {id: 0x123, signals: {v: {byte: 1}}}
      B: {id: 0x18FF0001, signals: {v: {byte: 11}}}
sensors:
  s: {from: bus, keys: {a: A.v, b: B.v}}
"""
START_NS = 1_700_000_000 * 10**9  # 2023-11-14 22:13:20 UTC
LONG = " ".join(["00"] * 11 + ["2A"])
EXPECTED = [(0, {"a": 17}), (10_000_000, {"b": 42}), (40_000_000, {"a": 34})]


def screen(times, flags=""):
    frames = [
        "123   [2]  00 11   '..'",
        f"18FF0001  [12]  {LONG}",
        "20000004   [8]  00 04 00 00 00 00 00 00   ERRORFRAME",
        "123   [2]  remote request",
        "123   [2]  00 22",
    ]
    return "".join(f" ({t})  can0  {flags}{each}\n" for t, each in zip(times, frames, strict=True))


def asc(kind, times, date="Tue Nov 14 10:13:20.000 pm 2023"):
    events = [
        "1  123             Rx   d 2 00 11  Length = 1 BitCount = 2 ID = 291",
        f"CANFD   1 Rx   18FF0001x  Name  1 0 9 12 {LONG}  0 0 3000 0 0 0 0 0",
        "1  ErrorFrame",
        "1  Statistic: D 0 R 0 XD 0 XR 0 E 0 O 0 B 0.00%",
        "1  Alpha           Rx   d 2 00 22  Length = 1 BitCount = 2 ID = 291",
    ]
    lines = "".join(f"   {t} {each}\n" for t, each in zip(times, events, strict=True))
    return f"date {date}\nbase hex  timestamps {kind}\n{lines}End TriggerBlock\n"


TIMES = ["0.000000", "0.010000", "0.020000", "0.030000", "0.040000"]
PAUSES = ["0.000000", "0.010000", "0.010000", "0.010000", "0.010000"]
TRC = f"""\
;$FILEVERSION=2.1
;$STARTTIME=45244.925925925925926
;$COLUMNS=N,O,T,B,I,d,R,L,D
      1         0.000 DT 1      0123 Rx -  2    00 11
      2        10.000 FD 1  18FF0001 Rx -  9    {LONG}
      3        20.000 ER 1         - Rx -  5    04 00 02 00 00
      4        30.000 DT 2      0123 Rx -  2    00 77
      5        40.000 DT 1      0123 Rx -  2    00 22
"""
LOGS = {
    "epoch.log": (screen([f"170000000{t}" for t in TIMES]), START_NS),
    "dated.txt": (screen([f"2023-11-14 22:13:2{t}" for t in TIMES], "RX - -  "), START_NS),
    "zero.log": (screen([f"00{t}" for t in TIMES]), 0),
    "delta.log": (screen([f"00{t}" for t in PAUSES]), 0),
    "absolute.asc": (asc("absolute", TIMES), START_NS),
    "relative.asc": (asc("relative", PAUSES), START_NS),
    "german.ASC": (
        asc("absolute", TIMES, "Die Dez 14 22:13:20 2023"),
        START_NS + 30 * 86400 * 10**9,
    ),
    "peak.trc": (TRC, START_NS),
}


@pytest.fixture
def read(play):
    def read(name, content=None, start_ns=START_NS, profile=PROFILE):
        reports = play({name: content, "vehicle.yaml": profile})
        return [(each.stamp_ns - start_ns, dict(each)) for each in reports]

    return read


@pytest.fixture(autouse=True)
def _far_from_utc(monkeypatch):
    apply = getattr(time, "tzset", lambda: None)  # Windows has none.
    monkeypatch.setenv("TZ", "JST-9")
    apply()
    yield
    monkeypatch.undo()
    apply()


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize(
    "saved", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_text_log_gives_its_frames_at_their_times(read, play, name, saved):
    text, start_ns = LOGS[name]
    assert read(name, saved(text), start_ns) == EXPECTED
    assert [what[:12] for what in play.findings.skipped] == ["error frames"]


@pytest.mark.parametrize("name", ["epoch.log", "absolute.asc", "peak.trc"])
def test_last_line_cut_anywhere_gives_no_wrong_value_and_loses_nothing_else(read, play, name):
    text, _ = LOGS[name]
    end = text.index("00 22") + 5
    for cut in range(text.rindex("\n", 0, end), end):
        assert read(name, text[:cut]) == EXPECTED[:2]
    assert any("damaged" in what for what in play.findings.skipped)


def test_damaged_line_is_named_with_its_place(read, caplog):
    read("peak.trc", TRC.replace("00 11", "00 1G"))
    assert "peak.trc" in caplog.text
    assert "line 4" in caplog.text


def test_asc_line_behind_stray_zeros_is_not_lost_in_silence(read, caplog):
    assert read("a.asc", LOGS["absolute.asc"][0].replace("   0.04", "\0\0\0 0.04")) == EXPECTED[:2]
    assert "line 7" in caplog.text


def written(path, writer, channel):
    frames = [
        (0.0, 0x123, b"\0\x11"),
        (0.01, 0x18FF0001, bytes.fromhex(LONG)),
        (0.04, 0x123, b"\0\x22"),
    ]
    with writer(path) as log:
        for seconds, frame_id, data in frames:
            kind = {"is_extended_id": frame_id > 0x7FF, "is_fd": len(data) > 8, "channel": channel}
            log(can.Message(1.7e9 + seconds, frame_id, data=data, **kind))
    return path


def test_blf(read, tmp_path, caplog):
    whole = written(tmp_path / "a.blf", can.BLFWriter, 0).read_bytes()
    assert read("a.blf") == EXPECTED
    assert caplog.text == ""
    assert read("cut.blf", whole + b"LOBJ") == EXPECTED
    assert "cut.blf is cut off or damaged after frame 3" in caplog.text
    with pytest.raises(UserError, match=r"short.blf is damaged"):
        read("short.blf", whole[:40])


def test_mf4(read, tmp_path):
    pytest.importorskip("asammdf", reason="needs asammdf, the mf4 extra")
    written(tmp_path / "a.mf4", can.MF4Writer, 0)
    found = read("a.mf4")
    assert [(stamp - found[0][0], values) for stamp, values in found] == [
        (pytest.approx(stamp, abs=1000), values) for stamp, values in EXPECTED
    ]
    with pytest.raises(UserError, match=r"bad.mf4 is damaged"):
        read("bad.mf4", b"MDF     4.10")


def test_screen_layout_without_times_says_how_to_record(read):
    with pytest.raises(UserError, match="has no times"):
        read("a.log", "  can0  123   [2]  00 11\n")


def test_one_id_on_two_buses_is_never_mixed(read):
    with pytest.raises(UserError, match="on both channel 1 and channel 2"):
        read("peak.trc", TRC, profile=PROFILE.replace("channel: can0", ""))
    assert read("peak.trc", TRC, profile=PROFILE.replace("can0", "can0\n    log_channel: 2")) == [
        (30_000_000, {"a": 0x77})
    ]


@pytest.mark.parametrize(
    ("name", "sound", "damaged"),
    [
        ("epoch.log", "123   [2]  00 11", "923   [2]  00 11"),
        ("absolute.asc", "d 2 00 11", "d -1 00 11"),
        ("absolute.asc", "123             Rx   d 2 00 11  Length", "1_23 Rx d 2 00 11\n//"),
        ("peak.trc", "2    00 11", "-14    00 11"),
        ("peak.trc", "0.000 DT 1      0123", "0.000 DT 1      -123"),
        ("peak.trc", " 0.000 DT", " 0.000 D7"),
    ],
)
def test_frame_that_no_bus_can_carry_is_a_damaged_line(read, play, name, sound, damaged):
    assert read(name, LOGS[name][0].replace(sound, damaged, 1)) == EXPECTED[1:]
    assert any("damaged" in what for what in play.findings.skipped)


@pytest.mark.parametrize("name", ["EEC1", "ACC"])
def test_asc_message_name_of_hexadecimal_letters_is_no_id(read, name):
    assert read("a.asc", asc("absolute", TIMES).replace("Alpha", name)) == EXPECTED


@pytest.mark.parametrize("cut", ["291 Rx d 2 0 3", "Alpha Rx d 2 0 34 ID = 291"])
def test_decimal_number_at_a_cut_is_not_trusted(read, play, cut):
    text = f"base dec timestamps absolute\n0.0 1 291 Rx d 2 0 17\n0.1 1 {cut}"
    assert read("a.asc", text, 0) == EXPECTED[:1]
    assert any("damaged" in what for what in play.findings.skipped)


def test_damaged_header_is_not_guessed_at(read, caplog):
    with pytest.raises(UserError, match="line 2: this should read like"):
        read("a.asc", asc("relatve", PAUSES))
    with pytest.raises(UserError, match="the columns lack"):
        read("a.trc", TRC.replace("I,d,R,L,D", "D,d,R,L,I"))
    assert read("a.asc", asc("absolute", TIMES, "Tue Nov 14"), 0) == EXPECTED
    assert "line 1: 'date" in caplog.text
