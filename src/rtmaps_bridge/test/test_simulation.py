import math
from itertools import islice

import pytest

from fusion_core.inputs.recorded import RecordedInput
from fusion_core.installation import data_folder
from fusion_core.profile.profile import Profile
from rtmaps_bridge.simulation.track_run import TRACK, lap
from rtmaps_bridge.simulation.truck import Truck

# One step of each sensor's resolution: another maths library may round the other way.
TOLERANCES = {"gnss": 1.1e-7, "wheels": 0.0011, "steering": 0.001, "accel_x": 0.11, "imu": 0.0005}


def test_bundled_run_is_the_generators_lap_and_says_that_it_is_simulated():
    source = RecordedInput([data_folder("bags") / "test_track"], Profile(), outputs=True)
    truck, stored, top_speed = Truck(TRACK.place(0.0)), list(source), 0.0
    for (arrival_ns, report), (made_ns, made) in zip(stored, lap(truck), strict=True):
        assert (arrival_ns, report.sensor, report.stamp_ns) == (made_ns, made.sensor, made.stamp_ns)
        for key, value in made.items():
            assert abs(report[key] - value) <= TOLERANCES.get(key, TOLERANCES[made.sensor])
        top_speed = max(top_speed, truck.speed)
    assert source.labels == ["Simulated data."]
    assert (stored[-1][0] - stored[0][0]) / 1e9 == pytest.approx(4 * 60 + 34, abs=0.1)
    assert top_speed == pytest.approx(80 / 3.6, abs=0.5)
    assert (truck.speed, math.hypot(truck.place.x, truck.place.y) < 1) == (0, True)
    assert truck.place.yaw == pytest.approx(TRACK.place(0.0).yaw + math.tau, abs=0.01)


def test_another_seed_gives_other_noise():
    one, other = (list(islice(lap(Truck(TRACK.place(0.0)), seed), 50)) for seed in (1, 2))
    assert one != other


def test_bundled_bags_stay_small():
    assert sum(file.stat().st_size for file in data_folder("bags").rglob("*")) < 5_000_000
