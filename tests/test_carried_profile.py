"""A bag carries its profile, and nothing that the user did not name comes of that."""

import json
import os

import pytest
from commands import START_NS, circle, exported, fusion, in_process, write_bag

from fusion_core import DataContainer, UserError
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.bags.notes import profile_for, profile_to_run, run_notes
from fusion_core.data import topics
from fusion_core.profile.profile import Profile

TRUCK = """\
extends: simulated
vehicle: {bumper: 6200 mm, width: 2.4}
actuators: {acceleration: {limits: {demand: [-4.5, 1]}}}
plugins:
  free_space: false
  emergency_braking: {parameters: {deceleration: 5.5}}
"""
PLUGIN = """\
from pathlib import Path
from fusion_core import *
Path(__file__).with_name("ran").touch()

class P(Plugin):
    gain = Parameter(1.0)

    @on("wheels")
    def take(self, wheels):
        self.system.store("scaled", {"speed": wheels["speed"] * self.gain})
"""


def noted_bag(path, notes):
    with BagWriter(path, notes) as bag:
        for report in circle(0.3):
            bag.write(topics.DATA, report.stamp_ns, report)
    return path


def carrying(path, description):
    return noted_bag(path, {"profile": "theirs", "resolved_profile": json.dumps(description)})


def test_replaying_a_result_gives_the_same_without_the_profiles_file(tmp_path):
    (tmp_path / "mine.yaml").write_text(TRUCK)
    one, two, three = (tmp_path / name for name in ("one", "two", "three"))
    changes = ["--set", "emergency_braking.deceleration=4 m/s^2", "--without", "localization"]
    vehicle = ["--vehicle", tmp_path / "mine.yaml"]
    in_process("simulate", "slow_target", *vehicle, *changes, "--out", one)
    (tmp_path / "mine.yaml").unlink()
    in_process("replay", one / "replay.mcap", "--out", two)
    assert in_process("diff", one, two).startswith("No difference")
    requests = exported(two, "--sensor", "request.acceleration")
    assert min(each["values"].get("demand", 0) for each in requests) == -4
    profile = profile_for([tmp_path / "two@-1h"], None)
    assert (profile.name, profile.vehicle.bumper) == ("mine", pytest.approx(6.2))
    assert profile.actuators["acceleration"].limits["demand"].value.tightest == (-4.5, 1)
    in_process("replay", two, "--vehicle", "simulated", "--out", three)
    said = in_process("diff", two, three, status=1).splitlines()
    for line in (
        "The profile is 'mine' in A and 'simulated' in B.",
        "profile: vehicle.width is 2.4 in A and 2.55 in B.",
        "profile: plugins.free_space is only in B.",
    ):
        assert line in said


def test_plugin_from_a_file_runs_only_if_named_and_then_as_it_ran(tmp_path):
    (tmp_path / "p.py").write_text(PLUGIN)
    (tmp_path / "v.yaml").write_text("plugins: {tripled: {file: p.py, parameters: {gain: 3}}}")
    bag = write_bag(tmp_path / "bag", circle(0.3))
    fusion("run", bag, "--vehicle", "v.yaml", "--record", "live", cwd=tmp_path)
    (tmp_path / "ran").unlink()
    said = fusion("replay", "live", "--out", "without", cwd=tmp_path).stderr
    assert "'tripled', which is left out" in said
    assert not (tmp_path / "ran").exists()
    for name, option in (
        ("file", ["--plugin", tmp_path / "p.py"]),
        ("dir", ["--plugin-dir", tmp_path]),
    ):
        in_process("replay", tmp_path / "live", *option, "--out", tmp_path / name)
        assert exported(tmp_path / name, "--sensor", "scaled")[-1]["values"] == {"speed": 30}


def test_bag_runs_no_code_opens_no_device_and_writes_no_file(tmp_path):
    (tmp_path / "p.py").write_text(PLUGIN)
    (tmp_path / "base.yaml").write_text("plugins: {p: {file: p.py}}")
    file = str(tmp_path / "p.py")
    description = {
        "extends": str(tmp_path / "base.yaml"),
        "store": {"type": "sqlite", "path": str(tmp_path / "store.sqlite")},
        "adapters": {"bus": {"type": "can", "interface": "virtual", "channel": "test"}},
        "actuators": {"warning": {"to": "bus", "message": "LAMP"}},
        "results": {"pose": {"to": "bus"}},
        "plugins": {
            "a": {"file": file},
            "b": {"type": f"{file}:P"},
            "p.py": {},
            "p": {},
            "localization": {"file": file},
            "dead_reckoning": {},
        },
    }
    profile = profile_to_run([carrying(tmp_path / "bag", description)], None)
    assert list(profile.plugins) == ["dead_reckoning"]
    assert (profile.adapters, profile.results, profile.store.type) == ({}, {}, "memory")
    assert profile.actuators["warning"].adapter is None
    fusion("run", "bag", cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["bag", "base.yaml", "p.py"]


def test_bag_holds_no_secret_and_no_local_path(tmp_path):
    (tmp_path / "v.yaml").write_text(
        "adapters: {link: {type: rtmaps, secret: sesame-sesame-sesame}}\n"
        "sensors: {camera: {from: link, url: 'rtsp://me:sesame@camera'}}\n"
        "store: {type: own, dsn: sesame}\n"
        "plugins: {p: {file: sesame/p.py, parameters: {api_token: sesame, gain: 2}}}"
    )
    notes = json.dumps(run_notes(Profile(str(tmp_path / "v.yaml")), []))
    assert "sesame" not in notes
    assert "gain" in notes


def test_what_was_done_to_the_recorded_reports_is_not_done_again(tmp_path):
    sensors = {"wheels": {"stamps": "arrival", "delay": 0.2}}
    bag = carrying(tmp_path / "bag", {"stamps": "arrival", "sensors": sensors})
    assert not profile_to_run([bag], None).stamps_on_arrival("wheels")
    assert exported(bag, "--sensor", "wheels")[0]["stamp_ns"] == START_NS


@pytest.mark.parametrize("name", ["my_truck", "v.yaml"])
def test_old_bag_that_only_names_its_profile_asks_for_it_and_can_be_looked_at(
    tmp_path, monkeypatch, name
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "v.yaml").write_text("extends: truck")
    bag = noted_bag(tmp_path / "bag", {"profile": name})
    with pytest.raises(UserError, match=f"'{name}', and does not carry it.*--vehicle"):
        in_process("replay", bag, "--out", tmp_path / "out")
    assert len(exported(bag, "--sensor", "imu")) == 16
    in_process("replay", bag, "--vehicle", "v.yaml", "--out", tmp_path / "out")


def test_old_bag_that_names_a_bundled_profile_gets_it(tmp_path):
    bag = noted_bag(tmp_path / "bag", {"profile": "rav4"})
    assert profile_to_run([bag], None).vehicle.wheelbase == 2.65


@pytest.mark.parametrize("description", [[], {"sensors": {"a": 1}}, {"vehicle": {"wings": 2}}])
def test_unsound_profile_in_a_bag_asks_for_another(tmp_path, description):
    with pytest.raises(UserError, match="--vehicle"):
        profile_to_run([carrying(tmp_path / "bag", description)], None)


def test_recordings_that_need_different_profiles_ask_for_one(tmp_path):
    narrow, wide = (carrying(tmp_path / str(w), {"vehicle": {"width": w}}) for w in (2.3, 2.6))
    with pytest.raises(UserError, match="carry different profiles"):
        profile_to_run([narrow, wide], None)
    (tmp_path / "drive.log").touch()
    with pytest.raises(UserError, match="without its adapters"):
        profile_to_run([narrow, tmp_path / "drive.log"], None)
    usual = noted_bag(tmp_path / "usual", run_notes(Profile("simulated"), []))
    assert list(profile_to_run([usual, tmp_path / "drive.log"], None).adapters) == ["j1939", "ros"]


def test_delay_and_velocity_over_the_ground_count_once_in_a_replay_of_a_replay(tmp_path):
    (tmp_path / "v.yaml").write_text(
        "extends: truck\nsensors: {radar: {delay: 30 ms, velocity: ground}}"
    )
    scans = [
        DataContainer(
            "radar", START_NS + n * 10**8, {"x": [70.0 - 0.6 * n], "y": [0.0], "vx": [4.0]}
        )
        for n in range(1, 20)
    ]
    bag = write_bag(tmp_path / "bag", sorted([*circle(2), *scans], key=lambda each: each.stamp_ns))
    one, two = tmp_path / "one", tmp_path / "two"
    in_process("replay", bag, "--vehicle", tmp_path / "v.yaml", "--out", one)
    in_process("replay", one, "--out", two)
    assert in_process("diff", one, two).startswith("No difference")
    first = exported(two, "--sensor", "radar")[0]
    assert (first["stamp_ns"], first["values"]["vx"]) == (START_NS + 70_000_000, [-6.0])


def test_plugins_secret_parameter_is_in_no_file_of_a_result(tmp_path):
    (tmp_path / "p.py").write_text(
        "from fusion_core import Parameter, Plugin\n"
        "class P(Plugin):\n    api_token = Parameter('')\n"
        "    def init(self): self.system.store('a', {})\n"
    )
    bag = write_bag(tmp_path / "bag", circle(1))
    options = "--plugin", "p.py", "--set", "p.api_token=sesame", "--out", "out"
    fusion("replay", bag, *options, cwd=tmp_path)
    assert exported(tmp_path / "out", "--sensor", "plugin.p")[0]["values"]["parameter.api_token"]
    assert not [file for file in (tmp_path / "out").iterdir() if b"sesame" in file.read_bytes()]
