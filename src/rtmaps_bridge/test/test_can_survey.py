"""`fusion inspect --dbc`, and the profile that it writes."""

from pathlib import Path

import pytest
from standard_messages import write_bag

from fusion_core import UserError
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.cli.inspect import inspect
from fusion_core.profile.profile import Profile

DBC = """\
BO_ 16 wheels: 3 X
 SG_ Page M : 0|8@1+ (1,0) [0|0] "" X
 SG_ No : 8|8@1- (0.5,0) [0|0] "km/h" X
 SG_ Odd m1 : 16|8@1+ (1,0) [0|0] "mg" X
 SG_ Never m7 : 16|8@1+ (1,0) [0|0] "" X
 SG_ 4WD : 16|8@1+ (1,0) [0|0] "" X
BO_ 17 SILENT: 1 X
 SG_ S : 0|8@1+ (1,0) [0|0] "" X
VAL_ 16 No 127 "SNA" ;
"""
FRAMES = ["010#00F800", "010#017F05", "010#002400", "010#014809"]


def log(frames, bus="can0", start=100):
    return "".join(f"({start + n / 20:.6f}) {bus} {each}\n" for n, each in enumerate(frames))


@pytest.fixture
def survey(tmp_path, monkeypatch, capsys):
    """Gives the lines shown, and the last values that the written profile reads."""
    monkeypatch.chdir(tmp_path)

    def survey(*logs, dbc=DBC):
        Path("my bus.dbc").write_text(dbc)
        paths = [
            each if isinstance(each, Path) else Path(f"{n}.log") for n, each in enumerate(logs)
        ]
        for path, text in zip(paths, logs, strict=True):
            if not path.exists():
                path.write_text(text)
        inspect(paths, dbc=[Path("my bus.dbc")], write_profile=Path("new/mine.yaml"))
        values = {}
        for _, report in RecordedInput(paths[:1], Profile("new/mine.yaml")):
            values.setdefault(report.sensor, {}).update(report)
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()], values

    return survey


def test_every_signal_is_shown_with_its_rate_and_range_and_the_profile_reads_it(survey):
    lines, values = survey(log([*FRAMES, "099#00"]))
    assert {*lines} >= {
        "1 of the database's 2 messages are in the input.",
        "wheels can0 id 0x010 4 20.0 Hz",
        "wheels.No 3 15.0 Hz -4 36 km/h",
        "wheels.Odd 2 10.0 Hz 5 9 mg",
        "wheels.Never 0",
        "can0 id 0x099 1",
    }
    assert any(line.startswith("wheels.4WD my bus.dbc, line 6") for line in lines)
    assert values == {"bus_can0_wheels": pytest.approx({"Page": 1, "No": 10, "Odd": 9})}


def test_pause_between_two_logs_is_no_part_of_a_rate(survey):
    assert "wheels can0 id 0x010 8 20.0 Hz" in survey(log(FRAMES), log(FRAMES, start=900))[0]


def test_clock_that_starts_again_is_no_part_of_a_rate(survey, capsys):
    with pytest.raises(UserError, match="time goes back"):
        survey(log(FRAMES * 3) + log(FRAMES * 3, start=50))
    assert "24 20.0 Hz" in " ".join(capsys.readouterr().out.split())


def test_two_buses_are_kept_apart(survey):
    _, values = survey(log(FRAMES) + log(["010#001200"], "can1", 100.3))
    speeds = {name: each["No"] for name, each in values.items()}
    assert speeds == pytest.approx({"bus_can0_wheels": 10, "bus_can1_wheels": 2.5})


def test_frames_in_a_bag_are_surveyed_too(survey, tmp_path):
    frame = {"id": 17, "dlc": 1, "data": [6] * 8}
    lines, values = survey(write_bag(tmp_path / "bag", [("/rx", "can_msgs/msg/Frame", frame)] * 3))
    assert "SILENT.S 3 100.0 Hz 6 6" in lines
    assert values == {"SILENT": {"S": 6}}


def test_j1939_database_is_matched_by_pgn_for_each_sender(survey):
    dbc = f'BO_ {0x98FEF5FE} AMB: 8 X\n SG_ P : 0|8@1+ (0.5,0) [0|125] "kPa" X\n'
    frames = [f"18FEF5{each}FFFFFFFFFFFFFF" for each in ("00#C8", "00#FF", "21#C6")]
    lines, values = survey(log(frames), dbc=dbc)
    assert {*lines} >= {"AMB.P 1 10.0 Hz 100 100 kPa", "AMB can0 id 0x18FEF521 1"}
    assert values["AMB"]["P"] == pytest.approx(99_000)


def test_database_of_another_bus_is_refused_with_what_was_seen(survey):
    with pytest.raises(UserError, match=r"No message of my bus.dbc .* can0 id 0x123 \(1\)"):
        survey(log(["123#00"]))


def test_profile_is_never_overwritten(survey):
    survey(log(FRAMES))
    with pytest.raises(UserError, match="exists already"):
        survey(log(FRAMES))
