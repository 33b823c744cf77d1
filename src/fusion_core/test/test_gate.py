"""The gate and the bridge's watchdog together, on clocks that the tests move."""

import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fusion_core import DataContainer, Plugin, SimulatedClock, every, on
from fusion_core.data.container import with_origin
from fusion_core.data.origin import Origin
from fusion_core.gate.gate import Gate
from fusion_core.outputs.output import Output
from fusion_core.outputs.watchdog import Watchdog
from fusion_core.plugin.lockstep_host import LockstepHost
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile

MS = 10**6
PROFILE = "actuators: {acceleration: {plugins: [cruise, aeb]}, steer: {plugins: [lane]}}"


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
        self.gate = Gate(profile, self.store, self.publish, armed=armed)
        self.wire = Wire(self.clock)
        self.watchdog = Watchdog(self.wire)
        self.decisions = []
        self.core_is_alive = self.ros_time_runs = True

    def publish(self, topic, decision):
        self.decisions.append(decision)
        self.watchdog.offer(decision, self.clock.now_ns(), self.clock.steady)
        self.watchdog.step(self.clock.steady)

    def ask(self, plugin, actuator="acceleration", life_ms=150, **values):
        now_ns = self.clock.now_ns()
        request = DataContainer(f"request.{actuator}", now_ns, values)
        self.gate.offer(
            with_origin(request, Origin(plugin, 0, 1, 1, now_ns + life_ms * MS)), now_ns
        )
        self.gate.step(now_ns)

    def sense(self, sensor, **values):
        self.store.insert(DataContainer(sensor, self.clock.now_ns(), values))

    def wait(self, duration_ms):
        for _ in range(duration_ms):
            self.clock.steady += MS
            self.clock.set(self.clock.now_ns() + MS * self.ros_time_runs)
            now_ns, due_ns = self.clock.now_ns(), self.gate.due_ns
            is_poked = self.clock.steady % (20 * MS) == 0 and not self.ros_time_runs
            if self.core_is_alive and due_ns is not None and (now_ns >= due_ns or is_poked):
                self.gate.step(now_ns)
            if self.watchdog.due_ns is not None and self.clock.steady >= self.watchdog.due_ns:
                self.watchdog.step(self.clock.steady)

    def state(self, *keys):
        return tuple(self.decisions[-1][key] for key in keys or ("winner", "value", "override"))


@pytest.fixture
def truck(profile_of):
    return Truck(profile_of(PROFILE))


def test_command_repeats_while_active_and_is_released_150_ms_after_the_last_request(truck):
    for _ in range(4):
        truck.ask("aeb", demand=-5.0)
        truck.wait(100)
    truck.wait(300)
    assert truck.wire.sent == [(ms, -5.0) for ms in range(0, 450, 20)] + [
        (450, None),
        (470, None),
        (490, None),
    ]
    assert (truck.state(), truck.gate.due_ns, truck.watchdog.due_ns) == (("", 0.0, ""), None, None)


@pytest.mark.parametrize("killed_after_ms", [0, 1, 19, 20, 75, 149])
def test_actuator_is_released_within_200_ms_of_the_last_request_whenever_the_core_dies(
    truck, killed_after_ms
):
    truck.ask("aeb", demand=-5.0)
    truck.wait(killed_after_ms)
    truck.core_is_alive = False
    truck.wait(400)
    assert truck.wire.released_at == 150


@pytest.mark.parametrize("armed", [True, False])
@pytest.mark.parametrize("core_is_alive", [True, False])
def test_actuator_is_released_within_200_ms_when_ros_time_stops(profile_of, armed, core_is_alive):
    truck = Truck(profile_of(PROFILE), armed)
    truck.ask("aeb", demand=-5.0)
    truck.ros_time_runs, truck.core_is_alive = False, core_is_alive
    truck.wait(400)
    assert 150 <= truck.wire.released_at <= 200
    assert truck.decisions[-1]["winner"] == ("" if core_is_alive else "aeb")


def test_bridge_that_is_told_to_end_releases_at_once(truck):
    truck.ask("aeb", demand=-5.0)
    truck.wait(30)
    truck.watchdog.release(truck.clock.steady)
    truck.watchdog.step(truck.clock.steady)
    assert truck.wire.released_at == 30


def test_output_that_fails_is_still_released(truck):
    truck.ask("aeb", demand=-5.0)
    truck.core_is_alive, truck.wire.send = False, lambda report: 1 / 0
    with pytest.raises(ZeroDivisionError):
        truck.wait(20)
    del truck.wire.send
    truck.wait(200)
    assert truck.wire.released_at == 150


def test_command_that_has_expired_on_its_way_moves_nothing(truck):
    truck.ask("aeb", demand=-5.0)
    wire = Wire(truck.clock)
    watchdog = Watchdog(wire)
    assert not watchdog.offer(truck.decisions[0], 150 * MS, 0)
    watchdog.step(0)
    assert wire.sent == []


def test_request_cannot_give_itself_a_longer_life(truck):
    truck.ask("aeb", life_ms=10**6, demand=-5.0)
    truck.wait(400)
    assert truck.wire.released_at == 150


def test_slow_renewals_and_slow_playback_do_not_flicker(profile_of, truck):
    for _ in range(5):
        truck.ask("aeb", demand=-5.0)
        truck.wait(145)
    assert all(value for _, value in truck.wire.sent)
    played = Truck(profile_of(PROFILE), armed=False)
    played.ask("aeb", demand=-5.0)
    for _ in range(10):
        played.clock.steady += 100 * MS
        played.wait(10)
        played.gate.step(played.clock.now_ns())
    assert all(each["winner"] for each in played.decisions)


def test_lowest_wins_and_the_other_takes_over_when_it_withdraws(truck):
    truck.sense("driver", brake=False)
    truck.ask("cruise", demand=0.5)
    truck.wait(1)
    truck.ask("aeb", demand=-9.0)
    assert truck.state("winner", "value", "demand", "limit") == ("aeb", -6.5, -6.5, "demand value")
    assert truck.decisions[-1].origin.causes[0].sensor == "request.acceleration"
    truck.wait(1)
    truck.ask("aeb")
    assert truck.state() == ("cruise", 0.5, "")
    assert truck.store.latest("actuator.acceleration")[0] is truck.decisions[-1]


def test_rate_limit_never_delays_a_release_and_starts_again_from_zero(truck):
    for _ in range(50):
        truck.sense("driver", steering_torque=0.0)
        truck.sense("wheels", speed=10.0)
        truck.ask("lane", "steer", curvature=1.0)
        truck.wait(20)
    values = [each["value"] for each in truck.decisions]
    ramp = [min(0.001 + 0.05 * each.stamp_ns / 1e9, 0.025) for each in truck.decisions]
    assert values == pytest.approx(ramp)
    assert values[-1] == 0.025
    truck.sense("driver", steering_torque=-5.0)
    truck.wait(20)
    assert (truck.state(), truck.wire.sent[-1][1]) == (("", 0.0, "steering_torque"), None)
    truck.sense("driver", steering_torque=0.0)
    truck.wait(20)
    assert truck.state("value") == pytest.approx((0.001,))


@pytest.mark.parametrize("way_back", ["withdrawing", "engaging"])
def test_brake_cancels_cruise_for_good_but_not_emergency_braking(truck, way_back):
    def drive(**driver):
        truck.sense("driver", **driver)
        truck.wait(20)
        truck.ask("cruise", demand=0.5)
        truck.wait(20)
        return truck.state()

    assert drive(brake=False, cruise_engaged=True) == ("cruise", 0.5, "")
    assert drive(brake=True) == ("", 0.0, "brake")
    truck.ask("aeb", demand=-5.0)
    assert drive(brake=True) == ("aeb", -5.0, "")
    assert drive(brake=False, kick_down=True) == ("", 0.0, "kick_down")
    truck.ask("aeb")
    assert drive(brake=False, kick_down=False) == ("", 0.0, "brake")
    if way_back == "withdrawing":
        truck.ask("cruise")
    else:
        drive(cruise_engaged=False)
    assert drive(cruise_engaged=True) == ("cruise", 0.5, "")


def test_driving_stops_when_the_drivers_signals_grow_old(truck, caplog):
    truck.sense("driver", brake=False)
    for _ in range(6):
        truck.ask("cruise", demand=0.5)
        truck.wait(100)
    assert (truck.wire.released_at, truck.state()) == (501, ("", 0.0, "driver_unknown"))
    assert "without driver.brake" in caplog.text


@pytest.mark.parametrize(
    ("request_of", "reason"),
    [
        (lambda truck: truck.ask("stranger", demand=-6.0), "does not list it"),
        (lambda truck: truck.ask("aeb", demand=math.nan), "not a finite number"),
        (lambda truck: truck.ask("aeb", life_ms=0, demand=-6.0), "took over 150 ms"),
        (lambda truck: truck.ask("aeb", "horn", level=1), "no such actuator"),
    ],
)
def test_refused_request_is_counted_and_changes_nothing(truck, caplog, request_of, reason):
    truck.ask("aeb", demand=-1.0)
    for _ in range(2):
        truck.wait(20)
        request_of(truck)
    assert {value for _, value in truck.wire.sent} == {-1.0}
    assert (truck.gate.refused.total(), caplog.text.count(reason)) == (2, 1)


def test_unarmed_any_plugin_is_heard(profile_of):
    truck = Truck(profile_of(PROFILE), armed=False)
    truck.ask("stranger", demand=1.0)
    assert truck.state() == ("stranger", 1.0, "")


@pytest.fixture(scope="module")
def limited_profile(tmp_path_factory):
    path = tmp_path_factory.mktemp("profile") / "limited.yaml"
    path.write_text("actuators: {acceleration: {plugins: [a, b], limits: {demand: {rate: 10}}}}")
    return Profile(str(path))


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.floats(), st.integers(0, 200), st.booleans()),
        max_size=20,
    )
)
def test_whatever_is_asked_the_wire_stays_within_limits_and_ends_released(limited_profile, steps):
    truck = Truck(limited_profile)
    for plugin, demand, pause_ms, brake in steps:
        truck.sense("driver", brake=brake)
        truck.ask(plugin, demand=demand)
        truck.wait(pause_ms)
    truck.wait(200)
    assert all(value is None or -6.5 <= value <= 1.5 for _, value in truck.wire.sent)
    assert not truck.wire.sent or truck.wire.sent[-1][1] is None
    assert "c" not in {each["winner"] for each in truck.decisions}
    # A value may be let go at once, but never grows faster than its rate, on either side of zero.
    for before, after in pairwise([0.0, *(each["value"] for each in truck.decisions)]):
        assert min(before, 0) - 0.2001 <= after <= max(before, 0) + 0.2001


def test_plugin_sees_that_it_lost_and_a_jump_of_the_clock_releases(profile_of):
    seen, sent = [], []

    class Gentle(Plugin):
        @every(0.05)
        def ask(self):
            self.system.command("flap", {"angle": 1.0})

        # Answering each decision with a new request must not stop a replay's clock.
        @on("actuator.flap")
        def look(self, decision):
            seen.append(decision["winner"])
            self.system.command("flap", {"angle": float(len(seen))})

    class Firm(Plugin):
        @every(0.05)
        def ask(self):
            self.system.command("flap", {"angle": 2.0})

    profile = profile_of("actuators: {flap: {keys: {angle: rad}, plugins: [firm]}}")
    host = LockstepHost(profile, lambda topic, report: sent.append(report))
    host.add(PluginSpec("gentle", Gentle))
    host.add(PluginSpec("firm", Firm))
    host.add_gate()
    for ms in (5000, 5200):
        host.advance(ms * MS)
    assert set(seen) == {"firm"}
    host.clock.set(0)
    host.settle()
    released = host.store.latest("actuator.flap", 99)[0]
    assert (released["winner"], released.units["angle"]) == ("", "rad")
    host.stop()
    assert host.failures() == {}


RATED = "actuators: {acceleration: {plugins: [cruise, aeb], limits: {demand: {rate: [-20, 2]}}}}"


def hold(truck, duration_ms, **demands):
    for _ in range(duration_ms // 20):
        truck.sense("driver", brake=False)
        truck.wait(20)
        for plugin, demand in demands.items():
            truck.ask(plugin, demand=demand)


@pytest.mark.parametrize("braking", ["aeb", "cruise"])
def test_rate_limit_carries_no_command_over_into_the_next(profile_of, braking):
    truck = Truck(profile_of(RATED))
    hold(truck, 1000, cruise=1.0)
    truck.wait(5)
    truck.ask(braking, demand=-6.0)
    assert -0.41 < truck.decisions[-1]["value"] < 0
    hold(truck, 1000, aeb=-6.0, cruise=0.5)
    truck.wait(5)
    truck.ask("aeb")
    assert (truck.decisions[-1]["winner"], 0 < truck.decisions[-1]["value"] < 0.05) == (
        "cruise",
        True,
    )


@pytest.mark.parametrize(("pause_ms", "winner"), [(400, ""), (2500, "cruise")])
def test_hitch_of_a_cancelled_plugin_does_not_bring_it_back(truck, pause_ms, winner):
    truck.sense("driver", brake=True)
    truck.ask("cruise", demand=0.5)
    truck.sense("driver", brake=False)
    truck.wait(pause_ms)
    hold(truck, 40, cruise=0.5)
    assert truck.state("winner") == (winner,)


def test_any_sensor_of_the_drivers_role_overrides(profile_of):
    truck = Truck(profile_of(PROFILE + "\nsensors: {driver: {}, pedals: {role: driver}}"))
    truck.sense("pedals", brake=True)
    hold(truck, 40, cruise=0.5)
    assert truck.state() == ("", 0.0, "brake")


def test_accelerator_in_percent_never_passes_for_a_kick_down(truck, caplog):
    for pedal in (5.0, 1.0):
        truck.sense("driver", accelerator=pedal)
        hold(truck, 40, aeb=-6.0)
        assert truck.state() == ("aeb", -6.0, "")
    assert "Is its unit %?" in caplog.text
