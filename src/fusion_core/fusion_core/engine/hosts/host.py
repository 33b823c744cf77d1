"""Runs a set of plugins on one store."""

import logging
import threading
import time
from collections.abc import Callable

from fusion_core.data.numbering import Outlet
from fusion_core.engine.hosts.outbox import Outbox
from fusion_core.engine.hosts.runner import Runner
from fusion_core.engine.run import Run
from fusion_core.engine.scheduling.task import Task
from fusion_core.engine.steps.plugin_log import PluginLog
from fusion_core.errors import UserError
from fusion_core.plugin.instance import Binding
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB

log = logging.getLogger("fusion")

# Shorter than the five seconds after which launch stops asking nicely.
STOP_TIMEOUT_S = 3.0


class Host:
    """Starts each plugin on a task of its own, and stops them all at the end."""

    def __init__(
        self,
        profile: Profile,
        store: DCDB,
        outlet: Outlet,
        new_task: Callable[[], Task],
        run: Run,
        steps: PluginLog | None = None,
    ) -> None:
        self.store = store
        self.run = run
        # Replaced, never changed, so that other threads can go through it.
        self.runners: dict[str, Runner] = {}
        self._profile = profile
        self._outlet = outlet
        self._new_task = new_task
        self._steps = steps
        self.notes_steps = steps is not None
        self._changing = threading.RLock()
        self._is_stopped = False

    def add(self, spec: PluginSpec) -> None:
        with self._changing:
            if spec.name in self.runners:
                raise UserError(
                    f"A plugin named '{spec.name}' is running already. Give another name."
                )
            self._enter(self._new_runner(spec, self._new_outbox(spec.name)))

    def join(self, run: Run) -> None:
        """From now on, all that is sent is of this run."""
        self.run = self.run._replace(id=run.id)
        for runner in self.runners.values():
            runner.outbox.join(run.id)

    def is_idle(self) -> bool:
        """Whether every plugin has dealt with all that it was given."""
        return all(runner.task.is_idle for runner in self.runners.values())

    def stop(self) -> None:
        with self._changing:
            self._is_stopped = True
        for runner in self.runners.values():
            runner.ask_to_stop()
        deadline = time.monotonic() + STOP_TIMEOUT_S
        for runner in self.runners.values():
            self._see_off(runner, deadline)

    def failures(self) -> dict[str, str]:
        failures = {name: runner.failure for name, runner in self.runners.items()}
        for name, runner in self.runners.items():
            for sensor in runner.outbox.inputs_written():
                failures[name] = (
                    failures[name] or f"it has stored '{sensor}', which an adapter feeds"
                )
        return {name: failure for name, failure in failures.items() if failure}

    def _new_outbox(self, name: str) -> Outbox:
        return Outbox(name, self.run.id, self.store, self._outlet, lambda n: n in self.runners)

    def _new_runner(self, spec: PluginSpec, outbox: Outbox, *, on_trial: bool = False) -> Runner:
        if self._is_stopped:
            raise UserError("The system is stopping.")
        parts = Binding(spec, self._profile, self.store), self._new_task(), outbox, self._steps
        return Runner(spec, *parts, on_trial=on_trial, armed=self.run.is_armed)

    def _enter(self, runner: Runner) -> None:
        self.runners = {**self.runners, runner.spec.name: runner}

    def _see_off(self, runner: Runner, deadline: float) -> None:
        if not runner.task.finish(max(deadline - time.monotonic(), 0.0)):
            runner.failure = runner.failure or "it did not stop when asked"
            log.error("%s did not stop when asked, and is abandoned.", runner.spec.name)
            runner.abandon()
