"""Runs the product as its users do: in processes of its own."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from html.parser import HTMLParser
from pathlib import Path

from typer.testing import CliRunner

from fusion_core import DataContainer
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.cli.main import app
from fusion_core.data import topics
from fusion_core.data.numbering import Numbering

FUSION = [sys.executable, "-c", "from fusion_core.cli.main import main; main()"]
BENCH = Path(__file__).resolve().parents[1] / "benchmarks" / "rig" / "bench_truck.py"
START_NS = 1_700_000_000 * 10**9
# Only ends a test that has failed. It leaves room for an emulated machine.
PATIENCE_S = float(os.environ.get("FUSION_TEST_PATIENCE_S", 180))


def fusion(*arguments, status=0, raises=False, **options):
    """`raises` allows a plugin's traceback in a command that succeeds."""
    done = subprocess.run(
        [*FUSION, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == status, done.stderr
    assert raises or status == 1 or "Traceback" not in done.stderr, done.stderr
    return done


def in_process(*arguments, status=0):
    """What the command prints. It saves a second, but a user's mistake is raised."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


def exported(*arguments):
    return [json.loads(line) for line in in_process("export", *arguments).splitlines()]


def circle(duration_s, start_ns=START_NS):
    """At 10 m/s and 0.1 rad/s."""
    for step in range(round(duration_s * 50) + 1):
        stamp_ns = start_ns + step * 20_000_000
        yield DataContainer("wheels", stamp_ns, {"speed": 10.0}, {"speed": "m/s"})
        yield DataContainer("imu", stamp_ns, {"yaw_rate": 0.1}, {"yaw_rate": "rad/s"})


def write_bag(path, reports, delay_ns=0):
    numbering = Numbering("test")
    with BagWriter(path, {}) as bag:
        for report in reports:
            bag.write(
                topics.DATA, report.stamp_ns + delay_ns, report, numbering.next(report.sensor)
            )
    return path


def until(condition, describe=lambda: ""):
    give_up = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < give_up, f"never came true\n{describe()}"
        time.sleep(0.02)
    return result


class Program:
    """A process in a group of its own, like a terminal's foreground job."""

    def __init__(self, command, **options):
        self.output = ""
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            # A test run in the background would hand on its ignoring of Ctrl-C.
            preexec_fn=lambda: [
                signal.signal(s, signal.SIG_DFL) for s in (signal.SIGINT, signal.SIGHUP)
            ],
            **options,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.output += line

    def expect(self, text, times=1):
        until(lambda: self.output.count(text) >= times or not self._reader.is_alive(), self.__str__)
        assert self.output.count(text) >= times, self.output

    def type(self, line):
        print(line, file=self.process.stdin, flush=True)

    def wait(self):
        status = self.process.wait(PATIENCE_S)
        self._reader.join(PATIENCE_S)
        return status

    def interrupt(self):
        """Ctrl-C, which must end it cleanly."""
        os.killpg(self.process.pid, signal.SIGINT)
        assert self.wait() == 0, self.output
        assert "Traceback" not in self.output, self.output

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._reader.is_alive():
            try:
                os.killpg(self.process.pid, signal.SIGINT)
                self._reader.join(10)
                if self._reader.is_alive():
                    os.killpg(self.process.pid, signal.SIGKILL)
            except ProcessLookupError:
                pass
        self.wait()
        self.process.stdin.close()
        self.process.stdout.close()
        print(self.output[-5000:])

    def __str__(self):
        return self.output


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data
