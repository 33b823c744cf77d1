"""Takes one version of a plugin through its life cycle, anew for each lap and after a failure."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from enum import Enum
from functools import partial
from typing import Any
from weakref import ref

from greenlet import GreenletExit

from fusion_core.clock import SECOND_NS, to_ns
from fusion_core.data.container import DataContainer
from fusion_core.engine.hosts.back_off import PAUSES_S, BackOff
from fusion_core.engine.hosts.dispatch import Dispatcher
from fusion_core.engine.hosts.hosted_instance import HostedInstance
from fusion_core.engine.hosts.introduction import Introducer
from fusion_core.engine.hosts.meter import StepMeter
from fusion_core.engine.hosts.outbox import Outbox
from fusion_core.engine.process.places import failure_of, without_ours
from fusion_core.engine.scheduling.task import Task
from fusion_core.engine.steps.plugin_log import PluginLog
from fusion_core.errors import UserError
from fusion_core.plugin.base import Plugin, has_loop, triggers_of
from fusion_core.plugin.instance import Binding, Change, Step, Stopped
from fusion_core.plugin.spec import PluginSpec
from fusion_core.store.dcdb import Taker

# Any time is past it, so it wakes a plugin at the clock's first tick.
_FIRST_TICK_NS = -(2**63)
_MAIN = threading.main_thread()


class State(Enum):
    """Where a plugin is in its life cycle, in the words of the health."""

    WAITING = "waiting for the clock"
    STARTING = "starting"
    RUNNING = "running"
    STOPPING = "stopping"
    FINISHED = "finished"
    RESTARTING = "restarting"
    GIVEN_UP = "given up"


class Runner:
    """Makes and runs the instances of one version of a plugin, one after the other, on its task.

    In real time, one that has failed is tried again after a pause. A version that is `on_trial`
    runs `init()`, sets `tried`, and sends nothing until `take_over`.
    """

    def __init__(
        self,
        spec: PluginSpec,
        binding: Binding,
        task: Task,
        outbox: Outbox,
        steps: PluginLog | None,
        *,
        on_trial: bool = False,
        armed: bool = False,
    ) -> None:
        self.spec = spec
        self.binding = binding
        self.task = task
        self.outbox = outbox
        self.state = State.WAITING
        self.restarts = 0
        self.inherited_missed = 0
        self.error: BaseException | None = None
        """In lockstep, the last exception that the plugin raised."""
        self.failure: str | None = None
        """The same in words, with its place, and also in real time."""
        self.tried = threading.Event()
        self.meter = StepMeter()
        self.log = binding.log
        self.last_object: Callable[[], Plugin | None] = lambda: None
        """The plugin object that ended last, for as long as anything else holds it."""
        self._store = binding.store
        self._steps = steps
        self._introducer = Introducer(spec, binding)
        self._back_off = BackOff(PAUSES_S if task.is_real_time else ())
        self._is_on_trial = on_trial
        self._is_armed = armed
        self._is_leaving = self._is_replaced = False
        self._missed_before = self._raised = 0
        self._error_type = ""
        self._inherited_requests: list[str] = []
        if not triggers_of(spec.cls) and not has_loop(spec.cls) and spec.cls.init is Plugin.init:
            self.log.warning("has no @every, @on or run(), so it does nothing.")
        with self._store.lock:
            # After a jump of the clock `_running` is the one before, until its code has returned.
            self._instance = self._running = self._new_instance()
            self._store.listen(self)
        task.may_rest = spec.cls.rests_in_pauses
        task.start(spec.name, self._body)

    @property
    def missed(self) -> int:
        """Reports that it never got, since it had fallen too far behind or had failed."""
        return self._missed_before + self._instance.inbox.missed

    @property
    def backlog(self) -> int:
        return len(self._instance.inbox.for_handlers)

    def takers(self, sensor: str) -> list[Taker]:
        """It listens to the store only for new laps. Each instance's inbox takes the reports."""
        return []

    def restarted(self) -> None:
        self._instance.is_muted = True
        if not self._is_leaving:
            self._renew()

    def tune(self, changes: Mapping[str, Any]) -> bool:
        """Changes parameters from the next step on. False if the plugin must be made anew."""
        with self._store.lock:
            can_change = self._instance.parameters.can_change
            if self.state is not State.RUNNING or not all(map(can_change, changes)):
                return False
            self.spec = replace(self.spec, parameters={**self.spec.parameters, **changes})
            self._instance.new_parameters.append({k: self.spec.parameters[k] for k in changes})
            self._introduce()
        self.task.wake()
        return True

    def ask_to_stop(self) -> None:
        self._leave()
        self._instance.end()

    def make_way(self) -> None:
        """Takes no more reports, answers those that wait, and ends."""
        self._is_replaced = True
        with self._store.lock:
            self._leave()
            instance, is_running = self._instance, self.state is State.RUNNING
        if is_running and self.binding.handled:
            instance.is_draining = True
            self.task.wake()
        else:
            instance.end()

    def take_over(self, old: "Runner | None", answered: Mapping[int, DataContainer]) -> None:
        """Ends the trial. It will not answer again the reports, by their ids, that are `answered`.

        The old version's requests stand until they are renewed, or lapse.
        """
        if old:
            self.restarts += old.restarts
            self.inherited_missed = old.missed
            self._inherited_requests = sorted(old._instance.commanded.copy())
            with self._store.lock:
                waiting = set(map(id, self._instance.inbox.for_handlers))
                left = set(map(id, old._instance.inbox.for_handlers))
                self._instance.answered = {key: answered[key] for key in waiting if key in answered}
            self._missed_before += old.missed + len(left - waiting)
        if self.tried.is_set() and self.state is State.STARTING:
            # From now on reports are its to answer, though its thread may be slow to wake.
            self.state = State.RUNNING
        self._is_on_trial = False
        self.task.wake()

    def mute(self) -> None:
        self._running.is_muted = self._instance.is_muted = True
        self._instance.end()

    def abandon(self) -> None:
        self.mute()
        self._running.abandon()

    def _leave(self) -> None:
        with self._store.lock:
            self._is_leaving = True
            self._instance.change(Change.STOP_LISTENING)

    def _new_instance(self) -> HostedInstance:
        parts = self.binding, self.task, self.meter, self.outbox, self._introducer, self._steps
        return HostedInstance(self.spec, *parts)

    def _introduce(self, ended: str = "") -> None:
        self._introducer.spec, self._introducer.ended = self.spec, ended
        self.outbox.introduce(self._introducer)

    def _tell_of_end(self, instance: HostedInstance, *, has_failed: bool) -> None:
        """An exception's text stays out of the recording, since it may hold a secret."""
        if instance.held is None and not (instance.is_ending or self._is_leaving):
            self._introduce(f"raised {self._error_type}" if has_failed else "finished")
            self.outbox.introduce_if_due(self._introducer, instance.now_ns)

    def _renew(self) -> None:
        """Call it with the store's lock held."""
        self._missed_before = self.missed
        old, self._instance = self._instance, self._new_instance()
        old.change(Change.STOP_LISTENING)
        old.end()

    def _body(self) -> None:
        while not self._is_leaving:
            instance = self._running = self._instance
            if not instance.block(lambda: self._store.now_ns() is not None, lambda: _FIRST_TICK_NS):
                continue
            began_ns, raised = instance.clock_ns(), self._raised
            self._live(instance)
            self._tell_of_end(instance, has_failed=self._raised != raised)
            if self._raised == raised or instance.is_ending:
                self.state = State.FINISHED
            elif self._await_verdict(instance):
                self._recover(instance, (instance.clock_ns() - began_ns) / SECOND_NS)
            if not self._is_leaving:
                with self._store.lock:
                    instance.inbox.close()
            instance.block(lambda: self._is_leaving, lambda: None)
        self._store.unlisten(self)

    def _await_verdict(self, instance: HostedInstance) -> bool:
        self.tried.set()
        return instance.block(lambda: not self._is_on_trial, lambda: None)

    def _recover(self, instance: HostedInstance, lived_s: float) -> None:
        pause_s = self._back_off.after_failure(lived_s)
        self.state = State.GIVEN_UP if pause_s is None else State.RESTARTING
        if pause_s is None:
            if (count := self._back_off.failures) > 1:
                self.log.error("is GIVEN UP after %d failures in a row: %s", count, self.failure)
            return
        self.log.warning("restarts in %g s.", pause_s)
        until_ns = instance.clock_ns() + to_ns(pause_s)
        instance.block(lambda: instance.clock_ns() >= until_ns, lambda: until_ns)
        with self._store.lock:
            if not (instance.is_ending or self._is_leaving):
                # The new object starts with the present: acting on the past could be dangerous.
                self._missed_before += self.backlog
                self.restarts += 1
                self._renew()

    def _live(self, instance: HostedInstance) -> None:
        self.state = State.STARTING
        if self._is_on_trial:
            instance.held = []
        else:
            self._introduce()
        is_ready = self._call("init()", partial(instance.step, Step.INIT))
        if is_ready and (instance.held is None or self._await_verdict(instance)):
            self._call("its work", partial(self._work, instance))
        self.state = State.STOPPING
        self._withdraw(instance)
        if is_ready:
            self._call("stop()", partial(instance.step, Step.STOP))
        if instance.plugin is not None:
            self._call("destroy()", partial(instance.step, Step.DESTROY))
            self.last_object = ref(instance.plugin)
        self._withdraw(instance)
        instance.change(Change.FINISH)

    def _work(self, instance: HostedInstance) -> None:
        if instance.held is not None:
            self._introduce()
            instance.send_held()
        self._inherit(instance)
        self.state = State.RUNNING
        if has_loop(self.spec.cls):
            instance.step(Step.RUN)
        else:
            Dispatcher(instance, armed=self._is_armed).run()

    def _inherit(self, instance: HostedInstance) -> None:
        if self._inherited_requests:
            instance.change(Change.INHERIT_REQUESTS, self._inherited_requests)
            self._inherited_requests = []

    def _withdraw(self, instance: HostedInstance) -> None:
        self._inherit(instance)
        if instance.commanded and not self._is_replaced:
            instance.step(Step.WITHDRAW)

    def _call(self, stage: str, code: Callable[[], None]) -> bool:
        """Runs the plugin's code, and logs what it raises. True if it came to its end."""
        try:
            code()
        except Stopped:
            return False
        except GreenletExit:
            raise
        except BaseException as error:
            # In a test it is the user's Ctrl-C.
            if isinstance(error, KeyboardInterrupt) and threading.current_thread() is _MAIN:
                raise
            failure = failure_of(error)
            # The same traceback again would only bury other messages.
            if failure == self.failure:
                self.log.error("raised it again: %s", failure)
            elif isinstance(error, UserError):
                self.log.error("is stopped: %s", error)
            else:
                shown = type(error), error, without_ours(error.__traceback__)
                self.log.error("raised an exception in %s and is stopped", stage, exc_info=shown)
            # Its traceback holds the plugin object, and all that this holds.
            self.error, self.failure = None if self.task.is_real_time else error, failure
            self._raised += 1
            self._error_type = type(error).__name__
            return False
        return True
