"""The checks of sensors and the gate."""

from types import SimpleNamespace

from gate_rig import PROFILE, Truck
from host_rig import MS, eventually

from fusion_core import DataContainer, Plugin, SimulatedClock, on
from fusion_core.adapters.receiver import Receiver
from fusion_core.engine.health.gate import GateHealth
from fusion_core.engine.health.sensors import SensorHealth
from fusion_core.health.check import Level


def test_sensor_shows_its_rate_age_late_and_lost_reports_and_its_silence(profile_of):
    profile, clock, receiver = profile_of("sensors: {radar: {}}"), SimulatedClock(0), Receiver()
    store = profile.make_store(clock)
    health = SensorHealth(store, profile, {"/fusion/data": receiver})

    def look(at_ms):
        clock.set(at_ms * MS)
        return {each.name: each for each in health.look()}

    for second in range(3):
        clock.set((second + 1) * 1000 * MS)
        stamps = [second * 1000 + each for each in (*range(0, 1000, 25), 1)]
        store.insert_many(DataContainer("imu", each * MS, {}) for each in stamps)
        checks = look((second + 1) * 1000)
    assert checks["imu"].level is Level.OK
    assert checks["imu"].values == {
        "rate_hz": "41.0", "age_s": "0.025", "received": "123", "late": "3", "lost": "0",
    }  # fmt: skip
    assert (checks["radar"].level, checks["radar"].message) == (Level.WARN, "has never reported.")
    receiver.lost_by_sensor["imu"] = 4
    assert look(4475)["imu"].message == "has no report from the last 1.5 s. lost 4 reports lately."


def test_gate_shows_who_commands_and_whom_it_refuses(bench):
    class P(Plugin):
        @on("imu")
        def take(self, report):
            self.system.command("warning", {"level": 2})
            self.system.command("steer", {"curvature": float("nan")})

    health = GateHealth(bench.engine.add_gate(), bench.host.store)
    bench.start(P)
    bench.feed("imu", 0)
    eventually(
        lambda: bench.host.store.latest("actuator.warning", 1) and bench.engine.gate.gate.refused
    )
    checks = {each.title: each for each in health.look()}
    assert checks["gate"].values == {"state": "not armed", "refused": "1"}
    assert "refuses P's request for steer" in checks["gate"].message
    assert checks["actuator steer"].message == "released"
    assert {"winner": "P", "value": "2"}.items() <= checks["actuator warning"].values.items()


def test_what_the_brakes_refuse_shows_in_the_health_for_five_looks(profile_of):
    truck = Truck(profile_of(PROFILE))
    health = GateHealth(SimpleNamespace(gate=truck.gate, failure=None), truck.store)

    def look():
        check = next(each for each in health.look() if each.name == "acceleration")
        return check.level, check.message

    truck.sense("brake_system", refuses=1)
    truck.step()
    assert look() == (Level.WARN, "The brakes accept only emergency braking.")
    truck.hold(40, cruise=-1.0)
    truck.wait(600)
    truck.step()
    refused = Level.ERROR, "A recent demand was refused by the brakes."
    assert [look() for _ in range(6)] == [refused] * 5 + [(Level.OK, "released")]
    truck.hold(40, cruise=1.0)
    assert look() == (Level.WARN, "is held back until the driver engages it anew.")
