"""What the launched system costs with no input, launch's own process included."""

import signal
import subprocess
import time
from collections.abc import Iterator
from statistics import median

import psutil

from speed.table import ROUNDS, Row

SETTLING_S, TIMED_S = 6.0, 6.0


def rows() -> Iterator[Row]:
    command = ["ros2", "launch", "fusion_core", "truck.launch.py", "bag:=none"]
    launch = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        next(line for line in launch.stdout if "Listening with" in line)
        time.sleep(SETTLING_S)
        processes, shares = [launch, *launch.children(recursive=True)], []
        for _ in range(ROUNDS):
            before = sum(sum(each.cpu_times()[:2]) for each in processes)
            time.sleep(TIMED_S)
            shares.append((sum(sum(each.cpu_times()[:2]) for each in processes) - before) / TIMED_S)
    finally:
        launch.send_signal(signal.SIGINT)
        launch.communicate()
    yield Row("The launched system with no input: share of a core", median(shares), None, "%", 0.03)
