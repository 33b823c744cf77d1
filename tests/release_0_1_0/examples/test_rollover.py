from fusion_core.testing import Bench
from rollover import Rollover


def test_warns_in_a_tight_bend_and_ends_after_it():
    bench = Bench(Rollover)
    bench.stream("wheels", {"speed": 20.0})
    bench.stream("imu", {"yaw_rate": -0.1})
    bench.advance(1.0)
    assert bench.results("rollover")[-1]["lateral"] == -2.0
    assert bench.command("warning")["cause"] == "rollover"

    bench.stream("imu", {"yaw_rate": 0.0})
    bench.advance(0.2)
    assert bench.command("warning") is None
