from itertools import count
from threading import Event

import pytest

from fusion_core.engine.stall_watch import StuckError, _watched
from fusion_core.plugin.compiling import _Later


def test_compiling_does_not_use_up_the_patience():
    compiling, compiled, done, looks = Event(), Event(), Event(), count()

    def compile_slowly(function):
        compiling.set()
        compiled.wait()
        return function

    def work(cancelled):
        result = _Later(compile_slowly, lambda: 42)()
        done.wait()
        return result

    def look(thread_id):
        """Seven looks find it compiling, and three the rest of its step. It has five."""
        number = next(looks) if compiling.is_set() else -1
        if number == 7:
            compiled.set()
        if number == 10:
            done.set()
        return "plugin" if 0 <= number < 10 else "", None

    assert _watched(work, look, patience_s=0.5) == 42


def test_time_within_a_compiled_function_does():
    freed = Event()
    kernel = _Later(lambda function: function, freed.wait)
    with pytest.raises(StuckError):
        _watched(lambda cancelled: kernel(), lambda thread_id: ("plugin", None), patience_s=0.2)
    freed.set()
