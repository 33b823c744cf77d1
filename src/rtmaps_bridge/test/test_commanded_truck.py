"""The gate, the watchdog and the J1939 output, in any order of events, against the ECUs' model.

The test keeps its own account of what the driver has done and allowed. Each millisecond it holds
the brakes' and the engine's state against that.
"""

import math
from collections import Counter
from contextlib import suppress

import pytest
from ecus import LIMIT, TORQUE, Brakes, Ecus, Engine
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from fusion_core import DataContainer, SimulatedClock
from fusion_core.adapters.findings import Findings
from fusion_core.adapters.watchdog import Watchdog
from fusion_core.data.container import with_origin
from fusion_core.data.origin import Origin
from fusion_core.gate.arming import restart_notice
from fusion_core.gate.gate import Gate
from fusion_core.gate.monitor import monitored_sensors
from fusion_core.profile.profile import Profile
from rtmaps_bridge.can.addresses import AddressConflictCheck
from rtmaps_bridge.j1939.acceleration import AccelerationOutput, AccelerationSettings

MS = 10**6
PROFILE = "actuators: {acceleration: {plugins: [cruise, assist, aeb]}, warning: {plugins: [aeb]}}"
SETTINGS = AccelerationSettings.model_validate({"torque_map": {0: 10, 1: 70}})
# Within this, any change has reached the ECUs: the gate's next look, and then XBR's next period.
SETTLED_MS = 42
pauses = st.sampled_from([0, 1, 5, 50, 50, 170, 650])


class CommandedTruck(RuleBasedStateMachine):
    def __init__(self, profile, seen):
        super().__init__()
        self.profile, self.seen = profile, seen
        self.ecus, self.clock = Ecus(), SimulatedClock(0)
        output = AccelerationOutput(SETTINGS, self.ecus.send, AddressConflictCheck(), Findings())
        self.watchdog = Watchdog(output)
        self.driver = {"brake": False, "accelerator": 0.0, "cruise_engaged": False}
        self.driver["parking_brake"], self.gear = False, 1
        self.wishes, self.warns, self.reports = {}, False, []
        self.changed_ms = self.failed_ms = self.last_xbr_ms = 0
        self.start_core()

    # The system.

    @property
    def now_ms(self):
        return self.ecus.now_ms

    def start_core(self):
        self.store = self.profile.make_store(self.clock)
        self.gate = Gate(self.profile, self.publish, armed=True)
        self.store.watch_arrivals(monitored_sensors(self.profile), self.gate.sense)
        # The account: who may drive, whose braking is cancelled, and until when each is asking.
        self.may_drive, self.interrupted, self.asking = set(), set(), {}
        self.asked_ms, self.reports = {}, []
        self.hazard_ms = self.kicked_ms = None
        self.hazard_seen_ms = -math.inf
        self.was_emergency = False
        self.report()

    def publish(self, decision):
        if decision.sensor == "actuator.acceleration":
            self.watchdog.offer(decision, self.now_ms * MS, self.now_ms * MS)

    def report(self, ahead_ms=0):
        stamp_ns = (self.now_ms + ahead_ms) * MS
        driver = DataContainer("driver", stamp_ns, self.driver)
        self.store.insert_many([driver, DataContainer("gearbox", stamp_ns, {"gear": self.gear})])
        self.reports += [] if ahead_ms else [driver]
        if self.driver["brake"]:
            self.note_brake()

    def note_brake(self):
        self.may_drive.clear()
        self.interrupted |= self.asking.keys()

    def request(self, plugin, name, **values):
        origin = Origin(plugin, expires_ns=(self.now_ms + 150) * MS)
        request = with_origin(DataContainer(name, self.now_ms * MS, values), origin)
        self.gate.offer(request, self.now_ms * MS, self.clock.steady_ns())

    def renew(self):
        for plugin, demand in self.wishes.items():
            self.request(plugin, "request.acceleration", demand=demand)
            if self.now_ms - self.asked_ms.get(plugin, -math.inf) >= 2000:
                self.interrupted.discard(plugin)
            self.asking[plugin], self.asked_ms[plugin] = demand, self.now_ms
        if self.warns:
            self.request("aeb", "request.warning", level=1)
        if self.warns or "aeb" in self.wishes:
            if self.now_ms - self.hazard_seen_ms > 500:
                self.hazard_ms = self.now_ms
            self.hazard_seen_ms = self.now_ms

    def run(self, duration_ms, *, has_core=True):
        """Whatever happens without a pause between happens between two looks of the gate."""
        self.changed_ms = self.now_ms
        for _ in range(duration_ms):
            now_ns, heard = self.now_ms * MS, len(self.ecus.heard)
            if has_core and self.now_ms % 50 == 0:
                self.report()
                self.renew()
            expected = self.expected() if has_core else None
            is_due = self.gate.due_ns is not None and now_ns >= self.gate.due_ns
            if has_core and (is_due or self.now_ms % 50 == 0 or self.now_ms == self.changed_ms):
                self.gate.step(now_ns, self.clock.steady_ns())
            with suppress(OSError):
                self.watchdog.step(now_ns)
            self.check(expected, [state for _, state in self.ecus.heard[heard:]])
            self.ecus.now_ms += 1
            self.clock.set(self.now_ms * MS)

    # The rules, as the manual gives them.

    def expected(self):
        """The demand that should go out now, in a list that is empty if none should."""
        driver, asking = self.driver, self.asking
        if lapsed := [each for each in asking if self.now_ms >= self.asked_ms[each] + 150]:
            self.changed_ms = self.now_ms
            self.asking = asking = {p: asking[p] for p in asking.keys() - lapsed}
        if driver["brake"]:
            self.interrupted |= asking.keys()
        if self.was_emergency:
            self.may_drive.clear()
        pedal = driver["accelerator"]
        is_free = not driver["brake"] and pedal < 0.95
        can_drive = is_free and not driver["parking_brake"] and self.gear >= 0
        passing = []
        for plugin, demand in asking.items():
            if plugin == "aeb":
                is_answer = self.kicked_ms is not None and self.kicked_ms > self.hazard_ms
                passes = driver["brake"] or not is_answer
            elif demand < 0:
                passes = is_free and pedal == 0 and plugin not in self.interrupted
            else:
                passes = can_drive and plugin in self.may_drive
            passing += [demand] * passes
        self.was_emergency = -6 in passing
        return sorted(passing)[:1]

    def check(self, expected, frames):
        """`expected` is None while the core is dead."""
        ecus, pedal = self.ecus, self.driver["accelerator"]
        self.failed_ms = self.now_ms if ecus.is_down else self.failed_ms
        for frame in frames:
            if isinstance(frame, Brakes):
                self.check_xbr(frame, expected)
            elif frame.mode == TORQUE:
                assert ecus.brakes.demand is None, "torque against our own braking"
                if expected is not None:
                    assert expected, "torque that no rule lets out"
                    assert frame.torque == 10 + 60 * expected[0] >= 100 * pedal
        # Where the heartbeat changes hands, as driving begins or ends, it may come sooner.
        assert self.now_ms - max(self.last_xbr_ms, self.failed_ms) <= 200
        since_ms = self.changed_ms + (150 if expected is None else 0)
        if self.now_ms - max(since_ms, self.failed_ms) >= SETTLED_MS:
            self.check_settled(expected[0] if expected else None, pedal)

    def check_xbr(self, frame, expected):
        if frame.demand is not None and expected is not None:
            assert [frame.demand] == expected, "braking that no rule lets out"
        if self.last_xbr_ms > max(self.changed_ms + SETTLED_MS, self.failed_ms) and frame.demand:
            assert self.now_ms - self.last_xbr_ms == 20
        self.last_xbr_ms = self.now_ms

    def check_settled(self, demand, pedal):
        brakes, engine, what = Brakes(), Engine(), "released"
        if demand is not None and demand < 0:
            what = "emergency" if demand == -6 else "gentle"
            brakes = Brakes(demand, 0, False) if demand == -6 else Brakes(demand, 2, True)
            engine = Engine(LIMIT, 0, 3, 2)
        elif demand is not None:
            what, torque = "pedal wins", 10 + 60 * demand
            if torque >= 100 * pedal:
                what, engine = "driving", Engine(TORQUE, torque, 3, 2)
        assert (self.ecus.brakes, self.ecus.engine) == (brakes, engine)
        if demand is None and self.asking:
            what = "kick-down wins" if "aeb" in self.asking else "held back"
        self.seen[what, pedal > 0.95] += 1

    # The events.

    def set_driver(self, ahead_ms=0, **changes):
        before = self.driver
        self.driver = driver = before | changes
        if driver["cruise_engaged"] > before["cruise_engaged"] and not driver["brake"]:
            self.may_drive, self.interrupted = {"cruise", "assist"}, set()
        if (driver["accelerator"] > 0.95) != (before["accelerator"] > 0.95):
            self.kicked_ms = self.now_ms if driver["accelerator"] > 0.95 else None
        self.report(ahead_ms)

    @initialize(is_driving=st.booleans())
    def set_off(self, is_driving):
        if is_driving:
            self.engage(0)
            self.ask("cruise", 0.5, 50)

    @rule(
        plugin=st.sampled_from(["cruise", "assist"]),
        demand=st.sampled_from([-2.0, 0.0, 0.5, 1.0]),
        pause_ms=pauses,
    )
    def ask(self, plugin, demand, pause_ms):
        self.wishes[plugin] = demand
        self.renew()
        self.run(pause_ms)

    @rule(stage=st.sampled_from(["warning", "braking", "braking", "over"]), pause_ms=pauses)
    def hazard(self, stage, pause_ms):
        self.warns = stage == "warning"
        if stage == "braking":
            self.ask("aeb", -6.0, pause_ms)
        else:
            self.renew()
            self.crash("aeb", None, pause_ms)

    @rule(
        plugin=st.sampled_from(["cruise", "assist", "aeb"]),
        back_after_ms=st.sampled_from([None, 0, 100]),
        pause_ms=pauses,
    )
    def crash(self, plugin, back_after_ms, pause_ms):
        """Its request is withdrawn, and it may be restarted."""
        wish = self.wishes.pop(plugin, None)
        self.request(plugin, "request.acceleration")
        self.asking.pop(plugin, None)
        self.interrupted.discard(plugin)
        if back_after_ms is not None and wish is not None:
            self.run(back_after_ms)
            self.ask(plugin, wish, pause_ms)
        else:
            self.run(pause_ms)

    @rule(silent_ms=st.sampled_from([60, 400, 2100]), is_container=st.booleans(), pause_ms=pauses)
    def reload(self, silent_ms, is_container, pause_ms):
        """The plugins fall silent with no withdrawal, and come back; or their container does."""
        wishes, warns, self.wishes, self.warns = self.wishes, self.warns, {}, False
        self.run(silent_ms)
        if is_container:
            self.gate.offer(
                restart_notice("container", 0), self.now_ms * MS, self.clock.steady_ns()
            )
            self.may_drive.clear()
        self.wishes, self.warns = wishes, warns
        self.renew()
        self.run(pause_ms)

    @rule(dead_ms=st.sampled_from([200, 300]), pause_ms=pauses)
    def kill_core(self, dead_ms, pause_ms):
        self.run(dead_ms, has_core=False)
        self.start_core()
        self.renew()
        self.run(pause_ms)

    @rule(pause_ms=pauses)
    def engage(self, pause_ms):
        self.set_driver(cruise_engaged=False)
        self.set_driver(cruise_engaged=True)
        self.run(pause_ms)

    @rule(pause_ms=pauses)
    def resume(self, pause_ms):
        self.request("assist", "resume.acceleration")
        if not self.driver["brake"]:
            self.may_drive.add("assist")
            self.interrupted.discard("assist")
        self.run(pause_ms)

    @rule(down_ms=pauses, ahead_ms=st.sampled_from([0, 0, 950, 5000]), pause_ms=pauses)
    def brake(self, down_ms, ahead_ms, pause_ms):
        self.report(ahead_ms)
        self.set_driver(ahead_ms, brake=True)
        self.run(down_ms)
        self.set_driver(brake=False)
        self.run(pause_ms)

    @rule(
        change=st.sampled_from(
            [{"accelerator": pedal} for pedal in (0.0, 0.0, 0.3, 0.9, 0.96, 1.0)]
            + [{"brake": True}, {"brake": False}, {"brake": False}]
        ),
        ahead_ms=st.sampled_from([0, 0, 950]),
        pause_ms=pauses,
    )
    def pedal(self, change, ahead_ms, pause_ms):
        self.set_driver(ahead_ms, **change)
        self.run(pause_ms)

    @rule(how=st.sampled_from(["reverse", "parked"]), for_ms=pauses, pause_ms=pauses)
    def manoeuvre(self, how, for_ms, pause_ms):
        self.gear = -1 if how == "reverse" else 0
        self.set_driver(parking_brake=how == "parked")
        self.run(for_ms)
        self.late_report(2, 5)
        self.gear = 1
        self.set_driver(parking_brake=False)
        self.run(pause_ms)

    @rule(back=st.integers(1, 12), pause_ms=pauses)
    def late_report(self, back, pause_ms):
        """An earlier report arrives after later ones. Only a brake in it counts."""
        self.report()
        earlier = [each for each in self.reports if each.stamp_ns < self.now_ms * MS]
        for report in earlier[-back:][:1]:
            self.store.insert(report)
            if report["brake"]:
                self.note_brake()
        self.run(pause_ms)

    @rule(is_down=st.sampled_from([True, False, False]), pause_ms=pauses)
    def send_errors(self, is_down, pause_ms):
        self.ecus.is_down = is_down
        self.run(pause_ms)

    def teardown(self):
        """Whatever has happened, the truck ends up free."""
        self.wishes, self.warns, self.ecus.is_down = {}, False, False
        self.run(200)
        assert (self.ecus.brakes, self.ecus.engine) == (Brakes(), Engine())


@pytest.fixture
def profile(tmp_path):
    (tmp_path / "v.yaml").write_text(PROFILE)
    return Profile(str(tmp_path / "v.yaml"))


def test_brakes_and_engine_obey_the_rules_in_any_order_of_events(profile):
    seen = Counter()
    run_state_machine_as_test(
        lambda: CommandedTruck(profile, seen),
        settings=settings(
            max_examples=60,
            stateful_step_count=40,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
    states = ("released", "emergency", "gentle", "driving", "pedal wins", "held back")
    assert seen.keys() >= {(each, False) for each in states}
    assert seen.keys() >= {("emergency", True), ("kick-down wins", True)}
