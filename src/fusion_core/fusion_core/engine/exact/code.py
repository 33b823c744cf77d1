"""Finds the code that a recording was made with, among what is installed or the user has named."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from fusion_core import discovery
from fusion_core.engine.loading.code_digest import file_digest, imports_of, installed_module
from fusion_core.errors import UserError, choices
from fusion_core.profile.plugin_entries import entry_for

# A CODE entry: the class, its entry point or its file's name and digest, and the modules.
Code = dict[str, Any]


class Files(NamedTuple):
    """Where one recorded version's code is."""

    plugin: Path | None
    """None if it is installed."""
    modules: dict[str, Path]
    lacking: list[str]
    """The names of the files and modules that are not there as they were."""


class RecordedCode:
    """Finds each recorded file by its digest, among `files`, their imports and what is installed.

    `only` names the plugins to replay, or their files; none stands for all. Those in `other_code`
    may run with other code than was recorded. `secrets` are the parameters that no bag holds.
    """

    def __init__(
        self,
        files: Sequence[Path],
        only: Sequence[str] = (),
        other_code: Iterable[str] = (),
        secrets: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.other_code = set(other_code)
        self.wanted: set[str] = set()
        """After `choose`, the plugins that are replayed."""
        self._files = [each.resolve() for each in files]
        self._only = only
        self._secrets = secrets or {}

    def choose(self, versions: Mapping[str, Sequence[Code]]) -> None:
        """Settles what is replayed. Raises UserError, with a line for each plugin at fault."""
        for name in sorted(self.other_code - versions.keys()):
            raise _unknown(name, versions)
        self.wanted = {name for each in self._only for name in _meant_by(each, versions)}
        self.wanted = self.wanted or set(versions)
        problems = [self._problem(name, versions[name]) for name in versions if name in self.wanted]
        if any(problems):
            advice = "To replay only some plugins, name each with --only."
            raise UserError("\n".join([*filter(None, problems), advice]))

    def files_of(self, plugin: str, code: Code) -> Files:
        """The recorded files where they are there, and else the present ones."""
        present, main, lacking = {}, None, []
        if "file" in code:
            named = [each for each in self._files if each.name in (code["file"], f"{plugin}.py")]
            if not (main := self._find(code["digest"], named)):
                main, lacking = next(iter(named), None), [code["file"]]
            present = imports_of(main) if main else {}
        elif point := discovery.installed(discovery.PLUGINS).get(code["entry_point"]):
            present = installed_module(point.module)
        modules = dict(present)
        for name, (digest, _) in code["modules"].items():
            likely = [present[name]] if name in present else list(installed_module(name).values())
            if file := self._find(digest, likely):
                modules[name] = file
            else:
                lacking.append(name)
        return Files(main, modules, lacking)

    def secret(self, plugin: str, parameter: str) -> Any:
        if parameter not in self._secrets.get(plugin, ()):
            raise UserError(
                f"The recording withholds the parameter '{parameter}' of {plugin}. Give it with "
                f"--set {plugin}.{parameter}=VALUE."
            )
        return self._secrets[plugin][parameter]

    @cached_property
    def _by_digest(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for file in self._files:
            found[file_digest(file)].append(file)
        return found

    def _find(self, digest: str, likely: list[Path]) -> Path | None:
        same = [each for each in likely if file_digest(each) == digest]
        return next(iter(same or self._by_digest.get(digest, [])), None)

    def _problem(self, plugin: str, versions: Sequence[Code]) -> str:
        distinct = list({_digests(each): each for each in versions}.values())
        found = [(each, self.files_of(plugin, each)) for each in distinct]
        give = "with --plugin, or a folder that holds it with --plugin-dir"
        for code, files in found:
            if "file" in code and not files.plugin:
                return f"{plugin} ran from a file, and no bag runs one. Name {code['file']} {give}."
            if code.get("entry_point", "") not in ("", *discovery.installed(discovery.PLUGINS)):
                return f"{plugin} was the installed plugin '{code['entry_point']}'. Install that."
        lacking = [files.lacking for _, files in found if files.lacking]
        if not lacking or plugin in self.other_code:
            return ""
        names = ", ".join(dict.fromkeys(name for each in lacking for name in each))
        which = f", for {len(lacking)} of its {len(found)} versions" if len(found) > 1 else ""
        return (
            f"{plugin} has other code than was recorded in {names}{which}. Name each file as it "
            f"was {give}. To go on as it is, as after adding a print: --other-code {plugin}."
        )


def _digests(code: Code) -> tuple[str, ...]:
    return code.get("digest", ""), *(digest for digest, _ in code["modules"].values())


def _meant_by(wanted: str, versions: Mapping[str, Sequence[Code]]) -> list[str]:
    """The plugins that a value of --only stands for."""
    name, entry = entry_for(wanted)
    meant = [name] if name in versions else []
    if file := entry.file:
        meant = [
            plugin
            for plugin, codes in versions.items()
            for code in codes
            if entry.type in (None, code["class"])
            and (code.get("file") == file.name or code.get("digest") == file_digest(file))
        ]
    if not meant:
        raise _unknown(name, versions)
    return meant


def _unknown(name: str, known: Iterable[str]) -> UserError:
    return UserError(f"The recording has no plugin '{name}'. {choices(name, known)}")
