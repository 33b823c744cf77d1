import shlex
import sys
from contextlib import suppress
from pathlib import Path
from runpy import run_path

from setuptools import setup

# isort: split
# From Python 3.12 on, distutils is there only once setuptools has been imported.
from distutils.command.install_data import install_data

CHECKOUT = Path(__file__).resolve().parents[2]


class WritesEnvironmentHook:
    """Adds the hook that colcon.pkg names. It holds the checkout's path, so it is generated."""

    def run(self):
        super().run()
        python = f"python{sys.version_info.major}.{sys.version_info.minor}"
        libraries = shlex.quote(str(CHECKOUT / ".venv/lib" / python / "site-packages"))
        template = (CHECKOUT / "src/fusion_core/hook/environment.sh.in").read_text()
        hook = Path(self.install_dir, "share/fusion_core/hook/environment.sh")
        hook.parent.mkdir(parents=True, exist_ok=True)
        hook.write_text(template.replace("@LIBRARIES@", libraries))
        self.outfiles.append(str(hook))


class InstallData(WritesEnvironmentHook, install_data):
    pass


commands = {"install_data": InstallData}

with suppress(ImportError):
    from colcon_core.distutils.commands.symlink_data import symlink_data

    class SymlinkData(WritesEnvironmentHook, symlink_data):
        pass

    commands["symlink_data"] = SymlinkData

shared = run_path(str(CHECKOUT / "scripts/lib/ament_setup.py"))
setup(
    **shared["setup_arguments"]("fusion_core", ["launch", "vehicles", "bags", "scenarios"]),
    cmdclass=commands,
)
