"""Runs a set of plugins on one store."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence

from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.data.numbering import Outlet
from fusion_core.engine.gate_loop import GateLoop
from fusion_core.engine.hosts.outbox import Outbox
from fusion_core.engine.hosts.runner import Runner
from fusion_core.engine.task import Task
from fusion_core.errors import UserError
from fusion_core.gate.gate import Gate
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB

log = logging.getLogger("fusion")

# Shorter than the five seconds after which launch stops asking nicely.
STOP_TIMEOUT_S = 3.0


class Host(ABC):
    _pauses_s: Sequence[float] = ()

    def __init__(self, profile: Profile, store: DCDB, outlet: Outlet, run_id: int = 0) -> None:
        self.store = store
        self.is_armed = False
        # Replaced, never changed, so that other threads can go through it.
        self.runners: dict[str, Runner] = {}
        self.gate: GateLoop | None = None
        self._profile = profile
        self._outlet = outlet
        self._run_id = run_id
        self._changing = threading.RLock()
        self._is_stopped = False

    def add_gate(self) -> GateLoop:
        """For a run in one process. Under ROS 2 the gate is in the core instead."""
        gate = Gate(self._profile, self.store, self._outlet, self._run_id, armed=self.is_armed)
        self.gate = GateLoop(gate, self.store, self._new_task(None))
        return self.gate

    def add(self, spec: PluginSpec) -> None:
        with self._changing:
            if spec.name in self.runners:
                raise UserError(
                    f"A plugin named '{spec.name}' is running already. Give another name."
                )
            self._enter(self._new_runner(spec, self._new_outbox(spec.name)))

    def stop(self) -> None:
        # The gate first, so that no slow plugin delays the release.
        if self.gate:
            self.gate.stop()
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
        failures["the gate"] = self.gate.failure if self.gate else None
        failures |= self.store.observers.failures
        return {name: failure for name, failure in failures.items() if failure}

    def _new_outbox(self, name: str) -> Outbox:
        return Outbox(name, self._run_id, self.store, self._send, lambda each: each in self.runners)

    def _new_runner(self, spec: PluginSpec, outbox: Outbox, *, on_trial: bool = False) -> Runner:
        if self._is_stopped:
            raise UserError("The system is stopping.")
        task = self._new_task(spec)
        return Runner(
            spec, self._profile, self.store, task, outbox, self._pauses_s,
            on_trial=on_trial, armed=self.is_armed,
        )  # fmt: skip

    def _enter(self, runner: Runner) -> None:
        self.runners = {**self.runners, runner.spec.name: runner}

    def _send(self, topic: str, report: DataContainer) -> None:
        self._outlet(topic, report)
        if self.gate and topic == topics.REQUESTS:
            self.gate.offer(report)

    def _see_off(self, runner: Runner, deadline: float) -> None:
        if not runner.task.finish(max(deadline - time.monotonic(), 0.0)):
            runner.failure = runner.failure or "it did not stop when asked"
            log.error("%s did not stop when asked, and is abandoned.", runner.spec.name)
            runner.abandon()

    @abstractmethod
    def _new_task(self, spec: PluginSpec | None) -> Task: ...
