"""Adds to setup.cfg what it cannot say: whole folders of data, and a generated hook."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path

from setuptools import setup

# isort: split
# From Python 3.12 on, distutils is there only once setuptools has been imported.
from distutils.command.install_data import install_data

SOURCE = Path(__file__).resolve().parent
# Symbolic links to the checkout's folders. With a path like ../../launch, --symlink-install would
# write outside its build folder, over the originals.
SHARED_FOLDERS = ("launch", "vehicles", "bags", "scenarios")


def data_files():
    yield "share/ament_index/resource_index/packages", ["resource/fusion_core"]
    yield "share/fusion_core", ["package.xml"]
    for folder in SHARED_FOLDERS:
        for path in sorted((SOURCE / folder).rglob("*")):
            file = path.relative_to(SOURCE)
            if path.is_file() and "__pycache__" not in file.parts:
                yield f"share/fusion_core/{file.parent}", [str(file)]


class WritesEnvironmentHook:
    """Adds the hook that colcon.pkg names. It holds the checkout's path, so it is generated."""

    def run(self):
        super().run()
        venv = shlex.quote(str(SOURCE.parent.parent / ".venv"))
        template = (SOURCE / "hook/environment.sh.in").read_text()
        hook = Path(self.install_dir, "share/fusion_core/hook/environment.sh")
        hook.parent.mkdir(parents=True, exist_ok=True)
        hook.write_text(template.replace("@VENV@", venv))
        self.outfiles.append(str(hook))
        if missing := [each for each in SHARED_FOLDERS if not (SOURCE / each).is_dir()]:
            print(
                f"fusion_core is installed without {', '.join(missing)}, whose links lead nowhere. "
                "To have them, copy the package out of its checkout with `cp -rL`.",
                file=sys.stderr,
            )


class InstallData(WritesEnvironmentHook, install_data):
    pass


commands = {"install_data": InstallData}

with suppress(ImportError):
    from colcon_core.distutils.commands.symlink_data import symlink_data

    class SymlinkData(WritesEnvironmentHook, symlink_data):
        pass

    commands["symlink_data"] = SymlinkData

setup(data_files=list(data_files()), cmdclass=commands)
