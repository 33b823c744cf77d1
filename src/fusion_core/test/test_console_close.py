"""The handler for Windows' console, called as Windows documents it."""

import ctypes
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from fusion_core.engine.process import signals


@pytest.mark.parametrize(
    ("event", "ends"),
    [(0, False), (1, False), (2, True), (5, True), (6, True)],
    ids=["Ctrl-C", "Ctrl-Break", "close", "log-off", "shutdown"],
)
def test_closing_console_stops_the_run_and_is_held_up_for_the_release(monkeypatch, event, ends):
    windll, waits = Mock(), []
    as_on_windows = {
        "sys": SimpleNamespace(platform="win32"),
        "signal": Mock(),
        "ctypes": Mock(wraps=ctypes, c_int=ctypes.c_int, c_ulong=ctypes.c_ulong, windll=windll),
        "time": SimpleNamespace(sleep=lambda _: waits.append(stop.is_set())),
    }
    as_on_windows["ctypes"].WINFUNCTYPE = ctypes.CFUNCTYPE
    for name, value in as_on_windows.items():
        monkeypatch.setattr(signals, name, value)
    stop = signals.stop_on_signals()
    handler, is_added = windll.kernel32.SetConsoleCtrlHandler.call_args.args
    assert is_added
    assert (handler(event), stop.is_set(), waits) == (ends, ends, [True] * ends)
