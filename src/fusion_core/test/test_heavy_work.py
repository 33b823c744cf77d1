"""Work that must stay out of a plugin's steps: compiling, and reading a large file."""

import os
import subprocess
import sys

import numpy as np
import pytest

from fusion_core import UserError, prepared

KERNEL = """
from fusion_core import compiled, compiled_part

@compiled_part
def half(x):
    return x / 2

@compiled
def quarter(x: float):
    return half(half(x))
"""


def test_deferred_kernel_is_compiled_at_its_first_call_whatever_coverage_is_installed(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    (tmp_path / "coverage.py").touch()
    program = (
        "import sys, coverage; from fusion_core.plugin.compiling import deferred\n"
        "with deferred(): import kernel\n"
        "print('numba' in sys.modules, kernel.quarter(6.0), sys.modules['coverage'] is coverage)"
    )
    said = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert said.split() == ["False", "1.5", "True"]


def test_file_is_read_in_another_process_and_again_only_when_it_has_changed(tmp_path, monkeypatch):
    def read(file):
        return {"numbers": np.loadtxt(file), "a/process": np.array(os.getpid())}

    monkeypatch.setenv("FUSION_CACHE", str(tmp_path / "cache"))
    file, results = tmp_path / "numbers.txt", []
    for text in ("1 2", "1 2", "1 3"):
        file.write_text(text)
        results.append(prepared(read, file))
    assert [each["numbers"].tolist() for each in results] == [[1, 2], [1, 2], [1, 3]]
    first, again, changed = (each["a/process"] for each in results)
    assert os.getpid() != first == again != changed
    file.write_text("one")
    with pytest.raises(UserError, match=r"numbers\.txt cannot be used: ValueError: .*'one'"):
        prepared(read, file)
