import math

import pytest

from fusion_core import DataContainer, SimulatedClock, UserError
from fusion_core.data.units import conversion, si_unit
from fusion_core.profile.profile import Profile

SAMPLE = """\
extends: truck  # Größe
vehicle: {wheelbase: 3900 mm}
sensors:
  corner_radar:
    role: radar
    mount: {x: 4.9, y: -12e-1, yaw: -45 deg}
    keep: 10 s
"""


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.encode(),
        SAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        ("---\n" + SAMPLE.replace("-45 deg", "-45°").rstrip()).encode(),
    ],
)
def test_profile_extends_the_default_however_it_was_saved(profile_of, saved):
    profile = profile_of(saved)
    radar = profile.sensors["corner_radar"]
    assert (profile.vehicle.wheelbase, profile.vehicle.width) == pytest.approx((3.9, 2.55))
    assert (radar.role, radar.mount.y, radar.mount.yaw) == (
        "radar",
        -1.2,
        pytest.approx(-math.pi / 4),
    )
    assert profile.plugins == Profile("truck").plugins


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "vehicle:\n  wheelbse: 3",
            r"line 2: vehicle.wheelbse: unknown key. Did you mean 'wheelbase'",
        ),
        ("plugin: {}", r"line 1: plugin: unknown key. Did you mean 'plugins'"),
        ("sensors:\n  a: {mount: {jaw: 1}}", r"line 2: sensors.a.mount.jaw: .*Did you mean 'yaw'"),
        ("sensors:\n  a: {mont: {}}", r"line 2: sensors.a.mont: .*Did you mean 'mount'"),
        ("sensors:\n  a: {role: rader}", r"line 2: .*Did you mean 'radar'"),
        ("sensors:\n  a: {from: nowhere}", r"line 2: sensors.a.from: no adapter 'nowhere'"),
        ("sensors:\n  a: {mount: {yaw: 45}}", r"for degrees write '45 deg'"),
        ("vehicle:\n  width: 2,55", r"line 2: vehicle.width: '2,55' is not a number"),
        ("vehicle:\n  width: 2 kg", r"'kg' cannot be converted to 'm'"),
        ("vehicle:\n  width: -2", r"greater than 0"),
        ("vehicle:\n  width: .nan", r"finite"),
        ("vehicle:\n  width: true", r"should be a number"),
        ("vehicle:\n  width:2", r"line 1: vehicle: .*a space after ':'"),
        ("vehicle:\n\twidth: 2", r"line 2: .*indented with spaces"),
        ("vehicle: {}\nvehicle: {}", r"line 2: found duplicate key"),
        ("", r"starts with 'extends: truck'"),
        ("extends: truk", r"line 1: extends: .*Did you mean 'truck'"),
        ("extends: truck\nplugins: {dead_reckonig: false}", r"line 2: .*mean 'dead_reckoning'"),
        ("extends: vehicle.yaml", r"extends itself"),
        ("plugins:\n  p: {file: $NEVER_SET/p.py}", r"environment variable NEVER_SET is not set"),
        ("a: &a [*a]", r"vehicle.yaml"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12)),
            "keys",
        ),
        ("# Größe".encode("cp1252"), r"UTF-8"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_mistake_is_named_with_its_place(profile_of, text, message):
    with pytest.raises(UserError, match=message):
        profile_of(text)


def test_path_is_relative_to_the_profile_that_names_it(tmp_path, monkeypatch):
    (tmp_path / "fleet").mkdir()
    for name, text in {
        "fleet/base.yaml": "plugins: {a: {file: a.py}}",
        "fleet/a.py": "",
        "fleet/b.py": "",
        "mine.yaml": "extends: fleet\\base.yaml\nplugins: {b: {file: '${FLEET}/b.py'}}",
    }.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("FLEET", "fleet")
    files = [entry.file for entry in Profile(str(tmp_path / "mine.yaml")).plugins.values()]
    assert files == [tmp_path / "fleet/a.py", tmp_path / "fleet/b.py"]


def test_false_removes_an_inherited_entry_and_nothing_keeps_it(profile_of):
    left = profile_of("extends: truck\nplugins: {dead_reckoning: false}").plugins
    assert Profile("truck").plugins.keys() - left.keys() == {"dead_reckoning"}
    assert "dead_reckoning" in profile_of("extends: truck\nplugins:\n").plugins
    assert "other" in profile_of("plugins:\n  other:\n").plugins


def test_keep_bounds_each_sensor_over_the_common_restriction(profile_of):
    profile = profile_of("keep: {count: 8}\nsensors: {a: {keep: 2 s}, b: {keep: {bytes: 1 kB}}}")
    store = profile.make_store(SimulatedClock(100 * 10**9))
    store.insert_many(DataContainer(name, n * 10**9, {}) for name in "abc" for n in range(20))
    assert [each.stored for each in store.sensors()] == [3, 2, 8]


@pytest.mark.parametrize(
    ("unit", "si", "one"),
    [
        ("km/h", "m/s", 1 / 3.6),
        ("kph", "m/s", 1 / 3.6),
        ("mph", "m/s", 0.44704),
        ("°/s", "rad/s", math.pi / 180),
        ("deg/sec", "rad/s", math.pi / 180),
        ("rpm", "rad/s", math.tau / 60),
        ("m/s2", "m/s^2", 1),
        ("m/s²", "m/s^2", 1),
        ("g", "m/s^2", 9.80665),
        ("Nm", "N*m", 1),
        ("%", "", 0.01),
        ("degF", "degC", -17.22222),
        ("gears", "gears", 1),
    ],
)
def test_units_as_dbc_files_spell_them(unit, si, one):
    assert si_unit(unit) == si
    assert sum(conversion(unit, si)) == pytest.approx(one)


@pytest.mark.parametrize(("source", "target"), [("Hz", "rad/s"), ("%", "rad"), ("9**9**9", "m")])
def test_conversion_that_would_be_a_guess_is_refused(source, target):
    with pytest.raises(ValueError, match=r"cannot be converted|not a known unit"):
        conversion(source, target)
