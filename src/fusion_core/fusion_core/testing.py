"""Tests a plugin with no ROS, no threads and no sleeping."""

import heapq
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

from fusion_core.clock import SECOND_NS, to_ns
from fusion_core.data import topics
from fusion_core.data.container import DataContainer, Values
from fusion_core.data.roles import ROLE_UNITS
from fusion_core.engine.engine import Engine
from fusion_core.engine.loading.choice import choose_entries, spec_in_profile
from fusion_core.engine.scheduling.lockstep import Lockstep
from fusion_core.errors import choices
from fusion_core.health.check import Level
from fusion_core.plugin.base import Plugin, default_name
from fusion_core.plugin.spec import PluginSpec
from fusion_core.plugin.typos import nearest
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile

# Not zero, so that there is time for stamps before the start.
START_NS = 1000 * SECOND_NS

# A report's values, or a function that gives them for the seconds since the start.
Signal = Values | Callable[[float], Values]


class Bench:
    """Runs plugins and the gate as a replay does, on reports and time that the test gives.

    A plugin is a class, or a name or file as for `--only`. `parameters` are the first one's. What
    a plugin raises is raised from the call that made it run.
    """

    def __init__(
        self,
        *plugins: type[Plugin] | str,
        parameters: Mapping[str, Any] | None = None,
        vehicle: str = DEFAULT_PROFILE,
    ) -> None:
        self._profile = Profile(str(vehicle))
        self._sent: dict[str, list[DataContainer]] = {}
        self._lockstep = Lockstep()
        self._engine = Engine(self._profile, self._lockstep)
        self._streams: list[tuple[int, int, str, int, Callable[[], None]]] = []
        self._order = count()
        self._raised: set[int] = set()
        self._engine.send_to(self._note, topics.OUTPUTS)
        self._host = self._engine.add_plugins(
            self._spec(plugin, {} if position else parameters or {})
            for position, plugin in enumerate(plugins)
        )
        self._engine.add_gate()
        self._lockstep.clock.set(START_NS)
        self._settle()

    @property
    def now_ns(self) -> int:
        return self._lockstep.clock.now_ns() or 0

    @property
    def elapsed_s(self) -> float:
        return (self.now_ns - START_NS) / SECOND_NS

    def feed(
        self,
        sensor: str,
        values: Values,
        *,
        age_s: float = 0.0,
        units: Mapping[str, str] | None = None,
    ) -> None:
        """One report, which arrives now and was measured `age_s` ago. It has its role's units."""
        self._deliver(sensor, values, age_s, units)
        self._settle()

    def stream(
        self,
        sensor: str,
        values: Signal | None,
        *,
        period_s: float = 0.02,
        age_s: float = 0.0,
        units: Mapping[str, str] | None = None,
    ) -> None:
        """As `feed`, now and each period after. It replaces the sensor's stream; None ends that."""

        def send() -> None:
            assert values is not None
            named = values(self.elapsed_s) if callable(values) else values
            self._deliver(sensor, named, age_s, units)

        if not to_ns(period_s) > 0:
            raise ValueError(f"period_s must be above zero, not {period_s}")
        self._streams = sorted(each for each in self._streams if each[2] != sensor)
        if values is not None:
            entry = self.now_ns, next(self._order), sensor, to_ns(period_s), send
            heapq.heappush(self._streams, entry)
            self.advance(0.0)

    def advance(self, duration_s: float) -> None:
        """Moves the clock on. Timers, waits, streams and the gate all take their turns."""
        if not 0 <= duration_s < 1e9:
            raise ValueError(f"duration_s must be zero or more, and finite, not {duration_s}")
        end_ns, streams = self.now_ns + to_ns(duration_s), self._streams
        while streams and streams[0][0] <= end_ns:
            due_ns, order, sensor, period_ns, send = streams[0]
            heapq.heapreplace(streams, (due_ns + period_ns, order, sensor, period_ns, send))
            self._lockstep.advance(due_ns)
            send()
        self._lockstep.advance(end_ns)
        self._settle()

    def results(self, sensor: str) -> list[DataContainer]:
        """All that was stored under this name, in that order."""
        if sensor not in self._sent and (meant := nearest(sensor, self._sent)):
            raise ValueError(f"nothing was stored as '{sensor}'. Did you mean '{meant}'?")
        return list(self._sent.get(sensor, ()))

    def requests(self, actuator: str) -> list[DataContainer]:
        """All that the plugins have asked of an actuator, but for withdrawals."""
        return [each for each in self._of(topics.REQUEST_PREFIX, actuator) if len(each)]

    def command(self, actuator: str) -> DataContainer | None:
        """The gate's present decision, or None while the actuator is released."""
        decisions = self._of(topics.ACTUATOR_PREFIX, actuator)
        return decisions[-1] if decisions and decisions[-1]["winner"] else None

    def problems(self) -> list[str]:
        """What a replay that ended now would say of the plugins' inputs and results."""
        checks = [each for each in self._engine.health(at_end=True) if each.kind == "plugin"]
        return [f"{each.name}: {each.message}" for each in checks if each.level > Level.OK]

    def stop(self) -> None:
        """Runs the plugins' `stop()` and `destroy()`. So does the end of a `with` block."""
        self._engine.close()
        self._raise_errors()

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _spec(self, plugin: type[Plugin] | str, parameters: Mapping[str, Any]) -> PluginSpec:
        if isinstance(plugin, Plugin):
            raise TypeError(f"give the class, as in Bench({type(plugin).__name__})")
        if isinstance(plugin, type):
            return PluginSpec(default_name(plugin), plugin, parameters)
        ((name, entry),) = choose_entries(self._profile, only=[str(plugin)]).items()
        entry = entry.model_copy(update={"parameters": {**entry.parameters, **parameters}})
        return spec_in_profile(self._profile, name, entry)

    def _deliver(
        self, sensor: str, values: Values, age_s: float, units: Mapping[str, str] | None
    ) -> None:
        units = {**ROLE_UNITS.get(self._profile.role_of(sensor) or "", {}), **(units or {})}
        report = DataContainer(sensor, self.now_ns - to_ns(age_s), values, units)
        self._engine.feed(report)

    def _note(self, topic: str, report: DataContainer) -> None:
        self._sent.setdefault(report.sensor, []).append(report)

    def _of(self, prefix: str, actuator: str) -> list[DataContainer]:
        if actuator not in self._profile.actuators:
            raise ValueError(
                f"no actuator '{actuator}'. {choices(actuator, self._profile.actuators)}"
            )
        return self._sent.get(prefix + actuator, [])

    def _settle(self) -> None:
        self._lockstep.settle()
        self._raise_errors()

    def _raise_errors(self) -> None:
        for runner in self._host.runners.values():
            if runner.error and id(runner.error) not in self._raised:
                self._raised.add(id(runner.error))
                raise runner.error
