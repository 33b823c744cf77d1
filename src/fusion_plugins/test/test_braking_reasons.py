import pytest

from fusion_core.testing import Bench


@pytest.mark.parametrize(
    ("overlap", "reason"),
    [
        (2.1, "it is in the truck's way, but a collision is not yet likely"),
        (-0.3, "the truck may well pass it"),
    ],
)
def test_only_what_is_beside_the_path_is_said_to_be_passed(overlap, reason):
    row = {"id": 1, "gap": 140, "closing_speed": 20, "acceleration": 0, "seen_for": 2}
    row |= {"missed_for": 0, "overlap": overlap, "probability": 0}
    row |= {"is_confirmed": 1, "is_in_path": 1}
    bench = Bench("emergency_braking", vehicle="simulated")
    bench.stream("wheels", {"speed": 20.0})
    bench.stream("obstacles", {key: [float(value)] for key, value in row.items()})
    bench.stream("lead", {"present": True, "gap": 140.0, "closing_speed": 20.0})
    bench.advance(0.5)
    assert bench.results("emergency_braking")[-1]["reason"] == reason
