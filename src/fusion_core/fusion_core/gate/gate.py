"""The gate: checks requests, and sends each actuator's decisions."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fusion_core.data import topics
from fusion_core.data.container import DataContainer, with_origin
from fusion_core.data.numbering import Numbering
from fusion_core.gate import rules
from fusion_core.gate.acceleration import AccelerationArbiter
from fusion_core.gate.arbiter import Arbiter, Decision, Situation, SteerArbiter
from fusion_core.gate.monitor import Event, Monitor
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")

# Far more plugins than a truck has, for one actuator.
_MAX_REQUESTS = 64
_MAX_REASONS = 256
_ACCELERATION = "acceleration"


class Turn(NamedTuple):
    """All that one look of the gate depends on."""

    now_ns: int
    steady_ns: int
    arrivals: Sequence[tuple[DataContainer, int] | None]
    """The driver's and the truck's reports, each with its time. None is a jump of the clock."""
    requests: Sequence[DataContainer]
    releases_all: bool
    """Before it looks at the requests, as at the end and in a new lap."""


class Gate:
    """Decides what each actuator gets. Time is passed in, and one thread calls it at a time."""

    def __init__(
        self,
        profile: Profile,
        send: Callable[[DataContainer], object],
        run_id: int = 0,
        *,
        armed: bool = False,
    ) -> None:
        self.is_armed = armed
        self.refused: Counter[str] = Counter()
        self.held_by_brakes: Counter[str] = Counter()
        """How many decisions the brake system has refused, and how many it has limited."""
        self.truck = rules.Truck()
        """As of the last step."""
        self._profile = profile
        self.outlet = send
        self._numbering = Numbering(topics.GATE_SOURCE, run_id)
        self._monitor = Monitor(profile)
        self._acceleration = AccelerationArbiter(profile.actuators[_ACCELERATION], armed)
        self._steer = SteerArbiter(profile.actuators["steer"], armed)
        self._arbiters = {name: Arbiter(each, armed) for name, each in profile.actuators.items()}
        self._arbiters |= {_ACCELERATION: self._acceleration, "steer": self._steer}
        self._told: set[str] = set()

    @property
    def due_ns(self) -> int | None:
        times = [each.due_ns for each in self._arbiters.values() if each.due_ns is not None]
        return min(times, default=None)

    @property
    def asking(self) -> dict[str, int]:
        """How many plugins ask for each actuator."""
        return {name: len(arbiter.requests) for name, arbiter in self._arbiters.items()}

    @property
    def is_overridable(self) -> bool:
        """Whether anything is asked that the driver could override."""
        return bool(self._acceleration.requests or self._steer.requests)

    def take_turn(self, turn: Turn) -> None:
        for arrival in turn.arrivals:
            if arrival:
                self.sense(*arrival)
            else:
                self.note_clock_jump()
        if turn.releases_all:
            self.clear()
            self.step(turn.now_ns, turn.steady_ns)
        for request in turn.requests:
            self.offer(request, turn.now_ns, turn.steady_ns)
        self.step(turn.now_ns, turn.steady_ns)

    def sense(self, report: DataContainer, arrival_ns: int) -> None:
        """Takes a report of one of the `monitored_sensors`."""
        for event, at_ns in self._monitor.take(report, arrival_ns):
            self._acceleration.note_event(event, at_ns)

    def offer(self, request: DataContainer, now_ns: int, steady_ns: int) -> None:
        sensor, plugin = request.sensor, request.source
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
            arbiter.offer(request, now_ns, steady_ns)
            if name == "warning":
                self._acceleration.note_warning(request, now_ns)

    def note_clock_jump(self) -> None:
        self.clear()
        self._monitor = Monitor(self._profile)
        self._acceleration.note_clock_jump()

    def clear(self) -> None:
        for arbiter in self._arbiters.values():
            arbiter.clear()

    def step(self, now_ns: int, steady_ns: int) -> None:
        self.truck = self._monitor.truck(now_ns)
        busy = {name: each for name, each in self._arbiters.items() if each.requests or each.due_ns}
        if not busy:
            return
        is_overridable = _ACCELERATION in busy or "steer" in busy
        driver = self._monitor.driver(now_ns) if is_overridable else rules.Driver()
        situation = Situation(now_ns, steady_ns, driver, self.truck)
        for name, arbiter in busy.items():
            if decision := arbiter.decide(situation):
                self._send(name, decision, now_ns)

    def _send(self, name: str, decision: Decision, now_ns: int) -> None:
        actuator = self._arbiters[name].actuator
        units = {**actuator.keys, "value": actuator.keys[actuator.main_key], "truck_speed": "m/s"}
        report = DataContainer(topics.ACTUATOR_PREFIX + name, now_ns, decision.values, units)
        origin = self._numbering.next(report.sensor, decision.expires_ns, decision.causes)
        report = with_origin(report, origin)
        self.outlet(report)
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
        if len(arbiter.requests) > _MAX_REQUESTS:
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
