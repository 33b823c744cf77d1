"""Plugin files for the tests of faults, and the check that a healthy one's output is whole."""

from itertools import pairwise

from commands import until

ECHO = """\
import ctypes, os, time
from concurrent import futures
from fusion_core import *
class Echo(Plugin):
    gain = Parameter(1.0, unit="m/s", minimum=0.0, maximum=40.0)

    def init(self):
        {init}

    @on("wheels")
    def take(self, report):
        self.system.store({name!r}, {{"version": {version}, "gain": self.gain, "pid": os.getpid()}})
        {then}
"""
SEGFAULT = "ctypes.string_at(0)"
# With the interpreter's lock held, like any extension that does not give it up.
ENDLESS_CALL = "ctypes.PyDLL(None).sleep(9999)"
# Where ECHO has `then`.
LINE = 13


def echo(folder, name, version=1, then="pass", init="pass"):
    """Writes a plugin that answers each `wheels` report with one result of its own name."""
    (folder / f"{name}.py").write_text(
        ECHO.format(name=name, version=version, then=then, init=init)
    )


def of(reports, sensor):
    return [each for each in list(reports) if each.sensor == sensor]


def gaps(reports):
    """The pairs of neighbours that are not one `wheels` report apart."""
    return [(a, b) for a, b in pairwise(reports) if b.stamp_ns - a.stamp_ns != 20_000_000]


def goes_on(reports, sensor, system):
    """Waits for more of it."""
    count = len(of(reports, sensor))
    until(lambda: len(of(reports, sensor)) > count + 10, system.__str__)
