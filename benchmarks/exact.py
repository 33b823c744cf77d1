"""Launches a busy truck beside a CPU burner, reloads and kills, and replays all that exactly.

python benchmarks/exact.py [MINUTES]
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from rig.nodes import cpu_burner, enter_own_domain, installed_in
from soak import PLUGIN

RELOAD_EVERY_S = 10.0
_PATIENCE_S = 60.0
# With one more plugin, which keeps the gate deciding all the time.
PROFILE = """
extends: $RIG/lap.yaml
plugins: {follow_speed: {file: $RIG/follow_speed.py}}
actuators: {acceleration: {plugins: [emergency_braking, cruise_control, follow_speed]}}
"""


def _save(folder: Path, version: int) -> None:
    """Each version is also kept in a folder within, where the replay finds it."""
    for file in (folder / "earlier" / f"{version}.py", folder / "guest.py"):
        file.write_text(PLUGIN.format(version=version))


def _drive(folder: Path, environment: dict[str, str], duration_s: float) -> None:
    options = [f"vehicle:={folder / 'truck.yaml'}", "bag:=none", "armed:=true", "viewer:=false"]
    options += [f"plugin_dir:={folder / 'plugins'}", f"record:={folder / 'run'}"]
    command = ["ros2", "launch", "fusion_core", "truck.launch.py", *options]
    log = folder / "launch.log"
    with log.open("w") as output:
        launch = psutil.Popen(command, env=environment, stdout=output, start_new_session=True)
    try:
        give_up = time.monotonic() + _PATIENCE_S
        while "seen " not in log.read_text():
            if time.monotonic() > give_up:
                sys.exit(log.read_text())
            time.sleep(0.1)
        count = round(duration_s / RELOAD_EVERY_S)
        for version in range(count):
            _save(folder / "plugins", version)
            time.sleep(RELOAD_EVERY_S / 2)
            if version == count // 2:
                next(e for e in launch.children() if "__node:=container" in e.cmdline()).kill()
            time.sleep(RELOAD_EVERY_S / 2)
    finally:
        os.killpg(launch.pid, signal.SIGINT)
        launch.wait()
    reloads, deaths = map(log.read_text().count, ("is reloaded", "container has ended"))
    print(f"Reloads: {reloads}. Containers killed: {deaths}.")


def main() -> None:
    enter_own_domain()
    duration_s = 60 * float(sys.argv[1] if sys.argv[1:] else 5)
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "plugins/earlier").mkdir(parents=True)
        (folder / "truck.yaml").write_text(PROFILE)
        environment = installed_in(folder)
        with cpu_burner():
            _drive(folder, environment, duration_s)
        code = ["--plugin-dir", "plugins", "--vehicle", "truck.yaml"]
        for arguments in (
            ["replay", "run", "--exact", *code, "--out", "again"],
            ["diff", "run", "again", "--tolerance", "0"],
        ):
            began = time.perf_counter()
            done = subprocess.run(
                ["fusion", *arguments], cwd=folder, env=environment, capture_output=True, text=True
            )
            said = [line for line in done.stdout.splitlines() if not line.startswith("seen ")]
            print(*said, f"That took {time.perf_counter() - began:.0f} s.", sep="\n")
            if done.returncode or "Not replayed" in done.stdout:
                sys.exit(done.stderr[-4000:] or 1)


if __name__ == "__main__":
    main()
