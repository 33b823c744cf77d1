"""Every installed store back end is held to these rules."""

from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fusion_core import DataContainer, SimulatedClock, Status, UserError, discovery
from fusion_core.backends.backend import open_backend
from fusion_core.data.container import with_origin
from fusion_core.data.origin import Cause
from fusion_core.health.check import Level
from fusion_core.profile.profile import Profile

S = 10**9

pytestmark = pytest.mark.parametrize("kind", list(discovery.installed(discovery.STORES)))


@contextmanager
def opened(kind, more=""):
    with TemporaryDirectory() as folder:
        with open(f"{folder}/v.yaml", "w") as file:
            file.write(f"store: {kind}\n{more}")
        profile = Profile(file.name)
        with closing(
            open_backend(profile, profile.make_store(SimulatedClock(10 * S)), 7)
        ) as backend:
            yield backend


def insert(backend, *stamps, sensor="s"):
    backend.memory.insert_many(DataContainer(sensor, each, {"n": each}) for each in stamps)


def stamps(answer):
    return [each.stamp_ns for each in answer], answer.status


def test_answers_are_oldest_first_with_both_ends_and_a_status(kind):
    with opened(kind) as backend:
        insert(backend, 1, 4, 2, 3)
        assert stamps(backend.between("s", 2, 3)) == ([2, 3], Status.COMPLETE)
        assert stamps(backend.between("s", 5, 2**70)) == ([], Status.COMPLETE)
        assert stamps(backend.latest("s", 2)) == ([3, 4], Status.COMPLETE)
        assert stamps(backend.latest("s", 0)) == ([], Status.COMPLETE)
        assert stamps(backend.latest("s", 2**32)) == ([1, 2, 3, 4], Status.TOO_FEW)
        assert stamps(backend.latest("'; --", 1)) == ([], Status.UNKNOWN_SENSOR)
        assert stamps(backend.between("other", 0, 9)) == ([], Status.UNKNOWN_SENSOR)
        assert backend.check().level is Level.OK


def test_wrong_query_is_refused(kind):
    with opened(kind) as backend:
        insert(backend, 1)
        with pytest.raises(ValueError, match="after end_ns"):
            backend.between("s", 2, 1)
        with pytest.raises(ValueError, match="zero or more"):
            backend.latest("s", -1)
        with pytest.raises(ValueError, match="no lap 9"):
            backend.latest("s", 1, lap=9)


def test_report_comes_back_whole(kind):
    values = {"a": 1.5, "b": 2**62, "c": True, "d": "'ü\"; DROP", "e": [1.0, float("nan")]}
    report = DataContainer("x'y", 5, values, {"a": "m"})
    report = with_origin(report, ("me", 7, 1, 1, 0, (Cause("s", 1, 2, 3, 4),)))
    with opened(kind) as backend:
        backend.memory.insert(report)
        (lap,) = backend.laps()
        assert lap == (lap.number, 7, 5, 5)
        (found,) = backend.latest("x'y", 9, lap.number)
    assert (found, found.origin) == (report, report.origin)


def test_lap_never_mixes_with_the_one_before(kind):
    with opened(kind) as backend:
        insert(backend, 9 * S, 10 * S)
        insert(backend, 10 * S, sensor="once")
        backend.memory.clock.set(1 * S)
        insert(backend, 1 * S)
        assert stamps(backend.latest("s", 9)) == ([1 * S], Status.TOO_FEW)
        assert stamps(backend.between("s", 0, 99 * S)) == ([1 * S], Status.COMPLETE)
        assert backend.latest("once", 1).status is Status.UNKNOWN_SENSOR
        assert backend.laps()[-1][2:] == (1 * S, 1 * S)


@settings(max_examples=40)
@given(
    st.lists(st.integers(1, 12) | st.none(), min_size=1, max_size=30),
    st.tuples(st.integers(0, 13), st.integers(0, 13)).map(sorted),
    st.integers(0, 20),
)
def test_answer_is_whole_or_says_that_it_is_not(kind, arrivals, span, count):
    """None stands for a listing of the laps, which makes a back end catch up."""
    reports = [DataContainer("s", t, {"n": n}) for n, t in enumerate([1, *arrivals]) if t]
    everything = sorted(reports, key=lambda each: each.stamp_ns)
    with opened(kind, "keep: {count: 4}") as backend:
        for n, stamp_ns in enumerate([1, *arrivals]):
            if stamp_ns:
                backend.memory.insert(DataContainer("s", stamp_ns, {"n": n}))
            else:
                backend.laps()
        answers = backend.between("s", *span), backend.latest("s", count)
    in_span = [each for each in everything if span[0] <= each.stamp_ns <= span[1]]
    for found, whole in zip(answers, (in_span, everything[-count:] if count else []), strict=True):
        if found.status is Status.PARTLY_EVICTED:
            assert found == whole[len(whole) - len(found) :]
        else:
            assert found == whole


def test_mistyped_setting_is_named(kind):
    with pytest.raises(UserError, match=r"line 1: store\.pathh: unknown key"):
        opened(f"{{type: {kind}, pathh: x}}").__enter__()
