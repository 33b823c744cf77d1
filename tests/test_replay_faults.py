"""A plugin can make a replay fail, but never hang it."""

import signal

import pytest
from commands import circle, fusion, write_bag
from sample_plugins import ENDLESS_CALL, LINE, SEGFAULT, echo


@pytest.fixture
def replay(tmp_path):
    bag = write_bag(tmp_path / "bag", circle(1))

    def replay(status=1):
        options = ["--only", tmp_path / "p.py", "--out", tmp_path / "out", "--patience", 1]
        return fusion("replay", bag, *options, status=status).stderr

    return replay


@pytest.mark.parametrize(
    "code",
    [
        "while True: pass",
        "futures.ThreadPoolExecutor().submit(time.sleep, 9999).result()",
        "while True: self.system.wait_for('wheels', 1, 0, 1.0)",
    ],
)
def test_stuck_plugin_is_named_with_its_line_and_leaves_no_result(replay, tmp_path, code):
    echo(tmp_path, "p", then=code)
    assert f"p failed: it is stuck ({tmp_path}/p.py, line {LINE})" in replay()
    assert not (tmp_path / "out").exists()


def test_file_that_is_stuck_in_its_import_is_named(replay, tmp_path):
    (tmp_path / "p.py").write_text("\nwhile True: pass")
    assert f"it is stuck ({tmp_path}/p.py, line 2)" in replay()


@pytest.mark.parametrize(("code", "status"), [(ENDLESS_CALL, 1), (SEGFAULT, -signal.SIGSEGV)])
def test_native_fault_shows_the_plugins_line(replay, tmp_path, code, status):
    echo(tmp_path, "p", then=code)
    assert f'p.py", line {LINE} in take' in replay(status)


def test_required_input_that_never_arrives_fails_the_replay(replay, tmp_path):
    (tmp_path / "p.py").write_text(
        "from fusion_core import *\nclass P(Plugin):\n v = Input('wheels', 'sped', max_age_s=1)"
    )
    assert "p failed: the input wheels.sped has never arrived" in replay()
