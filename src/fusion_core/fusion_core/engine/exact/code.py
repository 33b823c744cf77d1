"""Finds the code that a recording was made with, among what is installed or the user has named."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from fusion_core import discovery
from fusion_core.engine.loading.code_digest import code_digest, code_files, own_digest
from fusion_core.engine.loading.source import class_in, import_file
from fusion_core.errors import UserError, choices
from fusion_core.plugin.base import Plugin


class RecordedCode:
    """Gives each recorded version of a plugin its class, from a file only if the user named that.

    `only` are the plugins to replay, or none for all. Those in `other_code` may run with other code
    than was recorded. `secrets` are the parameters that no bag holds, by plugin.
    """

    def __init__(
        self,
        files: Sequence[Path],
        only: Iterable[str] = (),
        other_code: Iterable[str] = (),
        secrets: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.other_code = set(other_code)
        self._files = files
        self._only = set(only)
        self._secrets = secrets or {}
        self._own_digest = cache(own_digest)
        # For each file of a module, the recorded process for which it was last imported.
        self._imported_for: dict[Path, object] = {}

    def is_wanted(self, plugin: str) -> bool:
        return not self._only or plugin in self._only

    def check(self, versions: Mapping[str, Sequence[dict[str, Any]]]) -> None:
        """Raises UserError, with a line for each plugin of which some version is not there."""
        for name in sorted((self._only | self.other_code) - versions.keys()):
            raise UserError(f"The recording has no plugin '{name}'. {choices(name, versions)}")
        problems = []
        for name in filter(self.is_wanted, versions):
            distinct = list({each["digest"]: each for each in versions[name]}.values())
            lacking = [each for each in distinct if not self._file_of(name, each)]
            if lacking:
                problems.append(self._lack(name, lacking, len(distinct)))
        if problems:
            advice = "To replay only some plugins, name each with --only."
            raise UserError("\n".join([*problems, advice]))

    def load(self, plugin: str, code: dict[str, Any], process: object) -> type[Plugin]:
        """Imports a version. No two recorded processes share a module, or its variables."""
        file, entry_point = self._file_of(plugin, code), code["entry_point"]
        assert file, "check() has passed"
        files = code_files(file, _installed(entry_point).__module__ if entry_point else "")
        _forget({each for each in files if self._imported_for.get(each, process) is not process})
        self._imported_for |= dict.fromkeys(files, process)
        if entry_point:
            return _installed(entry_point)
        module = import_file(file)
        return class_in(module, file, code["class"] if hasattr(module, code["class"]) else None)

    def secret(self, plugin: str, parameter: str) -> Any:
        if parameter not in self._secrets.get(plugin, ()):
            raise UserError(
                f"The recording withholds the parameter '{parameter}' of {plugin}. Give it with "
                f"--set {plugin}.{parameter}=VALUE."
            )
        return self._secrets[plugin][parameter]

    def _file_of(self, plugin: str, code: dict[str, Any]) -> Path | None:
        module, files, digest = "", self._files, code["digest"]
        if code["entry_point"]:
            if code["entry_point"] not in discovery.installed(discovery.PLUGINS):
                return None
            module = _installed(code["entry_point"]).__module__
            files = [Path(import_module(module).__file__ or "")]
        for file in files:
            if digest.startswith(self._own_digest(file)) and digest == code_digest(file, module):
                return file
        named = [each for each in files if module or each.name in (code["file"], f"{plugin}.py")]
        return named[0] if named and plugin in self.other_code else None

    def _lack(self, plugin: str, lacking: list[dict[str, Any]], count: int) -> str:
        code = lacking[0]
        go_on = f"To go on with the code as it is, as after adding a print: --other-code {plugin}."
        if code["entry_point"] in discovery.installed(discovery.PLUGINS):
            return f"The installed {plugin} is other code than was recorded. {go_on}"
        if code["entry_point"]:
            return f"{plugin} was the installed plugin '{code['entry_point']}'. Install that."
        give = "with --plugin, or a folder that holds it with --plugin-dir"
        if not any(each.name == code["file"] for each in self._files) and len(lacking) == count:
            return (
                f"{plugin} ran from a file, and a bag runs none. Name your {code['file']} {give}."
            )
        which = f" for {len(lacking)} of its {count} versions" if count > 1 else ""
        return (
            f"{plugin}: {code['file']}, or a module that it imports, is other code than was "
            f"recorded{which}. Name the file as it was {give}. {go_on}"
        )


def _installed(entry_point: str) -> type[Plugin]:
    cls: type[Plugin] = discovery.load(discovery.PLUGINS, entry_point)
    return cls


def _forget(files: set[Path]) -> None:
    names = {str(each) for each in files}
    for name, module in list(sys.modules.items()) if files else ():
        if getattr(module, "__file__", None) in names:
            del sys.modules[name]
