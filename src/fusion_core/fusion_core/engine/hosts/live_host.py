"""The host of a live run: each plugin has a thread, and may come and go."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from fusion_core.data.container import DataContainer
from fusion_core.engine.hosts.host import STOP_TIMEOUT_S, Host
from fusion_core.engine.hosts.runner import Runner
from fusion_core.engine.loading.source import unload
from fusion_core.errors import UserError
from fusion_core.plugin.spec import PluginSpec

# Long enough for init() to load a model.
INIT_TIMEOUT_S = 30.0
# A plugin that takes longer to stop is muted, and finishes in the background.
_HANDOVER_S = 0.5
_POLL_S = 0.05


class LiveHost(Host):
    """Also replaces, tunes and removes plugins while the others run on."""

    def put(self, spec: PluginSpec, is_wanted: Callable[[], bool] = lambda: True) -> None:
        """Starts the plugin, in place of any of its name, once its `init()` has succeeded.

        Raises UserError if that fails, and then nothing has changed.
        """
        with self._changing:
            old = self.runners.get(spec.name)
            outbox = old.outbox if old else self._new_outbox(spec.name)
        with outbox.noting_answers() as answered:
            with self._changing:
                new = self._new_runner(spec, outbox, on_trial=True)
            try:
                self._await_init(new, is_wanted)
                self._hand_over(new, answered, is_wanted)
            except BaseException:
                new.ask_to_stop()
                self._let_go(new)
                raise

    def tune(self, name: str, changes: Mapping[str, Any]) -> PluginSpec:
        """Changes parameters. Raises UserError, and then nothing has changed."""
        runner = self.runners.get(name)
        if runner is None:
            raise UserError(f"{name} is no longer running.")
        spec = replace(runner.spec, parameters={**runner.spec.parameters, **changes})
        if not runner.tune(changes):
            self.put(spec, lambda: self.runners.get(name) is runner)
        return spec

    def remove(self, name: str) -> None:
        with self._changing:
            if runner := self.runners.get(name):
                runner.ask_to_stop()
                self._let_go(runner)
                self.runners = {n: each for n, each in self.runners.items() if each is not runner}
                self._unload(runner)

    def _hand_over(
        self, new: Runner, answered: Mapping[int, DataContainer], is_wanted: Callable[[], bool]
    ) -> None:
        with self._changing:
            if self._is_stopped or not is_wanted():
                raise UserError("it is no longer wanted")
            if old := self.runners.get(new.spec.name):
                old.make_way()
                self._let_go(old)
                new.outbox.forget_problems()
            if new.outbox.run_id != self.run.id:
                new.outbox.join(self.run.id)
            self._enter(new)
            new.take_over(old, answered)
        if old:
            self._unload(old)

    def _await_init(self, runner: Runner, is_wanted: Callable[[], bool]) -> None:
        """Before the clock's first tick no `init()` runs, so the plugin is taken on trust."""
        give_up = time.monotonic() + INIT_TIMEOUT_S
        while self.store.now_ns() is not None and not runner.tried.wait(_POLL_S):
            if self._is_stopped or not is_wanted():
                return
            if time.monotonic() > give_up:
                raise UserError(f"init() has not returned after {INIT_TIMEOUT_S:g} s")
        if runner.failure:
            raise UserError(f"init() raised {runner.failure}")

    def _let_go(self, runner: Runner) -> None:
        deadline = time.monotonic() + STOP_TIMEOUT_S
        if not runner.task.finish(_HANDOVER_S):
            runner.mute()
            threading.Thread(target=self._see_off, args=(runner, deadline), daemon=True).start()

    def _unload(self, runner: Runner) -> None:
        """Frees a version's module, unless its code may still run."""
        spec = runner.spec
        is_in_use = any(each.spec.cls is spec.cls for each in self.runners.values())
        if spec.module and not is_in_use and runner.task.finish(0.0) and not runner.last_object():
            unload(spec.module)
