import pytest

from fusion_core import Input, Plugin, every
from fusion_core.testing import Bench


def reading(*declaration, **options):
    class Reader(Plugin):
        value = Input(*declaration, **{"max_age_s": 0.5, **options})

        @every(0.1)
        def look(self):
            value = self.value
            self.system.store("seen", {"value": "nothing" if value is None else str(value)})

    return Reader


def last_seen(bench):
    bench.advance(0.1)
    return bench.results("seen")[-1]["value"]


def test_input_is_the_newest_value_until_that_is_too_old(caplog):
    bench = Bench(reading("wheels", "speed", unit="m/s"))
    assert last_seen(bench) == "nothing"
    bench.feed("wheels", {"speed": 3.0}, age_s=0.4)
    assert last_seen(bench) == "3.0"
    assert [cause.sensor for cause in bench.results("seen")[-1].origin.causes] == ["wheels"]
    assert [last_seen(bench), last_seen(bench)] == ["nothing", "nothing"]
    assert caplog.messages == ["the input wheels.speed is older than 0.5 s."]
    assert bench.problems() == []


def test_input_without_a_key_is_the_newest_report():
    bench = Bench(reading("radar"))
    bench.feed("radar", {"x": []})
    assert last_seen(bench).startswith("DataContainer('radar'")


@pytest.mark.parametrize("required", [True, False])
@pytest.mark.parametrize("own_unit", ["m/s", ""])
def test_value_in_another_unit_is_never_given_and_is_named(required, own_unit):
    bench = Bench(reading("wheels", "speed", unit="km/h", required=required))
    bench.feed("wheels", {"speed": 3.0}, units={"speed": own_unit})
    assert last_seen(bench) == "nothing"
    assert bench.problems() == [
        "reader: the input wheels.speed is in 'm/s', not in 'km/h' as declared."
    ]


@pytest.mark.parametrize("unit", ["m/s²", "m/s2", "m/s**2", "meter/second^2"])
def test_unit_may_be_spelled_any_way(unit):
    bench = Bench(reading("imu", "accel_x", unit=unit))
    bench.feed("imu", {"accel_x": 1.0})
    assert (last_seen(bench), bench.problems()) == ("1.0", [])


@pytest.mark.parametrize("required", [True, False])
@pytest.mark.parametrize(
    ("sensor", "key", "hint"),
    [("imu", "yawrate", "Did you mean 'yaw_rate'?"), ("imuu", "yaw_rate", "Did you mean 'imu'?")],
)
def test_mistyped_name_is_told_with_the_nearest_real_one(required, sensor, key, hint):
    bench = Bench(reading(sensor, key, required=required))
    bench.feed("imu", {"yaw_rate": 0.0, "accel_x": 0.0})
    (problem,) = bench.problems()
    assert f"{sensor}.{key} has never arrived" in problem
    assert hint in problem


def test_input_that_never_arrives_is_a_problem_only_if_required():
    assert "gnss.latitude has never arrived" in Bench(reading("gnss", "latitude")).problems()[0]
    assert Bench(reading("gnss", "latitude", required=False)).problems() == []


def test_live_absence_is_told_once_the_sensors_have_had_time_to_start(live):
    live.start(reading("wheels", "speed"))
    levels = [live.check("Reader").level for _ in range(6)]
    assert levels == [0, 0, 0, 0, 0, 2]
    live.feed("axle", 0, speed=1.0)
    assert live.check("Reader").level == 0
    live.tick(600)
    assert live.check("Reader").message == "the input wheels.speed is older than 0.5 s."


def test_wrong_declaration_is_refused_at_once():
    with pytest.raises(ValueError, match="above zero"):
        Input("wheels", "speed", max_age_s=0)
    with pytest.raises(ValueError, match="needs a key"):
        Input("wheels.speed", unit="m/s", max_age_s=1)


def test_key_of_a_lead_that_has_gone_is_none_and_no_fault():
    class Follower(Plugin):
        gap = Input("lead", "gap", unit="m", max_age_s=0.5)

        @every(0.1)
        def look(self):
            self.system.store("seen", {"gap": -1.0 if self.gap is None else self.gap})

    with Bench(Follower) as bench:
        seen = []
        for lead in {"present": False}, {"present": True, "gap": 20.0}, {"present": False}:
            bench.stream("lead", lead)
            bench.advance(0.15)
            seen.append(bench.results("seen")[-1]["gap"])
            bench.advance(6.0)
            assert bench.problems() == []
    assert seen == [-1.0, 20.0, -1.0]
