"""The gate: checks requests, and sends each actuator's decisions."""

import logging
from collections import Counter
from typing import Any

from fusion_core.data.container import DataContainer, with_origin
from fusion_core.gate import rules
from fusion_core.gate.arbiter import Arbiter, Situation
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB
from fusion_core.wire import topics
from fusion_core.wire.numbering import Numbering, Outlet

log = logging.getLogger("fusion")

# The driver's signals and the speed come every 100 ms at the slowest; a few may go missing.
TRUSTED_FOR_NS = 500_000_000
# Above this, the pedal is in percent or counts, and its first touch would pass for a kick-down.
_MOST_ACCELERATOR = 1.1
# Far more plugins than a truck has, for one actuator.
_MOST_REQUESTS = 64
_MOST_REASONS = 256
# The actuators that the driver can override.
_DRIVERS_OWN = {"acceleration", "steer"}
_NO_DRIVER = rules.Driver()


class Gate:
    """For one thread at a time. Decisions go to `outlet` and into the store."""

    def __init__(
        self, profile: Profile, store: DCDB, outlet: Outlet, run_id: int = 0, *, armed: bool = False
    ) -> None:
        self.refused: Counter[str] = Counter()
        self._store = store
        self._outlet = outlet
        self.is_armed = armed
        self._numbering = Numbering("gate", run_id)
        self._drivers = {"driver", *(sensor.name for sensor in profile.with_role("driver"))}
        self._wheels = profile.main_sensor("wheels")
        self._trusts_accelerator = True
        self._arbiters = {
            name: Arbiter(name, each, armed) for name, each in profile.actuators.items()
        }
        self._told_blind = False

    @property
    def due_ns(self) -> int | None:
        times = [each.due_ns for each in self._arbiters.values() if each.due_ns is not None]
        return min(times, default=None)

    @property
    def asking(self) -> dict[str, int]:
        """How many plugins ask for each actuator."""
        return {name: len(arbiter) for name, arbiter in self._arbiters.items()}

    def offer(self, request: DataContainer, now_ns: int) -> None:
        name, plugin = request.sensor.removeprefix(topics.REQUEST_PREFIX), request.origin.source
        arbiter = self._arbiters.get(name)
        if arbiter is not None and not len(request):
            arbiter.withdraw(plugin)
        elif reason := self._objection(arbiter, request, now_ns):
            what = (
                f"The gate refuses {plugin or 'a nameless sender'}'s request for {name}: {reason}."
            )
            if what not in self.refused and len(self.refused) < _MOST_REASONS:
                log.warning("%s", what)
            self.refused[what if len(self.refused) < _MOST_REASONS else "others"] += 1
        elif arbiter is not None:
            arbiter.offer(request, now_ns, self._store.clock.steady_ns())

    def clear(self) -> None:
        for arbiter in self._arbiters.values():
            arbiter.clear()

    def step(self, now_ns: int) -> None:
        busy = {name: each for name, each in self._arbiters.items() if len(each) or each.due_ns}
        if not busy:
            return
        speed = self._fresh(self._wheels, "speed", now_ns)
        driver = self._driver(now_ns) if busy.keys() & _DRIVERS_OWN else _NO_DRIVER
        situation = Situation(now_ns, self._store.clock.steady_ns(), driver, speed)
        for name, arbiter in busy.items():
            if decision := arbiter.decide(situation):
                keys = arbiter.actuator.keys
                units = {**keys, "value": keys[arbiter.actuator.main_key], "truck_speed": "m/s"}
                report = DataContainer(
                    topics.ACTUATOR_PREFIX + name, now_ns, decision.values, units
                )
                origin = self._numbering.next(report.sensor, decision.expires_ns, decision.causes)
                report = with_origin(report, origin)
                self._outlet(topics.ACTUATORS, report)
                self._store.insert(report)
                self._tell_if_blind(name, decision.values["override"])

    def _objection(self, arbiter: Arbiter | None, request: DataContainer, now_ns: int) -> str:
        if arbiter is None:
            return "the profile has no such actuator"
        origin = request.origin
        if not origin.source or (self.is_armed and origin.source not in arbiter.actuator.plugins):
            return "the profile does not list it under the actuator's 'plugins'"
        if origin.expires_ns <= now_ns:
            return "it took over 150 ms to arrive, by the run's clock"
        if len(arbiter) > _MOST_REQUESTS:
            return f"over {_MOST_REQUESTS} plugins ask for it"
        return rules.fault(request, arbiter.actuator)

    def _driver(self, now_ns: int) -> rules.Driver:
        keys = rules.Driver._fields
        driver = rules.strongest(
            [
                rules.Driver(*(self._fresh(each, key, now_ns) for key in keys))
                for each in self._drivers
            ]
        )
        if self._trusts_accelerator and (driver.accelerator or 0) > _MOST_ACCELERATOR:
            self._trusts_accelerator = False
            log.warning("driver.accelerator is not within 0 to 1, and is ignored. Is its unit %?")
        return driver if self._trusts_accelerator else driver._replace(accelerator=None)

    def _fresh(self, sensor: str, key: str, now_ns: int) -> Any:
        report = self._store.newest_with(sensor, key)
        if report is None or now_ns - report.stamp_ns > TRUSTED_FOR_NS:
            return None
        return float(report[key]) if rules.is_finite_number(report[key]) else None

    def _tell_if_blind(self, name: str, override: str) -> None:
        if override == rules.DRIVER_UNKNOWN and not self._told_blind:
            self._told_blind = True
            key = "steering_torque" if name == "steer" else "brake"
            log.warning(
                "The gate holds back %s: without driver.%s, nobody could override it.", name, key
            )
