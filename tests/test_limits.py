"""A limit on what a function does is met only if the function was put to the test."""

import pytest
from evaluating import drive

from fusion_core.api import evaluate

SLOW = """\
from fusion_core import Input, Plugin, every

class Slow(Plugin):
    speed = Input("wheels", "speed", max_age_s=0.5)

    @every(0.5)
    def check(self):
        self.system.store("slow", {"active": self.speed is not None and self.speed < 5})
        if self.speed == 4:
            self.system.command("acceleration", {"demand": -6.0})
"""
PLUGINS = """\
from fusion_core import Plugin, on

class Deaf(Plugin):
    @on("radar")
    def check(self, scan):
        self.system.command("warning", {"level": 1})

class Quiet(Plugin):
    @on("imu")
    def check(self, imu):
        if imu["yaw_rate"]:
            self.system.command("warning", {"level": 1})
"""


@pytest.fixture
def drives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drive(tmp_path / "drives/road", lambda _: 20, duration_s=5)
    drive(tmp_path / "drives/yard", lambda _: 0, duration_s=5)
    (tmp_path / "mine.py").write_text(PLUGINS)
    (tmp_path / "slow.py").write_text(SLOW)


def test_function_that_was_active_in_none_of_its_runs_fails_a_limit(drives):
    limits = [
        *("road: slow.interventions == 0", "road: slow.interventions.acceleration == 0"),
        *("road: emergency_brakings == 0", "road: slow.active_km == 0"),
        *("slow.interventions == 0", "total: emergency_brakings == 0", "Quiet.interventions == 0"),
        "total: Deaf.interventions == 0",
    ]
    plugins = ["slow.py", *(f"mine.py:{each}" for each in ("Deaf", "Quiet"))]
    evaluation = evaluate("drives", only=plugins, limits=limits, jobs=1)
    road, yard = evaluation.rows
    assert road.broken_limits == [
        f"{column} cannot be judged. slow was never active."
        for column in (
            "slow.interventions",
            "slow.interventions.acceleration",
            "emergency_brakings",
        )
    ]
    assert (yard.status, road.figures["Deaf.active_km"]) == ("passed", 0)
    assert evaluation.totals[0].broken_limits == [
        "Deaf.interventions cannot be judged. Deaf was never active.",
    ]


def test_bundled_emergency_braking_without_its_sensors_fails_a_limit_on_brakings(drives):
    (row,) = evaluate("drives/road", limits="emergency_brakings == 0", jobs=1).rows
    assert "emergency_braking was never active: stands down" in row.problem
