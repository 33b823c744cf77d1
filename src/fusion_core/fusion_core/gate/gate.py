"""The gate: checks requests, and sends each actuator's decisions."""

import logging
from collections import Counter, deque
from collections.abc import Callable

from fusion_core.data import topics
from fusion_core.data.container import DataContainer, with_origin
from fusion_core.data.numbering import Numbering, Outlet
from fusion_core.gate import rules
from fusion_core.gate.acceleration import AccelerationArbiter
from fusion_core.gate.arbiter import Arbiter, Decision, Situation, SteerArbiter
from fusion_core.gate.monitor import Event, Monitor, monitored_sensors
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB

log = logging.getLogger("fusion")

# Far more plugins than a truck has, for one actuator.
_MAX_REQUESTS = 64
_MAX_REASONS = 256
# While nothing is asked, reports wait until there are this many: each has its time of arrival.
_MAX_ARRIVALS_WAITING = 256
_ACCELERATION = "acceleration"


class Gate:
    """Decisions go to `outlet` and into the store. For one thread at a time."""

    def __init__(
        self, profile: Profile, store: DCDB, outlet: Outlet, run_id: int = 0, *, armed: bool = False
    ) -> None:
        self.is_armed = armed
        self.refused: Counter[str] = Counter()
        self.held_by_brakes: Counter[str] = Counter()
        """How many decisions the brake system has refused, and how many it has limited."""
        self.truck = rules.Truck()
        """As of the last step."""
        self.wake: Callable[[], None] = lambda: None
        """Is called, from any thread, when a report has come that calls for a `step`."""
        self._profile = profile
        self._store = store
        self._outlet = outlet
        self._numbering = Numbering("gate", run_id)
        self._wheels = profile.main_sensor("wheels")
        self._monitor = Monitor(profile)
        self._acceleration = AccelerationArbiter(profile.actuators[_ACCELERATION], armed)
        self._steer = SteerArbiter(profile.actuators["steer"], armed)
        self._arbiters = {name: Arbiter(each, armed) for name, each in profile.actuators.items()}
        self._arbiters |= {_ACCELERATION: self._acceleration, "steer": self._steer}
        # Reports with their times of arrival. None stands for a jump of the clock.
        self._arrivals: deque[tuple[DataContainer, int] | None] = deque()
        self._told: set[str] = set()
        store.watch_arrivals(monitored_sensors(profile), self._arrive)

    @property
    def due_ns(self) -> int | None:
        times = [each.due_ns for each in self._arbiters.values() if each.due_ns is not None]
        return min(times, default=None)

    @property
    def asking(self) -> dict[str, int]:
        """How many plugins ask for each actuator."""
        return {name: len(arbiter) for name, arbiter in self._arbiters.items()}

    def offer(self, request: DataContainer, now_ns: int) -> None:
        self._follow_arrivals()
        sensor, plugin = request.sensor, request.origin.source
        name = sensor.removeprefix(topics.REQUEST_PREFIX)
        arbiter = self._arbiters.get(name)
        if sensor == topics.RESTART_PREFIX + _ACCELERATION:
            self._acceleration.note_event(Event.UNSEEN, now_ns)
        elif sensor == topics.RESUME_PREFIX + _ACCELERATION:
            if now_ns < request.origin.expires_ns and not self._monitor.is_braking(now_ns):
                self._acceleration.resume(plugin, request.stamp_ns)
        elif sensor.startswith(topics.RESUME_PREFIX):
            pass  # No other actuator is ever cancelled.
        elif arbiter is not None and not len(request):
            arbiter.withdraw(plugin)
        elif reason := self._objection(arbiter, request, now_ns):
            self._refuse(f"{plugin or 'a nameless sender'}'s request for {name}: {reason}")
        elif arbiter is not None:
            arbiter.offer(request, now_ns, self._store.clock.steady_ns())
            if name == "warning":
                self._acceleration.note_warning(request, now_ns)

    def note_clock_jump(self) -> None:
        """Safe from any thread."""
        self._arrivals.append(None)

    def clear(self) -> None:
        for arbiter in self._arbiters.values():
            arbiter.clear()

    def step(self, now_ns: int) -> None:
        self._follow_arrivals()
        self.truck = self._monitor.truck(now_ns)
        busy = {name: each for name, each in self._arbiters.items() if len(each) or each.due_ns}
        if not busy:
            return
        is_overridable = _ACCELERATION in busy or "steer" in busy
        driver = self._monitor.driver(now_ns) if is_overridable else rules.Driver()
        situation = Situation(now_ns, self._store.clock.steady_ns(), driver, self.truck)
        for name, arbiter in busy.items():
            if decision := arbiter.decide(situation):
                self._send(name, decision, now_ns)

    def _arrive(self, report: DataContainer, now_ns: int) -> None:
        self._arrivals.append((report, now_ns))
        is_asked = len(self._acceleration) or len(self._steer)
        # The speed comes often and changes slowly, so the next repeat is soon enough for it.
        if (is_asked and report.sensor != self._wheels) or len(
            self._arrivals
        ) >= _MAX_ARRIVALS_WAITING:
            self.wake()

    def _follow_arrivals(self) -> None:
        for _ in range(len(self._arrivals)):
            if arrival := self._arrivals.popleft():
                for event, at_ns in self._monitor.take(*arrival):
                    self._acceleration.note_event(event, at_ns)
            else:
                self.clear()
                self._monitor = Monitor(self._profile)
                self._acceleration.note_clock_jump()

    def _send(self, name: str, decision: Decision, now_ns: int) -> None:
        actuator = self._arbiters[name].actuator
        units = {**actuator.keys, "value": actuator.keys[actuator.main_key], "truck_speed": "m/s"}
        report = DataContainer(topics.ACTUATOR_PREFIX + name, now_ns, decision.values, units)
        origin = self._numbering.next(report.sensor, decision.expires_ns, decision.causes)
        report = with_origin(report, origin)
        self._outlet(topics.ACTUATORS, report)
        self._store.insert(report)
        if report["override"] == rules.DRIVER_UNKNOWN:
            key = "steering_torque" if name == "steer" else "brake"
            self._tell(
                f"The gate holds back {name}: without driver.{key}, nobody could override it."
            )
        elif report["override"] == rules.NOT_ENGAGED:
            self._tell("The gate holds back driving until the driver engages it anew.")
        for answer in (rules.REFUSED_BY_BRAKES, rules.LIMITED_BY_BRAKES):
            if answer in report["limit"]:
                self.held_by_brakes[answer] += 1
                self._tell(f"A demand of {report['winner']} is {answer}.")

    def _objection(self, arbiter: Arbiter | None, request: DataContainer, now_ns: int) -> str:
        if arbiter is None:
            return "the profile has no such actuator"
        origin = request.origin
        if not origin.source or (self.is_armed and origin.source not in arbiter.actuator.plugins):
            return "the profile does not list it under the actuator's 'plugins'"
        if origin.expires_ns <= now_ns:
            return "it took over 150 ms to arrive, by the run's clock"
        if len(arbiter) > _MAX_REQUESTS:
            return f"over {_MAX_REQUESTS} plugins ask for it"
        return rules.fault(request, arbiter.actuator)

    def _refuse(self, what: str) -> None:
        text = f"The gate refuses {what}."
        self._tell(text)
        self.refused[text if len(self.refused) < _MAX_REASONS else "others"] += 1

    def _tell(self, text: str) -> None:
        if text not in self._told and len(self._told) < _MAX_REASONS:
            self._told.add(text)
            log.warning("%s", text)
