"""A container joins the core's history to its own, and follows the core into a new run."""

from hypothesis import given
from hypothesis import strategies as st

from fusion_core import DCDB, DataContainer
from fusion_core.adapters.receiver import Receiver
from fusion_core.data.container import with_origin
from fusion_core.data.numbering import Numbering
from fusion_core.engine.intake.backfill import Backfill
from fusion_core.wire.codec import Codec


def sent(stamps, source="bridge", run_id=1):
    numbering = Numbering(source, run_id)
    reports = [DataContainer("ab"[n % 2], t, {"n": n}) for n, t in enumerate(stamps)]
    return [with_origin(each, numbering.next(each.sensor)) for each in reports]


@given(st.lists(st.integers(1, 9), min_size=1, max_size=20), st.data())
def test_history_and_topic_join_with_no_gap_and_no_duplicate(stamps, data):
    reports = sent([*stamps, 10])
    in_history, first_heard = (data.draw(st.integers(0, len(stamps))) for _ in range(2))
    core, mirror = DCDB(), DCDB()
    core.insert_many(reports[:in_history])
    mirror.restore(history := core.all_reports())
    backfill = Backfill(mirror, history, lambda stretch: stretch.among(core.all_reports())[0])
    core.insert_many(reports[in_history:])
    receiver = Receiver(catch_up=backfill.catch_up)
    for report in reports[first_heard:]:
        mirror.insert_many(receiver.receive([Codec().encode(report)]))
    assert [mirror.latest(each, 99) for each in "ab"] == [core.latest(each, 99) for each in "ab"]
    assert (receiver.lost, receiver.lost_by_sensor) == (0, {})


def test_result_of_the_new_run_is_kept_until_this_node_has_learnt_of_it():
    old, new, played = (list(map(Codec().encode, sent([1, 2], "p", run))) for run in (1, 2, 3))
    receiver = Receiver(1)
    assert len(receiver.receive([old[0], new[0], played[0]])) == 1
    assert [each.origin.run_id for each in receiver.follow(2)] == [2]
    assert len(receiver.receive([old[1], new[1], played[1]])) == 2
    assert (receiver.foreign, receiver.lost) == (2, 0)
