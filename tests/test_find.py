"""`fusion find`: what a condition means, and what is said of a wrong one."""

import shlex

import pytest
from commands import START_NS, exported, in_process, write_bag
from typer.testing import CliRunner

from fusion_core import DataContainer, UserError
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.cli.main import app
from fusion_core.data import topics
from fusion_core.data.container import with_origin
from fusion_core.data.origin import Origin
from fusion_core.wire.codec import Codec

UNITS = {"speed": "m/s", "gap": "m", "x": "m", "y": "m", "latitude": "deg", "angle": "rad"}
STATES = {0: "watching", 30: "warning", 31: "watching", 32: "braking", 80: "watching"}


def drive(length_s=20):
    """The speed is the time, and the gap shrinks from 20 m until the lead goes at 15 s."""
    for step in range(length_s * 10 + 1):
        t = step / 10
        sent = {
            "wheels": {"speed": t},
            "lead": {"present": True, "gap": 20 - t} if t < 15 else {"present": False},
            "radar": {"x": [30 - t, 5.0], "y": [0.5, -9.0]} if t < 18 else {"x": [], "y": []},
            "shadow.new.count": {"n.total": step},
            "odd name": {"a-b": t},
        }
        sent |= {"gnss": {"latitude": 48.5}} if step % 10 == 0 and not 5 < t < 12 else {}
        sent |= {"steering": {"angle": 0.2}, "counter": {"n": step}} if t <= 4 else {}
        # As from a CAN bus, in frames of their own.
        sent |= {"driver": {"brake": 2 <= t < 3} if step % 2 == 0 else {"turn_signal": 1}}
        sent |= {"aeb": {"state": STATES[step], "active": True}} if step in STATES else {}
        for sensor, values in sent.items():
            yield DataContainer(sensor, START_NS + step * 10**8, values, UNITS)


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("find") / "a drive", drive())


def run(*arguments):
    return CliRunner().invoke(app, ["find", *map(str, arguments)], catch_exceptions=False)


def found(path, condition, *more):
    done = run(path, "--where", condition, *more)
    lines = [shlex.split(line) for line in done.stdout.splitlines()]
    assert done.exit_code == (0 if lines else 1)
    assert all([line[0], line[1], line[3]] == [str(path), "--from", "--to"] for line in lines)
    return [(float(line[2]), float(line[4])) for line in lines]


@pytest.mark.parametrize(
    ("condition", "stretches"),
    [
        ("wheels.speed > 19 km/h and lead.gap < 10", [(10.1, 15)]),
        (
            "wheels.speed < 1 or wheels.speed >= 19 and not wheels.speed > 19.5",
            [(0, 1), (19, 19.6)],
        ),
        ("(wheels.speed < 1 or wheels.speed >= 19) and wheels.speed > .5", [(0.6, 1), (19, 20)]),
        ("2 <= wheels.speed < 3e0", [(2, 3)]),
        ("abs(-wheels.speed + 2 * 3 - 1) <= 1 m/s", [(4, 6.1)]),
        ("lead.gap / wheels.speed < 1500 ms", [(8.1, 15)]),
        ("lead.gap<1s*wheels.speed+100cm", [(9.6, 15)]),
        ("wheels.speed * wheels.speed / lead.gap > 1 g", [(10, 15)]),
        ("max(wheels.speed, 3, 2) == 3", [(0, 3.1)]),
        ("wheels.speed == 36 km/h", [(10, 10.1)]),
        ("lead.gap / 36 km/h < 1", [(10.1, 15)]),
        ("wheels.speed > 99", []),
        ("not lead.present", [(15, 20)]),
        ("lead.present == false", [(15, 20)]),
        ("lead.gap != 10", [(0, 10), (10.1, 15)]),
        ("not lead.gap < 10", [(0, 10.1), (15, 20)]),
        ("driver.brake and driver.turn_signal == 1", [(2, 3)]),
        ("shadow.new.count.n.total == 7", [(0.7, 0.8)]),
        ("`odd name.a-b` < 1", [(0, 1)]),
        # A state holds, and a sensor that is silent is neither above nor below anything.
        ('aeb.state == "braking"', [(3.2, 8)]),
        ("aeb.state != 'braking' and aeb.active", [(0, 3.2), (8, 20)]),
        ("steering.angle > 10 deg", [(0, 4.5)]),
        ("not steering.angle > 1", [(0, 4.5)]),
        ("steering.angle > 1 or wheels.speed > 19", [(19.1, 20)]),
        ("counter.n > 30", [(3.1, 4.5)]),
        ("gnss.latitude > 48", [(0, 8), (12, 20)]),
        ("not has(gnss.latitude)", [(8, 12)]),
        ("not actuator.warning.level >= 1", [(0, 20)]),
        ("actuator.warning.level >= 1", []),
        # Arrays.
        ("radar.x < 20 and wheels.speed < 99 and abs(radar.y) < 2", [(10.1, 18)]),
        ("any(radar.x < 20) and any(abs(radar.y) < 2)", [(0, 18)]),
        ("not any(radar.x < 20)", [(18, 20)]),
        ("all(radar.x < 20 m)", [(10.1, 20)]),
        ("radar.x < 1 or wheels.speed >= 19", [(19, 20)]),
        ("max(radar.x) - min(radar.x) < 10", [(15.1, 18)]),
        ("count(radar.x) == 0", [(18, 20)]),
        ("count(radar.x < 15) >= 2", [(15.1, 18)]),
    ],
)
def test_condition_holds_in_these_stretches(bag, condition, stretches):
    assert found(bag, condition) == stretches


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("wheel.speed > 1", "no sensor 'wheel'. Did you mean 'wheels'"),
        ("wheels.sped > 1", "'wheels' has no key 'sped'. Did you mean 'speed'"),
        ("actuator.warning.levl > 1", "Did you mean 'level'"),
        ("actuator.warnin.level > 1", "Did you mean 'actuator.warning'"),
        ("actuator.warning > 1", "is a sensor. Add one of its keys"),
        ("speed > 1", "'speed' is no key"),
        ("abss(wheels.speed) > 1", "Did you mean 'abs'"),
        ("wheels.speed > 60 km", "'wheels.speed' is in m/s, and '60 km' is in km"),
        ("lead.gap < 2 * wheels.speed", "The units do not fit"),
        ("counter.n > 2 m", "'counter.n' has no unit"),
        ("wheels.speed > 60 blah", "'blah' is not a known unit"),
        ("wheels.speed", "not true or false"),
        ("aeb.state > 1", "is a text"),
        ("wheels.speed == 'fast'", "is a text"),
        ("wheels.speed = 1", "write '==' instead"),
        ("wheels.speed > 1 && lead.present", "write 'and' instead"),
        ("(wheels.speed > 1", r"'\)' should come here, not the end"),
        ("wheels.speed > and", "a value should come here, not 'and'"),
        ("aeb.state == 'x", "never closed"),
        ("", "a value should come"),
        ("1 < 2", "names no key"),
        ("__import__('os').system('true')", "no function '__import__'"),
        ("wheels.speed ** 99 > 1", "a value should come"),
        ("0 < (0 < wheels.speed < 1) < 2", "between two others"),
        pytest.param("(" * 99 + "lead.present" + ")" * 99, "nested over", id="brackets"),
        pytest.param("not " * 99 + "lead.present", "nested over", id="nots"),
        pytest.param("1+" * 999 + "lead.gap", "over 400 parts", id="sum"),
        pytest.param("1" * 10**6, "characters long", id="huge"),
    ],
)
def test_wrong_condition_is_refused_with_the_cause(bag, condition, message):
    with pytest.raises(UserError, match=message):
        run(bag, "--where", condition)


def test_longest_condition_is_computed(bag):
    assert found(bag, "0+" * 197 + "wheels.speed < 1", "--to", 2) == [(0, 1)]


def test_drive_without_a_lead_has_no_small_gap(tmp_path):
    path = write_bag(tmp_path / "b", [DataContainer("lead", START_NS, {"present": False})])
    assert found(path, "lead.gap < 10") == []


def test_misspelt_text_is_pointed_out(bag):
    assert "Did you mean 'braking'" in run(bag, "--where", "aeb.state == 'brakng'").stderr


def test_stretch_and_least_duration_narrow_the_search(bag):
    condition = "aeb.state == 'watching'"
    assert found(bag, condition, "--min-duration", 3) == [(0, 3), (8, 20)]
    assert found(bag, condition, "--join", 0.1, "--min-duration", 3.1) == [(0, 3.2), (8, 20)]
    assert found(bag, condition, "--from", 1, "--to", 9) == [(1, 3), (3.1, 3.2), (8, 9)]
    with pytest.raises(UserError, match=r"ends at 20.0 s"):
        found(bag, condition, "--from", 21)


def test_state_from_long_before_the_stretch_holds_and_other_sensors_are_not_decoded(
    tmp_path, monkeypatch
):
    reports = [DataContainer("wheels", START_NS + n * 10**9, {"speed": 1.0}) for n in range(999)]
    reports.insert(6, DataContainer("aeb", START_NS + 5 * 10**9, {"state": "off"}))
    path, decode, decoded = write_bag(tmp_path / "b", reports), Codec.decode, []
    monkeypatch.setattr(Codec, "decode", lambda *a: decoded.append(decode(*a)) or decoded[-1])
    assert found(path, "aeb.state == 'off'", "--from", 900) == [(900, 998)]
    # Each look at the run's start takes one.
    assert len(decoded) < 10


def test_command_is_found_from_its_start_until_it_lapses(tmp_path):
    def decision(at_ns):
        report = DataContainer("actuator.warning", at_ns, {"level": 2})
        return with_origin(report, Origin("gate", expires_ns=at_ns + 150_000_000))

    with BagWriter(tmp_path / "b", {}) as bag:
        for step in range(30):
            at_ns = START_NS + step * 10**8
            bag.write(topics.DATA, at_ns, DataContainer("wheels", at_ns, {"speed": 1.0}))
            if 10 <= step <= 12:
                bag.write(topics.ACTUATORS, at_ns, decision(at_ns))
    assert found(tmp_path / "b", "actuator.warning.level >= 1") == [(1, 1.35)]


def test_line_is_the_arguments_for_that_stretch(bag):
    line = in_process("find", bag, "--where", "3 <= wheels.speed < 3.15")
    speeds = [
        each["values"]["speed"] for each in exported(*shlex.split(line), "--sensor", "wheels")
    ]
    assert speeds == [3.0, 3.1, 3.2]


def test_folder_is_searched_drive_by_drive_and_a_damaged_one_stops_nothing(tmp_path):
    write_bag(tmp_path / "a", drive(2))
    write_bag(tmp_path / "c", drive(4))
    write_bag(tmp_path / "d", [each for each in drive(4) if each.sensor == "wheels"])
    (tmp_path / "b.mcap").write_text("no bag")
    done = run(tmp_path, "--where", "lead.gap < 19", "--vehicle", "simulated")
    assert done.stdout.splitlines() == [
        f"{tmp_path / name} --from 1.100 --to {end}.000 --vehicle simulated"
        for name, end in (("a", 2), ("c", 4))
    ]
    assert done.exit_code == 2
    assert f"error: {tmp_path / 'b.mcap'}" in done.stderr
    assert "lead.gap is missing from 1 of 3 drives" in done.stderr
    with pytest.raises(UserError, match=r"No drive has lead.gapp"):
        run(tmp_path, "--where", "lead.gapp < 19")
