"""A garbage collection stops every thread, so neither a store nor a library may lengthen it."""

import gc
import subprocess
import sys
from textwrap import dedent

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


AS_A_NODE = """
import gc
from fusion_core.engine.process.collector import calm_collector

calm_collector(is_live=True)
"""


@pytest.fixture
def run_live(tmp_path):
    """Runs code in a new interpreter that is set as a node's is, and gives the lines it prints.

    It can import `library`, which makes 200,000 objects in 1,000 modules.
    """
    for number in range(1000):
        (tmp_path / f"part_{number}.py").write_text("tables = [[] for _ in range(200)]")
    (tmp_path / "library.py").write_text("".join(f"import part_{n}\n" for n in range(1000)))

    def run(code):
        command = [sys.executable, "-B", "-c", AS_A_NODE + dedent(code)]
        return subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()

    return run


def test_library_that_is_imported_in_a_live_run_is_left_alone_but_later_cycles_are_freed(run_live):
    objects, cycle = run_live("""
        import types, weakref, library
        print(len(gc.get_objects()))
        cycle = types.ModuleType("old version")
        cycle.own, old = cycle, weakref.ref(cycle)
        gc.collect()
        del cycle
        gc.collect()
        print(old())
    """)
    assert int(objects) < 20_000, "of the library's 200,000"
    assert cycle == "None"


def test_file_that_a_plugin_leaves_open_is_written_at_the_exit(run_live, tmp_path):
    (tmp_path / "notes.py").write_text(
        dedent("""
        import library
        FILE = open("notes.txt", "w")
        def note(text): FILE.write(text)
    """)
    )
    run_live("from notes import note; note('braked')")
    assert (tmp_path / "notes.txt").read_text() == "braked"


def test_no_code_of_ours_runs_in_a_collection_where_it_would_void_another_threads(run_live):
    assert run_live("""
        import sys
        called = []
        sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame.f_code))
        gc.collect()
        print(called)
    """) == ["[]"]
