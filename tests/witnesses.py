"""Plugins whose results depend on all that a step can see, for the tests of exact replay."""

import re

from commands import fusion

from fusion_core.analysis.run_reader import read_run
from fusion_core.bags import parts

WITNESS = """\
import os, random, time, zlib
from fusion_core import *

made = 0

def mark(reports):
    return zlib.crc32(repr([(each.stamp_ns, dict(each), each.origin) for each in reports]).encode())

class Witness(Plugin):
    gain = Parameter(1.0)
    speed = Input("wheels", "speed", max_age_s=0.01, by_period=True, required=False)

    def init(self):
        global made
        made += 1
        self.sum = float(mark(self.system.history("wheels")))
        self.system.store("{name}", {{"made": made, "past": self.sum}})

    @on("wheels")
    def take(self, wheels):
        system, now_ns = self.system, self.system.now_ns()
        {then}
        self.sum = self.sum / 2 + self.gain * {version} + mark(system.latest("wheels", 3))
        system.store("{name}", {{"sum": self.sum, "age": now_ns - wheels.stamp_ns}})
        seen = [*system.latest("{name}", 2), *system.between("imu", now_ns - 10**8, now_ns)]
        seen += [*system.latest("{other}"), *system.latest("actuator.warning")]
        system.store("{name}_saw", {{"mark": mark(seen), "speed": self.speed or -1.0}})

    @every(0.02)
    def tick(self):
        system = self.system
        unread = system.unread("imu") + system.unread("{other}")
        system.store("{name}_tick", {{"mark": mark(unread), "gain": self.gain}})
        if system.now_ns() // (3 * 10**8) % 2:
            system.command("warning", {{"level": 1, "cause": "{name}"}})
        else:
            system.release("warning")

    def stop(self):
        self.system.store("{name}", {{"last": self.sum}})
"""
LOOP = """\
from fusion_core import *

class Looping(Plugin):
    def run(self):
        system, after_ns = self.system, 0
        try:
            while True:
                answer = system.wait_for("wheels", 2, after_ns, 0.03)
                after_ns = answer[-1].stamp_ns if answer else after_ns
                system.sleep(0.005)
                count = len(system.unread("wheels"))
                system.store("looped", {"status": int(answer.status), "at": after_ns, "n": count})
                system.command("steer", {"curvature": count / 1000})
        finally:
            system.store("farewell", {"at": system.now_ns()})
"""


def witness(folder, name, version=1, then="pass", other="looped"):
    """Writes it in one step, and keeps a copy of each version in a folder within."""
    text = WITNESS.format(name=name, version=version, then=then, other=other)
    (folder / "earlier").mkdir(parents=True, exist_ok=True)
    (folder / "earlier" / f"{name}_{version}.py").write_text(text)
    (folder / ".draft").write_text(text)
    return (folder / ".draft").replace(folder / f"{name}.py")


def outputs(*bags):
    """Their numbered results, requests and decisions."""
    return [
        report
        for bag in bags
        for topic, _, report in read_run(bag)
        if topic not in ("/fusion/data", "/fusion/plugins") and report.origin.sequence
    ]


def replays_exactly(recording, *options, is_cut=False):
    """Asserts that all outputs are made again, going by the two bags themselves.

    In a run that `is_cut`, a stalled thread may have kept the last notes from the recorder.
    """
    out = recording.with_name(f"{recording.name}_again")
    done = fusion(
        "replay", recording, "--exact", "--out", out, "--overwrite", *options, raises=True
    )
    drives = parts.drives(recording)
    done.live, again = outputs(*drives), outputs(*parts.all_parts(out))
    for source in {each.source for each in done.live}:
        live, made = (
            [(each.bits(), each.origin) for each in reports if each.source == source]
            for reports in (done.live, again)
        )
        assert made, done.stdout
        assert made == (live[: len(made)] if is_cut else live), done.stdout
    said = re.search(r"steps\. (\S+) results, (\S+) requests and (\S+) decisions", done.stdout)
    assert again
    unwritten = sum(int(each.replace(",", "")) for each in said.groups()) - len(again)
    without_input = len(outputs(*set(parts.all_parts(recording)).difference(drives)))
    assert unwritten in (range(without_input + 1) if is_cut else [without_input])
    return done
