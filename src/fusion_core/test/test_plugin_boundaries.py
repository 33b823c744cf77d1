"""What one plugin, or one observer, cannot do to the others and to the gate."""

import numpy as np
import pytest

from fusion_core import DataContainer, Input, Plugin, every, on
from fusion_core.testing import Bench


class Braking(Plugin):
    @on("radar")
    def brake(self, scan):
        self.system.store("seen", {"dimensions": scan["x"].ndim, "first": float(scan["x"][0])})
        self.system.command("acceleration", {"demand": -6.0})


@pytest.mark.parametrize(
    "read", [lambda r: r["x"], lambda r: r.get("x"), lambda r: r.at(0), lambda r: r.values()[0]]
)
@pytest.mark.parametrize(("name", "value"), [("shape", (2, 1)), ("dtype", np.int32)])
def test_array_that_one_plugin_reshapes_is_whole_for_the_next(read, name, value):
    class Meddling(Plugin):
        @on("radar")
        def meddle(self, scan):
            setattr(read(scan), name, value)

    bench = Bench(Meddling, Braking)
    bench.feed("radar", {"x": [1.5, 2.5]})
    assert dict(bench.results("seen")[0]) == {"dimensions": 1, "first": 1.5}


@pytest.mark.parametrize("where", ["takers", "taker"])
def test_listener_of_the_store_that_raises_fails_neither_plugins_nor_gate(where, caplog):
    class Faulty:
        def takers(self, sensor):
            return [lambda report: 1 / 0] if where == "taker" else 1 / 0

    bench = Bench(Braking)
    bench._engine.store.listen(Faulty())
    for _ in range(2):
        bench.feed("radar", {"x": [1.0]})
        bench.advance(0.1)
    assert bench.command("acceleration")["value"] == -6
    assert list(bench._engine.failures()) == ["a listener of the store"]
    assert caplog.text.count("A fault in a listener") == 1


def storing(name):
    class Storing(Plugin):
        @on("imu")
        def store(self, imu):
            self.system.store(name, {"speed": 0.0})

    return Storing


def test_result_cannot_take_the_name_of_a_sensor_that_is_fed():
    bench = Bench(storing("wheels"))
    bench.feed("wheels", {"speed": 20.0})
    with pytest.raises(ValueError, match="'wheels' is a sensor that an adapter feeds"):
        bench.feed("imu", {"yaw_rate": 0.0})
    assert bench.results("wheels") == []


def test_result_cannot_take_the_name_of_a_sensor_that_the_profile_gives_an_adapter(tmp_path):
    (tmp_path / "v.yaml").write_text("extends: truck\nsensors: {wheels: {from: j1939}}")
    with pytest.raises(ValueError, match="an adapter feeds"):
        Bench(storing("wheels"), vehicle=tmp_path / "v.yaml").feed("imu", {"yaw_rate": 0.0})


def test_plugin_may_compute_a_lane_until_an_adapter_gives_one():
    bench = Bench(storing("lane"))
    bench.feed("imu", {"yaw_rate": 0.0})
    assert (len(bench.results("lane")), bench.problems()) == (1, [])
    bench.feed("lane", {"left": 1.0})
    assert "has stored 'lane', which an adapter feeds" in bench.problems()[0]


class Creeping(Plugin):
    """Has a switch of its own."""

    @on("switch")
    def engage(self, switch):
        self.system.resume("acceleration")

    @every(0.05)
    def drive(self):
        self.system.command("acceleration", {"demand": 0.2})


def test_plugin_with_its_own_switch_resumes_after_the_brake():
    bench = Bench(Creeping)
    for is_down in (True, False):
        bench.feed("driver", {"brake": is_down})
    bench.advance(3.0)
    assert bench.command("acceleration") is None
    bench.feed("switch", {})
    bench.advance(0.05)
    assert bench.command("acceleration")["demand"] == 0.2
    assert all(each["demand"] == 0.2 for each in bench.requests("acceleration"))


def test_input_by_period_lasts_three_of_its_periods():
    class Reading(Plugin):
        usual = Input("driver", "turn_signal", max_age_s=0.5, required=False)
        slow = Input("driver", "turn_signal", max_age_s=0.5, required=False, by_period=True)

        @every(0.1)
        def read(self):
            self.system.store("has", {"usual": bool(self.usual), "slow": bool(self.slow)})

    bench = Bench(Reading)
    bench.stream("driver", {"turn_signal": 1}, period_s=1.0)
    bench.advance(2.0)
    bench.stream("driver", None)
    bench.advance(5.0)
    after = bench.results("has")[20:]
    assert [sum(each[key] for each in after) for key in ("usual", "slow")] == [5, 30]


def test_report_is_equal_to_its_copy_whoever_has_read_its_arrays():
    report = DataContainer("radar", 0, {"x": [1.0, 2.0]})
    report["x"].shape = (1, 2)
    assert report == DataContainer("radar", 0, dict(report))
    assert not report["x"].flags.writeable
