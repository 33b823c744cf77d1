import gc
import weakref

import numpy as np

from fusion_core import DataContainer
from fusion_core.data.container import with_origin
from fusion_core.data.origin import Cause, Origin
from fusion_core.store.dcdb import DCDB
from fusion_core.store.restriction import DataRestriction
from fusion_core.store.untracking import Untracking


def test_stored_reports_are_unknown_to_the_collector_and_freed_when_evicted():
    store = DCDB(DataRestriction(max_count=2))
    store.listen(Untracking())
    arrays = []
    for _ in range(5):
        store.insert(DataContainer("laser", store.now_ns(), {"ranges": np.zeros(3)}))
        arrays.append(weakref.ref(store.newest_with("laser")["ranges"].base))
    assert [gc.is_tracked(each) for each in store.snapshot()] == [False, False]
    assert [each() is None for each in arrays] == [True, True, True, False, False]


def test_stored_results_leave_the_collector_nothing_to_look_at():
    store = DCDB()
    store.listen(Untracking())
    gc.collect()
    before = len(gc.get_objects())
    for number in range(2000):
        origin = Origin("tracker", causes=(Cause("radar", 1, number, 2, number),))
        store.insert(with_origin(DataContainer("lead", store.now_ns(), {"x": 1.0}), origin))
    gc.collect()
    assert store.sensors()[0].stored == 2000
    assert len(gc.get_objects()) - before < 1000
