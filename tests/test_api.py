"""`fusion_core.api`, its page and its notebook."""

import json
import re
from pathlib import Path

import pytest
from commands import START_NS
from evaluating import OVERSPEED, drive, fast_from

from fusion_core import DataContainer, Parameter, Plugin, UserError, api, on
from fusion_core.api import PluginError, read, replay, simulate
from fusion_core.bags.bag_writer import BagWriter
from fusion_plugins.functions import emergency_braking

ROOT = Path(__file__).resolve().parents[1]


class Doubler(Plugin):
    gain = Parameter(2.0)

    @on("wheels")
    def take(self, wheels):
        self.system.store("doubled", {"speed": wheels["speed"] / self.gain**-1}, units=wheels.units)
        if wheels["speed"] > 20:
            self.system.command("warning", {"level": 2})


def test_replay_of_a_class_gives_frames_and_interventions_as_its_bag_does(tmp_path):
    bag = drive(tmp_path / "bag", fast_from(5, 9))
    run = replay(bag, only=Doubler, parameters={"doubler.gain": 4}, from_s=2, out=tmp_path / "run")
    assert run.sensors == ["actuator.warning", "doubled", "imu", "request.warning", "wheels"]
    frame = run.frame("doubled")
    assert (frame["time_s"].min(), frame["speed"].max()) == (2, 100)
    assert frame.attrs["units"]["speed"] == "m/s"
    (warning,) = run.interventions("doubler", "warning", from_s=8, to_s=20)
    assert (warning.start_s, warning.peak, warning.speed) == (5, 2, 25)
    assert run.interventions(to_s=4) == run.interventions(actuator="steer") == []
    again = read(tmp_path / "run")
    assert (again.sensors, again.frame("doubled").equals(frame)) == (run.sensors, True)
    assert str(again.interventions("doubler")) == str([warning])
    for each in (run, again):
        assert each.frame("actuator.steer").empty
        with pytest.raises(UserError, match="Did you mean 'wheels'"):
            each.frame("whels")
        with pytest.raises(UserError, match="runs from 2 to 20 s"):
            each.interventions(from_s=255)
        with pytest.raises(UserError, match="Did you mean 'doubler'"):
            each.interventions("dubler")


def test_edited_helper_counts_and_a_bags_own_plugin_is_not_left_out_silently(tmp_path):
    bag, plugin = drive(tmp_path / "bag", fast_from(5, 9)), tmp_path / "overspeed.py"
    plugin.write_text("import my_limit\n" + OVERSPEED.replace("> self.limit", "> my_limit.X"))
    for limit, count in ((20, 1), (30, 0)):
        (tmp_path / "my_limit.py").write_text(f"X = {limit}")
        run = replay(bag, only=plugin, out=tmp_path / "run", overwrite=True)
        assert len(run.interventions()) == count
    with pytest.raises(UserError, match=r"name your overspeed.py with plugins="):
        replay(tmp_path / "run")


def test_edit_counts_in_a_folder_within_a_package_even_after_a_failed_import(tmp_path):
    bag, plugin = drive(tmp_path / "bag", fast_from(5, 9)), tmp_path / "overspeed.py"
    plugin.write_text("import nest\n" + OVERSPEED.replace("> self.limit", "> nest.X"))
    (tmp_path / "nest/inner").mkdir(parents=True)
    (tmp_path / "nest/__init__.py").write_text("from .inner.limit import X\n1 / X")
    (tmp_path / "nest/inner/limit.py").write_text("X = 0")
    with pytest.raises(UserError, match="ZeroDivisionError"):
        replay(bag, only=plugin)
    for limit, count in ((20, 1), (30, 0)):
        (tmp_path / "nest/inner/limit.py").write_text(f"X = {limit}")
        assert len(replay(bag, only=plugin).interventions()) == count


def test_loop_that_waits_for_what_is_newer_than_now_gets_past_stamps_that_are_ahead(tmp_path):
    class Follower(Plugin):
        def run(self):
            while True:
                for report in self.system.wait_for("wheels", 1, self.system.now_ns(), 1.0):
                    self.system.store("seen", {"speed": report["speed"]})

    with BagWriter(tmp_path / "bag", {}) as bag:
        for step in range(10):
            at_ns = START_NS + step * 100_000_000
            report = DataContainer("wheels", at_ns + 3_000_000, {"speed": float(step)})
            bag.write("/fusion/data", at_ns, report)
    seen = replay(tmp_path / "bag", only=Follower).frame("seen")
    assert set(seen["speed"]) == set(range(10))


def test_failing_plugin_raises_so_that_no_test_passes_on_its_silence(tmp_path):
    bag = drive(tmp_path / "bag", fast_from(5, 9))
    with pytest.raises(PluginError, match=r"doubler failed: ZeroDivisionError.*test_api.py"):
        replay(bag, only=Doubler, parameters={"doubler.gain": 0})


def test_class_takes_the_place_of_the_plugin_of_its_name_in_a_scenario():
    class EmergencyBraking(emergency_braking.EmergencyBraking):
        def why_wait(self, approach, limit):
            return "it never brakes"

    run = simulate("stationary_target_at_15", only=["object_tracker", EmergencyBraking])
    assert not all(each.passes for each in run.criteria)
    assert run.interventions("emergency_braking") == []
    assert "pose" not in run.sensors
    tracks = run.frame("tracks")
    assert (tracks["x"].dtype, tracks["object"].min()) == (float, 0)


def test_example_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {"__name__": "notebook"}
    for cell in json.loads((ROOT / "examples/sweep.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["table"]["hardest_braking"].is_monotonic_increasing
    assert list(names["table"]["status"]) == ["failed", "passed"]


def test_page_names_all_that_is_exported():
    page = (ROOT / "docs/python.md").read_text()
    assert [name for name in api.__all__ if not re.search(rf"`{name}\b", page)] == []
