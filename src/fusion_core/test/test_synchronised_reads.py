"""`self.system.at`."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fusion_core import DCDB, DataContainer, Plugin
from fusion_core.store import history
from fusion_core.testing import START_NS, Bench

S = 10**9


def between_two(key, first, second, unit="", sensor="s"):
    """Gives `at` for seconds after the first value. The second comes a second later."""
    systems = []

    class P(Plugin):
        def init(self):
            systems.append(self.system)

    bench = Bench(P)
    for value in (first, second):
        bench.feed(sensor, {key: value}, units={key: unit} if unit else None)
        bench.advance(0.5)
        bench.feed(sensor, {"other": 0.0})
        bench.advance(0.5)
    return lambda seconds, **more: systems[0].at(sensor, key, START_NS + round(seconds * S), **more)


def test_value_is_interpolated_up_to_both_ends_and_none_outside():
    at = between_two("v", 10.0, 20.0)
    assert [at(t) for t in (-1e-9, 0, 0.25, 1, 1 + 1e-9)] == [None, 10.0, 12.5, 20.0, None]
    assert [at(t, max_gap_s=0.9) for t in (0, 0.5)] == [10.0, None]


@pytest.mark.parametrize(
    ("sensor", "key", "unit", "first", "second", "expected"),
    [
        ("s", "bearing", "rad", 3.0, -3.0, 3.0 + 0.75 * (math.tau - 6) - math.tau),
        ("s", "yaw", "", -3.0, 3.0, -3.0 - 0.75 * (math.tau - 6) + math.tau),
        ("s", "bearing", "deg", 350, 10, 5.0),
        ("gnss", "longitude", "", 179.0, -179.0, -179.5),
        ("s", "yaw", "rad", 12.0, 13.0, 12.75),
        ("s", "x", "m", 3.0, -3.0, -1.5),
    ],
)
def test_angle_takes_the_short_way_and_stays_in_its_range(
    sensor, key, unit, first, second, expected
):
    assert between_two(key, first, second, unit, sensor)(0.75) == pytest.approx(expected)


@pytest.mark.parametrize(("first", "second"), [(3, 4), (False, True), ("off", "on")])
def test_state_holds_until_the_next(first, second):
    at = between_two("state", first, second)
    assert (at(0.9), at(1.0)) == (first, second)


def test_array_is_refused():
    with pytest.raises(TypeError, match="cannot be interpolated"):
        between_two("x", np.zeros(2), np.ones(2))(0.5)


@given(
    st.lists(st.tuples(st.integers(1, 30), st.sampled_from("ab")), max_size=40), st.integers(0, 31)
)
def test_neighbours_are_those_of_a_plain_search(arrivals, stamp_ns):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(history, "BLOCK", 2)
        store = DCDB()
        reports = [DataContainer("s", t, {key: n}) for n, (t, key) in enumerate(arrivals)]
        store.insert_many(reports)
    holders = sorted((each for each in reports if "a" in each), key=lambda each: each.stamp_ns)
    before = [each for each in holders if each.stamp_ns <= stamp_ns][-1:]
    is_exact = before and before[0].stamp_ns == stamp_ns
    after = before if is_exact else [each for each in holders if each.stamp_ns > stamp_ns][:1]
    assert store.around("s", "a", stamp_ns) == ((*before, *after) if before and after else None)
