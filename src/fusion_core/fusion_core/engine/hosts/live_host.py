"""The host of a live run: each plugin has a thread, and may come and go."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from fusion_core.data.numbering import Outlet
from fusion_core.engine.hosts.back_off import PAUSES_S
from fusion_core.engine.hosts.host import STOP_TIMEOUT_S, Host
from fusion_core.engine.hosts.runner import Runner
from fusion_core.engine.task import Task, ThreadTask
from fusion_core.errors import UserError
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB

# Long enough for init() to load a model.
INIT_TIMEOUT_S = 30.0
# A plugin that takes longer to stop is muted, and finishes in the background.
_HANDOVER_S = 0.5
_POLL_S = 0.05

# Is given a plugin's name, version and file, on each thread that is about to run its code.
Announce = Callable[[str, str, str], None]


class LiveHost(Host):
    _pauses_s = PAUSES_S

    def __init__(
        self,
        profile: Profile,
        store: DCDB,
        outlet: Outlet,
        run_id: int = 0,
        announce: Announce = lambda name, version, file: None,
        *,
        armed: bool = False,
    ) -> None:
        super().__init__(profile, store, outlet, run_id)
        self.is_armed = armed
        self._announce = announce

    def put(self, spec: PluginSpec, is_wanted: Callable[[], bool] = lambda: True) -> None:
        """Starts the plugin, in place of any of its name, once its `init()` has succeeded.

        Raises UserError if that fails, and then nothing has changed.
        """
        with self._changing:
            old = self.runners.get(spec.name)
            outbox = old.outbox if old else self._new_outbox(spec.name)
            new = self._new_runner(spec, outbox, on_trial=True)
        try:
            self._await_init(new, is_wanted)
            with self._changing:
                if self._is_stopped or not is_wanted():
                    raise UserError("it is no longer wanted")
                if old := self.runners.get(spec.name):
                    old.make_way(new)
                    self._let_go(old)
                    outbox.forget_problems()
                if outbox.run_id != self._run_id:
                    outbox.join(self._run_id)
                self._enter(new)
                new.take_over(old)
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

    def join(self, run_id: int) -> None:
        """From now on, all that is sent is of this run."""
        self._run_id = run_id
        for runner in self.runners.values():
            runner.outbox.join(run_id)

    def is_idle(self) -> bool:
        """Whether every plugin has dealt with all that it was given."""
        return all(runner.task.is_idle for runner in self.runners.values())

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

    def _new_task(self, spec: PluginSpec | None) -> Task:
        first = partial(self._announce, spec.name, spec.version, spec.file) if spec else None
        return ThreadTask(self.store.clock, first)
