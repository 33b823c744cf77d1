"""The gate and the bridge's watchdog together, on clocks that the tests move."""

from fusion_core import DataContainer, SimulatedClock
from fusion_core.adapters.output import Output
from fusion_core.adapters.watchdog import Watchdog
from fusion_core.data.container import with_origin
from fusion_core.data.origin import UNSENT, Origin
from fusion_core.gate.gate import Gate
from fusion_core.gate.monitor import monitored_sensors

MS = 10**6
PROFILE = """
actuators:
  acceleration: {plugins: [cruise, aeb, other]}
  steer: {plugins: [lane]}
  warning: {plugins: [aeb, lane]}
"""


class TwoClocks(SimulatedClock):
    steady = 0

    def steady_ns(self):
        return self.steady


class Wire(Output):
    period_s = 0.02

    def __init__(self, clock):
        self.clock, self.sent = clock, []

    def send(self, report):
        self.sent.append((self.clock.steady // MS, report["value"]))

    def release(self):
        self.sent.append((self.clock.steady // MS, None))

    @property
    def released_at(self):
        return next(ms for ms, value in self.sent if value is None)


class Truck:
    """Each part is called only when it has input or said that it is due, as in its thread."""

    def __init__(self, profile, armed=True):
        self.clock = TwoClocks(0)
        self.store = profile.make_store(self.clock)
        self.gate = Gate(profile, self.publish, armed=armed)
        self.store.watch_arrivals(monitored_sensors(profile), self.gate.sense)
        self.wire = Wire(self.clock)
        self.watchdog = Watchdog(self.wire)
        self.decisions = []
        self.core_is_alive = self.ros_time_runs = True

    def step(self):
        self.gate.step(self.clock.now_ns(), self.clock.steady)

    def publish(self, decision):
        self.store.insert(decision)
        self.decisions.append(decision)
        if decision.sensor != "actuator.warning":
            self.watchdog.offer(decision, self.clock.now_ns(), self.clock.steady)
            self.watchdog.step(self.clock.steady)

    def ask(self, plugin, actuator="acceleration", life_ms=150, **values):
        now_ns = self.clock.now_ns()
        request = DataContainer(f"request.{actuator}", now_ns, values)
        self.gate.offer(
            with_origin(request, Origin(plugin, 0, 1, 1, now_ns + life_ms * MS)),
            now_ns,
            self.clock.steady,
        )
        self.step()

    def tell(self, plugin, what, age_ms=0):
        """One of the notices among the requests, such as `resume.acceleration`."""
        stamp_ns = self.clock.now_ns() - age_ms * MS
        notice = with_origin(
            DataContainer(what, stamp_ns, {}), Origin(plugin, 0, 1, 1, stamp_ns + 150 * MS)
        )
        self.gate.offer(notice, self.clock.now_ns(), self.clock.steady)

    def sense(self, sensor, age_ms=0, origin=UNSENT, **values):
        report = DataContainer(sensor, self.clock.now_ns() - age_ms * MS, values)
        self.store.insert(with_origin(report, origin))

    def engage(self):
        for is_engaged in (False, True):
            self.sense("driver", brake=False, cruise_engaged=is_engaged)

    def hold(self, duration_ms, driver=None, **demands):
        """Gives the state at the end."""
        for _ in range(duration_ms // 20):
            self.sense("driver", **{"brake": False} | (driver or {}))
            self.wait(19)
            for plugin, demand in demands.items():
                self.ask(plugin, demand=demand)
            self.wait(1)
        return self.state() if self.decisions else None

    def wait(self, duration_ms):
        for _ in range(duration_ms):
            self.clock.steady += MS
            self.clock.set(self.clock.now_ns() + MS * self.ros_time_runs)
            now_ns, due_ns = self.clock.now_ns(), self.gate.due_ns
            is_poked = self.clock.steady % (20 * MS) == 0 and not self.ros_time_runs
            if self.core_is_alive and due_ns is not None and (now_ns >= due_ns or is_poked):
                self.step()
            if self.watchdog.due_ns is not None and self.clock.steady >= self.watchdog.due_ns:
                self.watchdog.step(self.clock.steady)

    def state(self, *keys):
        last = next(e for e in reversed(self.decisions) if e.sensor != "actuator.warning")
        return tuple(last[key] for key in keys or ("winner", "value", "override"))


DRIVING, SLOWING, STOPPING = ("cruise", 0.5, ""), ("cruise", -1.0, ""), ("aeb", -6.0, "")
RESUME = "resume.acceleration"


def held_by(override):
    return "", 0.0, override


def engaged_truck(profile):
    """Armed."""
    truck = Truck(profile)
    truck.engage()
    truck.wait(1)
    return truck


def tap_the_brake(truck):
    truck.sense("driver", brake=True)
    truck.sense("driver", brake=False)
    truck.wait(1)
