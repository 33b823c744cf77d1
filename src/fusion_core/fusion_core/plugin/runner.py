"""Takes one plugin through its life cycle, anew for each lap, and contains its failures."""

import logging
from collections.abc import Callable

from greenlet import GreenletExit

from fusion_core.data.container import DataContainer
from fusion_core.plugin.base import Plugin, has_loop, triggers_of
from fusion_core.plugin.dispatch import Dispatch
from fusion_core.plugin.inbox import Inbox
from fusion_core.plugin.life import Life, Stopped
from fusion_core.plugin.names import Names
from fusion_core.plugin.outbox import Outbox
from fusion_core.plugin.spec import PluginSpec
from fusion_core.plugin.strand import Strand
from fusion_core.plugin.system import SystemFunctions
from fusion_core.plugin.typos import Typos
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB

# Any time is past it, so it wakes a plugin at the clock's first tick.
_FIRST_TICK_NS = -(2**63)


class Runner:
    def __init__(
        self, spec: PluginSpec, profile: Profile, store: DCDB, strand: Strand, outbox: Outbox
    ) -> None:
        self.spec = spec
        self.strand = strand
        self.failure: str | None = None
        """The first exception that the plugin raised."""
        self._profile = profile
        self._store = store
        self._outbox = outbox
        self._names = Names(profile, spec.inputs, spec.results)
        self._log = logging.getLogger(f"fusion.{spec.name}")
        self._handled = [t.sensor for _, t in triggers_of(spec.cls) if t.sensor is not None]
        self.typos = Typos(self._names, self._handled)
        self._leaving = False
        self._missed_before = 0
        self._life = self._new_life()
        if not triggers_of(spec.cls) and not has_loop(spec.cls) and spec.cls.init is Plugin.init:
            self._log.warning("has no @every, @on or run(), so it does nothing.")
        store.listen(self)
        strand.start(spec.name, self._body)

    @property
    def missed(self) -> int:
        """Reports that it never got, since it had fallen too far behind."""
        return self._missed_before + self._life.inbox.missed

    @property
    def backlog(self) -> int:
        return len(self._life.inbox.for_handlers)

    def arrived(self, report: DataContainer) -> None:
        self._life.inbox.arrived(report)

    def restarted(self) -> None:
        self._missed_before = self.missed
        old, self._life = self._life, self._new_life()
        old.outdated = True
        old.end()

    def ask_to_stop(self) -> None:
        self._store.unlisten(self)
        self._leaving = True
        self._life.end()

    def _new_life(self) -> Life:
        inbox = Inbox(self._names, self._handled, self.strand.wake)
        return Life(self._store, self.strand, inbox, self.typos)

    def _body(self) -> None:
        while not self._leaving:
            life = self._life
            try:
                life.block(lambda: self._store.now_ns() is not None, lambda: _FIRST_TICK_NS)
                self._live(life)
                life.inbox.close()
                life.block(lambda: False, lambda: None)
            except Stopped:
                continue

    def _live(self, life: Life) -> None:
        system = SystemFunctions(life, self._profile, self._names, self._outbox, self._log)
        made: list[Plugin] = []
        is_ready = self._call("init()", lambda: self._make(system, made))
        if is_ready:
            self._call("its work", lambda: self._run(made[0], life))
        life.closing = True
        self._release(system, life)
        if is_ready:
            self._call("stop()", made[0].stop)
        if made:
            self._call("destroy()", made[0].destroy)
        self._release(system, life)

    def _make(self, system: SystemFunctions, made: list[Plugin]) -> None:
        plugin = self.spec.cls.__new__(self.spec.cls)
        vars(plugin).update(self.spec.parameters, system=system)
        self.spec.cls.__init__(plugin)
        made.append(plugin)
        plugin.init()

    def _run(self, plugin: Plugin, life: Life) -> None:
        if not has_loop(type(plugin)):
            Dispatch(plugin, life, self._names).run()
            return
        life.in_loop = True
        try:
            plugin.run()
        finally:
            life.in_loop = False

    def _release(self, system: SystemFunctions, life: Life) -> None:
        for actuator in sorted(life.commanded):
            system.release(actuator)

    def _call(self, stage: str, code: Callable[[], None]) -> bool:
        """True if the code came to its end."""
        try:
            code()
        except Stopped:
            return False
        except (KeyboardInterrupt, GreenletExit):
            raise
        except BaseException as error:
            self.failure = self.failure or f"{type(error).__name__}: {error}"
            self._log.exception("raised an exception in %s and is stopped", stage)
            return False
        return True
