"""Takes one version of a plugin through its life cycle, anew for each lap and after a failure."""

import logging
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from functools import partial
from typing import Any

from greenlet import GreenletExit

from fusion_core.clock import SECOND_NS, to_ns
from fusion_core.engine.hosts.back_off import BackOff
from fusion_core.engine.hosts.dispatch import Dispatch
from fusion_core.engine.hosts.introduction import introduction
from fusion_core.engine.hosts.meter import StepMeter
from fusion_core.engine.hosts.outbox import Outbox
from fusion_core.engine.process.collector import collect_if_calmed
from fusion_core.engine.process.places import place_in, without_ours
from fusion_core.engine.task import Task
from fusion_core.plugin.base import Plugin, has_loop, inputs_of, triggers_of
from fusion_core.plugin.inbox import Inbox
from fusion_core.plugin.life import Life, Stopped
from fusion_core.plugin.names import Names
from fusion_core.plugin.needs import Needs
from fusion_core.plugin.spec import PluginSpec
from fusion_core.plugin.system import SystemFunctions
from fusion_core.plugin.tuning import Tuning
from fusion_core.plugin.typos import Typos
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB, Taker

# Any time is past it, so it wakes a plugin at the clock's first tick.
_FIRST_TICK_NS = -(2**63)
_MAIN = threading.main_thread()


class State(Enum):
    WAITING = "waiting for the clock"
    STARTING = "starting"
    RUNNING = "running"
    STOPPING = "stopping"
    FINISHED = "finished"
    RESTARTING = "restarting"
    GIVEN_UP = "given up"


class Runner:
    """After a failure it waits each of `pauses_s` in turn and tries again; then it gives up.

    One that is `on_trial` runs `init()`, sets `tried`, and sends nothing until `take_over`.
    """

    def __init__(
        self,
        spec: PluginSpec,
        profile: Profile,
        store: DCDB,
        task: Task,
        outbox: Outbox,
        pauses_s: Sequence[float] = (),
        *,
        on_trial: bool = False,
        armed: bool = False,
    ) -> None:
        self.spec = spec
        self.task = task
        self.outbox = outbox
        self.state = State.WAITING
        self.restarts = 0
        self.inherited_missed = 0
        self.error: BaseException | None = None
        """The last exception that the plugin raised."""
        self.failure: str | None = None
        """The same in words, with its place."""
        self.tried = threading.Event()
        self.meter = StepMeter()
        self.log = logging.getLogger(f"fusion.{spec.name}")
        self._profile = profile
        self._store = store
        self._back_off = BackOff(pauses_s)
        self._is_on_trial = on_trial
        self._is_armed = armed
        self._names = Names(profile, spec.inputs, spec.results, spec.name if spec.shadow else "")
        self._handled = [t.sensor for _, t in triggers_of(spec.cls) if t.sensor is not None]
        self.typos = Typos(self._names, self._handled)
        self.needs = Needs(inputs_of(spec.cls).values(), self._names, profile, store, self.log)
        self._leaving = self._is_replaced = False
        self._missed_before = self._raised = 0
        self._life = self._new_life()
        # After a jump of the clock, the one before `_life`, until its code has returned.
        self._lived = self._life
        if not triggers_of(spec.cls) and not has_loop(spec.cls) and spec.cls.init is Plugin.init:
            self.log.warning("has no @every, @on or run(), so it does nothing.")
        store.listen(self)
        task.start(spec.name, self._body)

    @property
    def missed(self) -> int:
        """Reports that it never got, since it had fallen too far behind or had failed."""
        return self._missed_before + self._life.inbox.missed

    @property
    def backlog(self) -> int:
        return len(self._life.inbox.for_handlers)

    def takers(self, sensor: str) -> list[Taker]:
        return self._life.inbox.takers(sensor)

    def restarted(self) -> None:
        self._life.muted = True
        self._renew()

    def tune(self, changes: Mapping[str, Any]) -> bool:
        """Changes parameters from the next step on. False if the plugin must be made anew."""
        with self._store.lock:
            tuning = self._life.tuning
            if self.state is not State.RUNNING or not all(map(tuning.can_change, changes)):
                return False
            self.spec = replace(self.spec, parameters={**self.spec.parameters, **changes})
            tuning.waiting.append({name: self.spec.parameters[name] for name in changes})
            self.outbox.introduce(introduction(self.spec))
        self.task.wake()
        return True

    def ask_to_stop(self) -> None:
        self._store.unlisten(self)
        self._leaving = True
        self._life.end()

    def make_way(self, successor: "Runner") -> None:
        """Each report up to now is this one's to answer, and each later one the successor's."""
        self._leaving = self._is_replaced = True
        with self._store.lock:
            self._store.unlisten(self)
            life, is_running = self._life, self.state is State.RUNNING
            waiting = successor._life.inbox.for_handlers if is_running else ()
            successor._life.answered = {id(report): report for report in waiting}
        if is_running and self._handled:
            life.draining = True
            self.task.wake()
        else:
            life.end()

    def take_over(self, old: "Runner | None") -> None:
        """The old version's requests stand until this one renews them, or they lapse."""
        if old:
            self.restarts += old.restarts
            self.inherited_missed = old.missed
            self._missed_before += old.missed + old.backlog
            self._life.commanded |= old._life.commanded
        if self.tried.is_set() and self.state is State.STARTING:
            # From now on reports are its to answer, though its thread may be slow to wake.
            self.state = State.RUNNING
        self._is_on_trial = False
        self.task.wake()

    def mute(self) -> None:
        self._lived.muted = self._life.muted = True
        self._life.end()

    def abandon(self) -> None:
        self.mute()
        self._lived.abandoned = True
        self.task.interrupt(Stopped)

    def _new_life(self) -> Life:
        inbox = Inbox(self._names, self._handled, self.task.wake, self._store)
        return Life(self._store, self.task, inbox, self.meter, Tuning(self.spec.parameters))

    def _renew(self) -> None:
        """Under the store's lock."""
        self._missed_before = self.missed
        old, self._life = self._life, self._new_life()
        self._store.reroute()
        old.end()

    def _body(self) -> None:
        while not self._leaving:
            life = self._lived = self._life
            try:
                life.block(lambda: self._store.now_ns() is not None, lambda: _FIRST_TICK_NS)
                began_ns, raised = life.now_ns(), self._raised
                self._live(life)
                if self._raised == raised or life.ending:
                    self.state = State.FINISHED
                else:
                    self._await_verdict(life)
                    self._recover(life, (life.now_ns() - began_ns) / SECOND_NS)
                if not self._leaving:
                    life.inbox.close()
                life.block(lambda: self._leaving, lambda: None)
            except Stopped:
                continue

    def _await_verdict(self, life: Life) -> None:
        self.tried.set()
        life.block(lambda: not self._is_on_trial, lambda: None)

    def _recover(self, life: Life, lived_s: float) -> None:
        pause_s = self._back_off.after_failure(lived_s)
        self.state = State.GIVEN_UP if pause_s is None else State.RESTARTING
        if pause_s is None:
            if (count := self._back_off.failures) > 1:
                self.log.error("is GIVEN UP after %d failures in a row: %s", count, self.failure)
            return
        self.log.warning("restarts in %g s.", pause_s)
        until_ns = life.now_ns() + to_ns(pause_s)
        life.block(lambda: life.now_ns() >= until_ns, lambda: until_ns)
        with self._store.lock:
            if not life.ending:
                # The new object starts with the present: acting on the past could be dangerous.
                self._missed_before += self.backlog
                self.restarts += 1
                self._renew()

    def _live(self, life: Life) -> None:
        self.state = State.STARTING
        # Earlier versions and objects of plugins are cycles, and may each hold a model or a map.
        collect_if_calmed()
        system = SystemFunctions(
            life, self._profile, self._names, self.outbox, self.typos, self.needs, self.log
        )
        if self._is_on_trial:
            life.held = [partial(self.outbox.introduce, introduction(self.spec))]
        else:
            self.outbox.introduce(introduction(self.spec))
        made: list[Plugin] = []
        is_ready = self._call("init()", lambda: self._make(system, life, made))
        if is_ready:
            self._call("its work", lambda: self._run(made[0], life))
        self.state, life.closing = State.STOPPING, True
        self._release(system, life)
        if is_ready:
            self._call("stop()", made[0].stop)
        if made:
            self._call("destroy()", made[0].destroy)
        self._release(system, life)

    def _make(self, system: SystemFunctions, life: Life, made: list[Plugin]) -> None:
        plugin = self.spec.cls.__new__(self.spec.cls)
        life.tuning.attach(plugin)
        plugin.system = system
        self.spec.cls.__init__(plugin)
        made.append(plugin)
        plugin.init()

    def _run(self, plugin: Plugin, life: Life) -> None:
        self.meter.since = None
        if self._is_on_trial:
            self._await_verdict(life)
        held, life.held = life.held or [], None
        for send in held:
            send()
        self.state = State.RUNNING
        if not has_loop(type(plugin)):
            life.tuning.end_set_up()
            Dispatch(plugin, life, self._names, armed=self._is_armed).run()
            return
        life.in_loop = True
        self.meter.start()
        try:
            plugin.run()
        finally:
            life.in_loop = False

    def _release(self, system: SystemFunctions, life: Life) -> None:
        for actuator in [] if self._is_replaced else sorted(life.commanded):
            system.release(actuator)

    def _call(self, stage: str, code: Callable[[], None]) -> bool:
        """True if the code came to its end."""
        self.meter.start()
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
            place = place_in(traceback.extract_tb(error.__traceback__))
            words = "".join(traceback.format_exception_only(error)).strip()
            failure = words.removeprefix(f"{type(error).__module__}.") + place
            # The same traceback again would only bury other messages.
            if failure == self.failure:
                self.log.error("raised it again: %s", failure)
            else:
                shown = type(error), error, without_ours(error.__traceback__)
                self.log.error("raised an exception in %s and is stopped", stage, exc_info=shown)
            self.error, self.failure = error, failure
            self._raised += 1
            return False
        finally:
            self.meter.since = None
        return True
