"""A garbage collection stops every thread, so neither a store nor a library may lengthen it."""

import gc
import subprocess
import sys

import pytest

from fusion_core import DCDB, DataContainer, DataRestriction, SimulatedClock
from fusion_core.data.container import with_origin
from fusion_core.data.origin import Cause
from fusion_core.engine.scheduling.scheduler import Scheduler
from fusion_core.store.history import BLOCK

COUNT = 20 * BLOCK
ORDERS = {
    "in order": range(COUNT),
    "evicting": range(3 * COUNT),
    "late, into every block": [*range(0, COUNT, 4), *(n for n in range(COUNT) if n % 4)],
}


@pytest.fixture
def idle_collector():
    """As beside a full store: the collector runs only when more is allocated than freed."""
    gc.disable()
    gc.collect(0)
    yield
    gc.enable()


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("is_result", [False, True])
def test_next_collection_has_no_work_for_each_stored_report(idle_collector, order, is_result):
    store = DCDB(DataRestriction(max_count=COUNT), clock=SimulatedClock())
    store.clock.set(3 * COUNT)
    Scheduler(store.clock).attach(store)
    for n in ORDERS[order]:
        causes = (Cause("b", n, n, n, n),) if is_result else ()
        report = DataContainer("a", n, {"x": n / 2, "y": [1.0]})
        store.insert(with_origin(report, ("test", 1, n, n, 0, causes)))
    young = gc.get_objects(generation=0)
    assert len(gc.get_referents(*young)) < COUNT / 5
    assert len(store.latest("a", 2 * COUNT)) == COUNT


LATER_IMPORT = """
import gc, sys, types, weakref
from fusion_core.engine.process.collector import calm_collector

calm_collector(is_live=True)
for number in range(1000):
    module = sys.modules[f"library.part_{number}"] = types.ModuleType("part")
    module.tables = [[] for _ in range(200)]
print(len(gc.get_objects()))

gc.collect()
cycle = types.ModuleType("old version")
cycle.own, old = cycle, weakref.ref(cycle)
gc.collect()
del cycle
gc.collect()
print(old())
"""


def test_library_that_is_imported_in_a_live_run_is_left_alone_but_later_cycles_are_freed():
    said = subprocess.check_output([sys.executable, "-c", LATER_IMPORT], text=True)
    objects, cycle = said.splitlines()
    assert int(objects) < 20_000, "of the library's 200,000"
    assert cycle == "None"
