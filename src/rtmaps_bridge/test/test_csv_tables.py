import gzip
import math
import re
from pathlib import Path

import pytest

from fusion_core import UserError
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.profile.profile import Profile

S = 10**9
START_NS = 1_646_380_800 * S  # 2022-03-04 08:00:00 UTC
SENSORS = "{wheels: {from: logger, keys: {speed: Speed}}, load: {from: logger, keys: {mass: Mass}}}"
TABLE = """\
Time [s],Note,Speed [km/h],Mass [kg]
0.5,start,54.0,18250.5
0.75,,-4.5,18250
1.25,end,90,
"""
EXPECTED = [
    (0.5, {"speed": pytest.approx(15)}),
    (0.5, {"mass": 18250.5}),
    (0.75, {"speed": pytest.approx(-1.25)}),
    (0.75, {"mass": 18250}),
    (1.25, {"speed": pytest.approx(25)}),
]
GERMAN = TABLE.replace(",", ";").replace(".", ",")


def profile(settings="", sensors=SENSORS):
    return f"adapters: {{logger: {{type: table, {settings}}}}}\nsensors: {sensors}\n"


@pytest.fixture
def read(play):
    def read(text, settings="", sensors=SENSORS, start_ns=0, name="a.csv"):
        reports = play({name: text, "vehicle.yaml": profile(settings, sensors)})
        return [((each.stamp_ns - start_ns) / S, dict(each)) for each in reports]

    return read


def timed(*times, head="Time"):
    return f"{head};Speed [m/s];Mass [kg]\n" + "".join(f"{each};2.5;\n" for each in times)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", " , "),
        TABLE.replace("\n", ",\n"),
        TABLE.replace("\n", ",\n").replace("],\n", "]\n"),
        TABLE.replace("\n", "\n\n,,,\n# paused\n"),
        TABLE.replace("0.75", TABLE.splitlines()[0] + "\n0.75"),
        TABLE.replace("start", '"one, ""two""\nthree"'),
        TABLE.replace("Speed [km/h]", '"SPEED\n(km/h)"'),
        TABLE.replace("-4.5", "\N{MINUS SIGN}4.5").replace("18250.5", '"18,250.5"'),
        "Time,Note,Speed,Mass\ns,1,[km/h],kg\n" + TABLE.partition("\n")[2],
        'Test track; run 7\n"Speed" and Time, as logged\nDriver,7\n\n' + TABLE,
        "# " + TABLE,
        "sep=;\n" + GERMAN,
        GERMAN.replace("18250,5", "18.250,5").replace("18250", "18\N{NO-BREAK SPACE}250"),
        re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', TABLE),
    ],
)
def test_table_as_people_save_it_gives_the_same(read, play, caplog, text):
    assert read(text) == EXPECTED
    assert caplog.text == ""
    assert play.findings.unused == {"column Note": 3}


def test_gzipped_table(read):
    assert read(gzip.compress(TABLE.encode()), name="a.CSV.gz") == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encoding_is_asked_for(read, encoding):
    text = "Time [s],Yaw [°/s]\n1,180\n".encode(encoding)
    sensors = "{turn: {from: logger, keys: {rate: Yaw}}}"
    with pytest.raises(UserError, match="'encoding'"):
        read(text, sensors=sensors)
    assert read(text, f"encoding: {encoding}", sensors) == [(1, {"rate": pytest.approx(math.pi)})]


@pytest.mark.parametrize(
    ("text", "as_decimal", "as_grouping"),
    [
        ("Time [s];Speed [m/s];Mass [kg]\n1;;18.250\n", ".", ","),
        ("Time [s];Speed [m/s];Mass [kg]\n1;;18,250\n", ",", "."),
        ('Time [s],Speed [m/s],Mass [kg]\n1,,"18,250"\n', ",", "."),
    ],
)
def test_mark_that_may_group_thousands_is_not_guessed(read, text, as_decimal, as_grouping):
    with pytest.raises(UserError, match=r"line 2: the mark in '18.250' .*decimal"):
        read(text)
    assert read(text, f"decimal: '{as_decimal}'") == [(1, {"mass": 18.25})]
    assert read(text, f"decimal: '{as_grouping}'") == [(1, {"mass": 18250})]


def test_other_numbers_show_the_decimal_mark(read):
    assert read("Time [s];Speed [m/s];Mass [kg]\n0,5;;18,250\n") == [(0.5, {"mass": 18.25})]
    with pytest.raises(UserError, match=r"the mark in '18\.250'"):
        read("Time [s];Speed [m/s];Mass [kg]\n0,5;;18.250\n")


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (timed("1646380800.123456789", head="Time (s)"), ""),
        (timed("1646380800123456789", head="stamp_ns"), ""),
        (timed("1646380800123,456789", head="Clock"), "time: {column: Clock, unit: ms}"),
        (timed("2022-03-04T08:00:00.123456789Z"), ""),
        (timed("2022-03-04 04:30:00,123456789-03:30"), ""),
        (timed("2022-03-04;08:00:00.123456789", head="Date;Time"), "time: [Date, Time]"),
    ],
)
def test_time_is_exact(play, text, settings):
    (report,) = play({"a.csv": text, "vehicle.yaml": profile(settings)})
    assert report.stamp_ns == START_NS + 123_456_789


def test_date_in_a_format_of_its_own_and_time_of_day(read):
    settings = "time: {format: '%d/%m/%Y %H:%M:%S.%f'}"
    assert read(timed("04/03/2022 08:00:01.5"), settings, start_ns=START_NS)[0][0] == 1.5
    assert read(timed("8:00:01.5"))[0][0] == 28_801.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (timed("3.5"), "have no unit"),
        (timed("04/03/2022 08:00:01"), "Give the adapter its format"),
        (timed("2022-03-04 08:00"), "with seconds"),
        (timed("00:01.5"), "Give the adapter its format"),
        (timed("1.64638E+09", head="Time [s]"), "have lost digits"),
        (timed("1646380800123", head="Time [s]"), "If the unit is ms"),
        (timed("1", head="Clock"), "which column is its time"),
        (timed("2022-03-04;08:00:01", head="Date;Time"), r"time: \[DATE, TIME\]"),
        (timed(*range(40, 0, -2), head="Time [s]"), "line 3: time goes back"),
        (TABLE.replace("54.0", "54 km/h"), "line 2: '54 km/h' in the column .* is no number"),
        (TABLE.replace("54.0", "5_4"), "'5_4'"),
        (TABLE.replace(" [km/h]", ""), "line 2: sensors.wheels.keys.speed: .* it has no unit"),
        (TABLE.replace("Note", "Speed [mph]"), "may be column 2 .* or 3"),
        (TABLE.replace("start", '"start'), "line 2: .* Mend the quotes"),
        (TABLE + "Time [s],Note,Mass [kg],Speed [km/h]\n2,,3,4\n", "line 5: another table"),
        (TABLE.partition("\n")[2], "no row of column names"),
        (TABLE.replace("Speed", "Sped").replace("Mass", "M"), "lacks 'Speed'.*Sped"),
        ("", "no row of column names"),
    ],
)
def test_what_is_not_certain_is_refused_by_name(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("row", "counted"),
    [
        ("0.6,,54,0,18250", "4 cells"),
        ("0.6,,54,0,", "4 cells"),
        ("0.6,54,18250", "4 cells"),
        ("Total,,54,18250", "time is missing"),
        ("9e9,,54,18250", "damaged time"),
        ("0.6,,NaN,", "no value"),
        ("0.6,,#N/A,", "no value"),
        ("0.6,,-999.0,", "no value"),
        ("0.6,,ERR,", "no value"),
    ],
)
def test_damaged_row_is_counted_and_loses_no_other(read, play, caplog, row, counted):
    assert read(TABLE.replace("0.75", row + "\n0.75"), "missing: [-999, ERR]") == EXPECTED
    (what,) = play.findings.skipped
    assert counted in what
    assert "line 3" in caplog.text


@pytest.mark.parametrize(
    ("text", "sensors", "warning"),
    [
        (re.sub(r"18250.*", "", TABLE), SENSORS, "has no value for load.mass"),
        (TABLE.rstrip(), SENSORS, "If it was cut off"),
        (TABLE.replace("0.75", "0.5"), SENSORS, "several values of 'wheels' at one time"),
        (TABLE, SENSORS.replace("Speed", "{column: Speed, unit: mph}"), "in km/h, but .* in mph"),
        (TABLE, SENSORS.replace("Mass", "Mas"), "has no column 'Mas'"),
    ],
)
def test_what_may_be_wrong_is_said(read, caplog, text, sensors, warning):
    read(text, sensors=sensors)
    assert re.search(warning, caplog.text)


def test_without_a_mapping_the_columns_are_listed(play):
    with pytest.raises(UserError, match=r"(?s)Time \[s\], Note, Speed .*type: table"):
        play({"a.csv": "Run 7\n" + GERMAN})


def test_switches_names_and_text(read):
    keys = "{brake: Brake, turn_signal: {column: Lever, values: {L: 1, R: -1, 0: 0}}}"
    sensors = f"{{driver: {{from: logger, keys: {keys}}}, log: {{from: logger, keys: "
    sensors += "{lever: {column: Lever, text: true}}}}"
    assert read("t [s];Brake;Lever\n1;TRUE;R\n2;0;0,0\n", sensors=sensors) == [
        (1, {"brake": True, "turn_signal": -1}),
        (1, {"lever": "R"}),
        (2, {"brake": False, "turn_signal": 0}),
        (2, {"lever": "0,0"}),
    ]


def test_position_waits_for_both_halves_and_for_its_flag(read):
    text = "t [s],Lat [deg],Lon [deg],Fix\n1,0,0,0\n2,,,3D\n2.25,57.5,,\n2.28125,,12,\n5,58,13,\n"
    sensors = "{gnss: {from: logger, when: {Fix: 3D}, keys: {latitude: Lat, longitude: Lon}}}"
    assert read(text, sensors=sensors) == [(2.28125, {"latitude": 57.5, "longitude": 12})]


def test_rows_of_one_time_are_one_mounted_scan(read):
    text = "t [s],X [m],Y [cm],Ok\n1,30,150,1\n1,9,9,0\n1,45,-50,1\n1.5,9,9,0\n2,29,100,1\n"
    sensors = "{radar: {from: logger, mount: {x: 4}, when: {Ok: 1}, keys: {x: X, y: Y}}}"
    scans = [(t, scan["x"].tolist(), scan["y"].tolist()) for t, scan in read(text, sensors=sensors)]
    assert scans == [(1, [34, 49], [1.5, -0.5]), (1.5, [], []), (2, [33], [1])]


def test_each_file_feeds_its_own_sensors_and_local_time_needs_a_shift(tmp_path, caplog):
    files = {
        "a.csv": "Time,Speed [m/s]\n2022-03-04 09:00:00,7\n2022-03-04 09:00:01,8\n",
        "b.csv": "Time,Mass [t]\n2022-03-04 09:00:00.5,18\n",
        "c.csv": "Time,Mass [t]\n2022-03-04 08:00:00.5Z,18\n",
        "vehicle.yaml": profile(),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    def values(*names):
        source = RecordedInput(
            [tmp_path / n for n in names], Profile(str(tmp_path / "vehicle.yaml"))
        )
        return [report.at(0) for _, report in source]

    assert values("a.csv", "b.csv") == values("a.csv@-1h", "c.csv") == [7, 18_000, 8]
    assert caplog.text == ""
    with pytest.raises(UserError, match=r"a\.csv@-1h"):
        values("a.csv", "c.csv")


def test_manuals_example(play):
    page = (Path(__file__).parents[3] / "docs/tables.md").read_text()
    table, vehicle = (re.search(rf"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("csv", "yaml"))
    reports = play({"drive.csv": table, "vehicle.yaml": vehicle})
    assert [dict(each) for each in reports[:4]] == [
        {"speed": pytest.approx(20)},
        {"yaw_rate": pytest.approx(math.radians(-1.5))},
        {"brake": False},
        {"latitude": 48.1372, "longitude": 11.5756},
    ]
    assert (len(reports), reports[-1]["brake"]) == (7, True)
