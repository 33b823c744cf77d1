"""Keeps a live host's plugins as the profile, the plugin folder and the user want them."""

import logging
import threading
from collections.abc import Callable, Container, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fusion_core.engine.hosts.live_host import INIT_TIMEOUT_S, LiveHost
from fusion_core.engine.loading.choice import (
    Entries,
    entries_of,
    in_profile,
    make_spec,
    profile_entries,
)
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.loading.journal import Journal
from fusion_core.engine.loading.source import NoPluginError, as_imported, version_of
from fusion_core.engine.loading.standstill import Standstill
from fusion_core.engine.process.places import place_in, stack_of
from fusion_core.errors import UserError
from fusion_core.health.check import Level, Problem
from fusion_core.plugin.base import parameters_of
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.model import PluginEntry
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")

_POLL_S = 0.2
# Files load one after the other, but a slow one holds up the rest only for this long.
_TURN_S = 0.5
_TURN_AT_START_S = 5.0


class _Load(threading.Thread):
    """Runs a plugin's file, which may hang or crash, on a thread that can be left behind."""

    def __init__(self, name: str, work: Callable[["_Load"], None]) -> None:
        super().__init__(name=f"loading {name}", daemon=True)
        self.is_wanted = True
        self.awaits_standstill = False
        self.outcome: Future[None] = Future()
        self._work = work

    def run(self) -> None:
        try:
            self._work(self)
        except BaseException as error:
            is_plain = isinstance(error, UserError)
            self.outcome.set_exception(error if is_plain else UserError(repr(error)))
        else:
            self.outcome.set_result(None)

    def cancel(self) -> None:
        self.is_wanted = False


class PluginLoader:
    """Loads, reloads and unloads a live host's plugins.

    `isolated` is the one plugin that this process runs, or '' for all that are not isolated, or
    None for all.
    """

    def __init__(
        self,
        host: LiveHost,
        profile: Profile,
        stop: threading.Event,
        folder: Folder | None = None,
        journal: Journal | None = None,
        isolated: str | None = None,
    ) -> None:
        self.on_change: Callable[[], object] = lambda: None
        self.overrides: Callable[[str, Container[str]], Mapping[str, Any]] = lambda name, keys: {}
        """Given a plugin and its parameters' names, the values that stand above the profile's."""
        self.host = host
        self._profile = profile
        self._folder = folder
        self._journal = journal or Journal()
        self._isolated = isolated
        self._known = profile_entries(profile, folder)
        self._loads: dict[str, _Load] = {}
        self._refused: dict[str, Problem] = {}
        self._standstill = Standstill(profile, host.store, armed=host.run.is_armed)
        self._is_respawn = False
        self._stop = stop
        self._watcher = threading.Thread(target=self._watch, name="plugin folder", daemon=True)

    def start(self, entries: Entries, *, is_respawn: bool = False) -> None:
        """Loads the first plugins. A mistake outside the folder raises, except in a respawn."""
        folder, by_hand = self._folder, self._journal.notes.loaded
        self._is_respawn = is_respawn
        entries = entries | {n: PluginEntry(**each) for n, each in by_hand.items() if each}
        self._known |= entries
        for file in folder.plugin_files() if folder else ():
            entries = entries | self._entries_of(file)
        for name, entry in entries.items():
            if by_hand.get(name, True) and self._is_mine(name, entry):
                is_strict = not is_respawn and not (folder and folder.holds(entry.file))
                load = self._begin(name, entry, is_quiet=is_strict, on_trust=True)
                load.join(_TURN_S if is_respawn else _TURN_AT_START_S)
                while is_strict and load.is_alive() and not self._stop.is_set():
                    load.join(_POLL_S)
                if is_strict and load.outcome.done() and (error := load.outcome.exception()):
                    raise in_profile(self._profile, name, UserError(str(error)))
        if folder:
            none = "" if folder.plugin_files() else " None lies directly in it yet."
            log.info("Watching %s for plugins.%s", folder.path, none)
            self._watcher.start()

    def stop(self) -> None:
        self._stop.set()
        if self._watcher.is_alive():
            self._watcher.join()

    def load(self, name: str, entry: PluginEntry) -> None:
        """Loads a plugin by hand. Raises UserError."""
        if self._isolated:
            raise UserError(f"This container is for {self._isolated} alone.")
        if name in self.host.runners or not self._is_mine(name, self._known.get(name, entry)):
            raise UserError(f"A plugin named '{name}' is running already. Give another name.")
        if not self._may_enter(name, entry, version_of(entry.file)):
            raise UserError(f"{name} commands an actuator. When armed, load it at standstill.")
        with self._journal.writing() as notes:
            notes.crashes.pop(name, None)
            notes.tuned.pop(name, None)
        load = self._begin(name, entry, is_quiet=True)
        load.join(INIT_TIMEOUT_S)
        if load.is_alive():
            load.cancel()
            raise UserError(f"{name} has not loaded after {INIT_TIMEOUT_S:g} s.")
        load.outcome.result()
        self._known = {**self._known, name: entry}
        with self._journal.writing() as notes:
            notes.loaded[name] = entry.model_dump()

    def unload(self, name: str) -> None:
        self._remove(name)
        with self._journal.writing() as notes:
            notes.loaded[name] = None
        self._known = {n: each for n, each in self._known.items() if n != name}
        self._known = profile_entries(self._profile, self._folder) | self._known

    def tune(self, name: str, changes: Mapping[str, Any]) -> None:
        """Sets parameters, which outlast a reload that keeps their default. Raises UserError."""
        spec = self.host.tune(name, changes)
        declared, values = parameters_of(spec.cls), spec.parameters
        with self._journal.writing() as notes:
            tuned = notes.tuned.setdefault(name, {})
            tuned |= {key: [values[key], repr(declared[key].default)] for key in changes}
        _log_of(name).info("%s", ", ".join(f"{key} is now {values[key]!r}" for key in changes))

    def ids(self) -> dict[str, int]:
        """A number for each running plugin, which it keeps and no other ever gets."""
        running = self.host.runners
        if running.keys() - self._journal.notes.ids.keys():
            with self._journal.writing() as notes:
                for name in running:
                    notes.ids.setdefault(name, len(notes.ids) + 1)
        return {name: self._journal.notes.ids[name] for name in running}

    def refusals(self) -> dict[str, Problem]:
        """Why a plugin, or its newest version, is not running."""
        refused = dict(self._refused)
        for name, load in list(self._loads.items()):
            if not (load.is_alive() and load.is_wanted):
                continue
            if load.awaits_standstill:
                refused[name] = Problem(Level.WARN, self._waiting_text(name))
            elif place := place_in(stack_of(load.ident)):
                refused[name] = Problem(Level.WARN, f"is still being imported{place}.")
        for name in self._held_plugins():
            refused[name] = Problem(Level.WARN, self._waiting_text(name))
        return refused

    def crashes(self) -> dict[str, str]:
        """How each plugin's running version has ended an earlier process."""
        runners = self.host.runners
        return {
            name: crash["cause"]
            for name, crash in self._journal.notes.crashes.copy().items()
            if name in runners and runners[name].spec.version == crash["version"]
        }

    def _is_mine(self, name: str, entry: PluginEntry) -> bool:
        return self._isolated in (None, name if entry.isolated else "")

    def _watch(self) -> None:
        assert self._folder
        while not self._stop.wait(_POLL_S):
            waiting = self._held_plugins()
            for file in self._folder.changes(self._must_wait):
                self._follow(file, self._folder)
            for name in sorted(self._held_plugins() - waiting):
                _log_of(name).warning("%s", self._waiting_text(name))

    def _must_wait(self, file: Path) -> bool:
        assert self._folder
        version = self._folder.version_of(file)
        entries = self._own_entries(file) if file.is_file() else {}
        return not all(self._may_enter(name, each, version) for name, each in entries.items())

    def _held_plugins(self) -> set[str]:
        files = self._folder.held_files() if self._folder else []
        plugin_files = self._folder.plugin_files() if self._folder and files else []
        return {name for file in files if file in plugin_files for name in self._own_entries(file)}

    def _own_entries(self, file: Path) -> Entries:
        with suppress(UserError):
            entries = entries_of(file, self._known)
            return {name: each for name, each in entries.items() if self._is_mine(name, each)}
        return {}

    def _follow(self, file: Path, folder: Folder) -> None:
        self._refused.pop(file.name, None)
        known = [
            each.file.name for each in self._known.values() if each.file and folder.holds(each.file)
        ]
        if file.name not in known and file not in folder.plugin_files():
            return
        for name, entry in self._entries_of(file).items():
            if not file.is_file():
                self._remove(name)
                continue
            with self._journal.writing() as notes:
                if notes.loaded.get(name, True) is None:
                    del notes.loaded[name]
            self._begin(name, entry).join(_TURN_S)

    def _entries_of(self, file: Path) -> Entries:
        try:
            entries = entries_of(file, self._known)
        except UserError as error:
            if not self._isolated:
                self._refuse(file.name, f"was not loaded: {error}")
            return {}
        self._known = self._known | entries
        return {name: entry for name, entry in entries.items() if self._is_mine(name, entry)}

    def _remove(self, name: str) -> None:
        if load := self._loads.pop(name, None):
            load.cancel()
        self._refused.pop(name, None)
        if name in self.host.runners:
            self.host.remove(name)
            _log_of(name).info("is stopped.")
        with self._journal.writing() as notes:
            notes.tuned.pop(name, None)
        self.on_change()

    def _begin(
        self, name: str, entry: PluginEntry, *, is_quiet: bool = False, on_trust: bool = False
    ) -> _Load:
        if before := self._loads.get(name):
            before.cancel()
        load = self._loads[name] = _Load(name, partial(self._load, name, entry, on_trust))
        if not is_quiet:
            load.outcome.add_done_callback(lambda _: self._tell_of(name, load))
        load.start()
        return load

    def _load(self, name: str, entry: PluginEntry, on_trust: bool, load: _Load) -> None:
        file, folder = entry.file, self._folder
        version = folder.version_of(file) if folder and file and folder.holds(file) else None
        version = version or version_of(file)
        self._refuse_if_it_crashes(name, version)
        # At the first start the user has chosen the versions. An installed one is not known yet.
        is_chosen = on_trust and not (self._is_respawn and version)
        if not is_chosen:
            self._await_standstill(name, load, lambda: self._may_enter(name, entry, version))
        self._journal.announce(name, version, str(as_imported(file)) if file else "")
        spec = make_spec(name, entry, version, is_noted=self.host.notes_steps)
        # What is loaded by hand brings parameters of its own.
        usual = self._profile.plugins[name].parameters if name in self._profile.plugins else {}
        own = {} if entry.parameters == usual else entry.parameters
        if given := self.overrides(name, parameters_of(spec.cls)):
            spec = replace(spec, parameters={**spec.parameters, **given, **own})
        self._refuse_if_it_crashes(name, spec.version)
        self._journal.announce(name, spec.version, spec.file)
        is_reload = name in self.host.runners
        may_enter = partial(self._may_enter, name, entry, spec.version)
        if on_trust and load.is_wanted and (not self._is_respawn or may_enter()):
            self.host.add(self._tuned(spec))
        else:
            self._put_at_standstill(spec, load, may_enter)
        with self._journal.writing() as notes:
            notes.running[name] = spec.version
        self._refused.pop(name, None)
        _log_of(name).info("is %s.", "reloaded" if is_reload else "loaded")
        self.on_change()

    def _may_enter(self, name: str, entry: PluginEntry, version: str) -> bool:
        """The version that ran last may come back at any speed, as after a container's death."""
        is_back = name not in self.host.runners and self._journal.notes.running.get(name) == version
        return is_back or entry.shadow or self._standstill.lets_in(name)

    def _await_standstill(self, name: str, load: _Load, may_enter: Callable[[], bool]) -> None:
        if may_enter():
            return
        load.awaits_standstill = True
        _log_of(name).warning("%s", self._waiting_text(name))
        while load.is_wanted and not may_enter():
            if self._stop.wait(_POLL_S):
                load.is_wanted = False
        load.awaits_standstill = False
        if not load.is_wanted:
            raise UserError("it is no longer wanted")

    def _put_at_standstill(
        self, spec: PluginSpec, load: _Load, may_enter: Callable[[], bool]
    ) -> None:
        """The truck may move off while `init()` runs. The new version then waits again."""
        has_moved_off = False

        def is_wanted() -> bool:
            nonlocal has_moved_off
            has_moved_off |= not may_enter()
            return load.is_wanted and not has_moved_off

        while True:
            self._await_standstill(spec.name, load, may_enter)
            has_moved_off = False
            try:
                return self.host.put(self._tuned(spec), is_wanted)
            except UserError:
                if not (load.is_wanted and has_moved_off):
                    raise

    def _waiting_text(self, name: str) -> str:
        until_then = "the old one runs" if name in self.host.runners else "it does not run"
        return f"has a new version that waits for standstill, as the system is armed; {until_then}."

    def _refuse_if_it_crashes(self, name: str, version: str) -> None:
        crash = self._journal.notes.crashes.get(name)
        if crash and crash["is_given_up"] and crash["version"] == version:
            advice = "" if self._isolated else " With 'isolated: true' it would harm no other."
            raise UserError(f"it is GIVEN UP until its code changes: it {crash['cause']}.{advice}")

    def _tuned(self, spec: PluginSpec) -> PluginSpec:
        declared = parameters_of(spec.cls)
        with self._journal.writing() as notes:
            tuned = notes.tuned.get(spec.name, {})
            for key, (value, default) in list(tuned.items()):
                try:
                    if key not in declared or repr(declared[key].default) != default:
                        raise UserError("Its default has changed.")
                    spec = replace(spec, parameters={**spec.parameters, key: value})
                except UserError as error:
                    _log_of(spec.name).warning("%s is no longer %r. %s", key, value, error)
                    del tuned[key]
        return spec

    def _tell_of(self, name: str, load: _Load) -> None:
        error = load.outcome.exception()
        if error is None or not load.is_wanted:
            return
        if name in self.host.runners:
            self._refuse(name, f"keeps its old version, since the new one failed: {error}")
        elif isinstance(error, NoPluginError) and name not in self._profile.plugins:
            self._refused.pop(name, None)
            log.info("%s Other files may import it.", error)
        else:
            self._refuse(name, f"was not loaded: {error}")

    def _refuse(self, name: str, text: str) -> None:
        _log_of(name).error("%s", text)
        self._refused[name] = Problem(Level.ERROR, text)


def _log_of(name: str) -> logging.Logger:
    return logging.getLogger(f"fusion.{name}")
