"""What the brakes and the engine are told, and when."""

import time
from contextlib import suppress
from itertools import count
from types import SimpleNamespace

import can
import pytest
from ecus import LIMIT, TORQUE, Brakes, Ecus, Engine

from fusion_core import Clock, DataContainer, UserError
from fusion_core.adapters.adapter import make_adapters
from fusion_core.adapters.findings import Findings
from fusion_core.adapters.live import LiveInput
from fusion_core.adapters.watchdog import Watchdog
from fusion_core.data.container import with_origin
from fusion_core.data.numbering import Numbering
from fusion_core.data.origin import Origin
from fusion_core.engine.sender import Sender
from fusion_core.health.check import Level
from fusion_core.profile.profile import Profile
from rtmaps_bridge.can import adapter as can_adapter
from rtmaps_bridge.can.frame import Frame
from rtmaps_bridge.j1939 import driver_torque

MS = 10**6
MAP = "torque_map: {0: 10, 1: 70}"
CHANNELS = count()


def decision(actuator, now_ns, **values):
    """Without values, it is a release."""
    gates = {"winner": "p" if values else "", "value": next(iter(values.values()), 0.0)}
    report = DataContainer(f"actuator.{actuator}", now_ns, gates | values)
    return with_origin(report, Origin(expires_ns=now_ns + 150 * MS))


@pytest.fixture
def profile_with(tmp_path):
    def load(actuators, adapter=""):
        (tmp_path / "v.yaml").write_text(
            f"adapters: {{bus: {{type: j1939, interface: virtual, channel: c{next(CHANNELS)}, "
            f"{adapter}}}}}\nactuators:\n  {actuators}"
        )
        return Profile(str(tmp_path / "v.yaml"))

    return load


class Truck(Ecus):
    def __init__(self, profile):
        super().__init__()
        (adapter,) = make_adapters(profile, Findings())
        adapter._live, self.watchers = self, adapter.frame_watchers
        self.watchdog = Watchdog(adapter.actuator_outputs["acceleration"])

    def command(self, duration_ms, **values):
        """Renewed each millisecond."""
        for _ in range(duration_ms):
            now_ns = self.now_ms * MS
            self.watchdog.offer(decision("acceleration", now_ns, **values), now_ns, now_ns)
            with suppress(OSError):
                self.watchdog.step(now_ns)
            self.now_ms += 1
        return self.brakes.demand, self.engine[:2]


@pytest.fixture
def truck(profile_with):
    return lambda settings=MAP: Truck(profile_with(f"acceleration: {{to: bus, {settings}}}"))


FREE = (0, None)


def test_braking_limits_the_engine_and_driving_releases_the_brakes_first(truck):
    truck = truck()
    assert truck.command(20, demand=0.5) == (None, (TORQUE, 40))
    assert truck.command(20, demand=9.0) == (None, (TORQUE, 70))
    assert truck.command(1, demand=-2.0) == (-2, (LIMIT, 0))
    truck.command(9, demand=-2.0)
    assert truck.command(1, demand=0.0) == (None, (TORQUE, 10))
    assert [type(state) for _, state in truck.heard[-2:]] == [Brakes, Engine]
    assert truck.command(1) == (None, FREE)


def test_xbr_keeps_20_ms_however_the_demand_changes_and_200_ms_otherwise(truck):
    truck = truck()
    truck.command(450)
    for step in range(30):
        truck.command(3, demand=-1 - step / 10)
    truck.command(500, demand=0.5)
    braking, released = [450, 470, 490, 510, 530], [540, 560, 580, 780, 980]
    assert truck.times_ms(Brakes) == [0, 200, 400, *braking, *released]
    assert truck.times_ms(Engine) == list(range(450, 1040, 10))


def test_release_arrives_after_any_stretch_of_send_errors(truck):
    truck = truck()
    truck.command(100, demand=-6.0)
    truck.is_down = True
    assert truck.command(2000) == (-6, (LIMIT, 0))
    truck.is_down = False
    assert truck.command(20) == (None, FREE)


def test_only_gentle_braking_may_use_the_retarder_and_only_an_emergency_has_priority(truck):
    usual, without = truck(), truck("retarder: false, limit_engine: false")
    usual.command(20, demand=-1.0)
    assert usual.brakes == (-1, 2, True)
    usual.command(20, demand=-1.0, emergency=True)
    assert usual.brakes == (-1, 0, False)
    without.command(20, demand=-1.0)
    assert (without.brakes, without.times_ms(Engine)) == ((-1, 2, False), [])


@pytest.mark.parametrize(
    ("settings", "expected"), [("", (3, 2)), ("tsc1_priority: medium, tsc1_purpose: 7", (2, 7))]
)
def test_priority_and_purpose_are_a_cruise_controls_unless_they_are_set(truck, settings, expected):
    truck = truck(f"{MAP}, {settings}")
    truck.command(1, demand=0.5)
    assert (truck.engine.priority, truck.engine.purpose) == expected


def test_drivers_greater_demand_wins_by_the_engines_own_figure_or_else_by_the_pedal(
    truck, monkeypatch
):
    truck = truck()
    monkeypatch.setattr(driver_torque.time, "monotonic", lambda: truck.now_ms / 1e3)

    def eec1(raw, sender=0):
        for watch in truck.watchers:
            watch(Frame(0, "can0", 0x0CF00400 | sender, True, bytes([0xFF, raw])))

    assert truck.command(10, demand=0.5, accelerator=0.39)[1] == (TORQUE, 40)
    assert truck.command(10, demand=0.5, accelerator=0.41)[1] == FREE
    eec1(125 + 60)
    eec1(0xFF)
    eec1(125, sender=0x31)
    assert truck.command(10, demand=0.5, accelerator=0.3)[1] == FREE
    assert truck.command(10, demand=0.5)[1] == FREE
    # With the pedal up, that figure is the truck's own cruise control.
    assert truck.command(500, demand=0.5, accelerator=0.0)[1] == (TORQUE, 40)
    assert truck.command(10, demand=0.5, accelerator=0.3)[1] == (TORQUE, 40)


def test_torque_may_depend_on_speed_and_without_a_map_nothing_drives(truck, caplog):
    by_speed = truck("torque_map: {0: {0: 0, 1: 40}, 72 km/h: {0: 20, 1: 100}}")
    assert by_speed.command(10, demand=0.5, truck_speed=10.0)[1] == (TORQUE, 40)
    assert by_speed.command(10, demand=0.5)[1] == (TORQUE, 20)
    braking_only = truck("")
    assert braking_only.command(10, demand=-1.0) == (-1, (LIMIT, 0))
    assert braking_only.command(10, demand=0.5) == (None, FREE)
    assert "no 'torque_map'" in caplog.text


@pytest.mark.parametrize(
    "table", ["{0: 50, 1: 10}", "{0.5: 10, 1: 50}", "{0: 10}", "{-1: 0, 1: 50}", "[1, 2]"]
)
def test_unsound_torque_map_is_refused(truck, table):
    with pytest.raises(UserError, match=r"line 3: actuators.acceleration.torque_map"):
        truck(f"torque_map: {table}")


def intrude(truck, address=0x2A):
    for watch in truck.watchers:
        watch(Frame(0, "can0", 0x18FECA00 | address, True, bytes(8)))


def test_node_that_appears_on_our_address_ends_driving_and_the_heartbeat_for_good(truck):
    truck = truck()
    intrude(truck, 0x2B)
    assert truck.command(20, demand=0.5) == (None, (TORQUE, 40))
    intrude(truck)
    assert truck.command(10, demand=0.5) == (None, FREE)
    truck.command(100, demand=0.5)
    truck.heard.clear()
    truck.command(6000)
    truck.command(100, demand=0.5)
    truck.command(100, demand=-1.0)
    assert truck.heard == []


def test_beside_a_node_on_our_address_braking_is_finished_and_only_an_emergency_begins(truck):
    truck = truck()
    truck.command(20, demand=-1.0)
    intrude(truck)
    assert truck.command(100, demand=-2.0) == (-2, (LIMIT, 0))
    assert truck.command(10, demand=0.5) == (None, FREE)
    assert truck.command(100, demand=-1.0) == (None, FREE)
    assert truck.command(20, demand=-6.0, emergency=True) == (-6, (LIMIT, 0))
    assert truck.command(1) == (None, FREE)
    assert truck.command(100, demand=-1.0) == (None, FREE)


def eventually(condition):
    """The limit only ends a test that has failed."""
    give_up = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < give_up, "never came true"
        time.sleep(0.002)
    return result


class Bench:
    """An armed bridge's parts, and another node on their virtual bus."""

    def __init__(self, profile):
        self.source = LiveInput(profile, Clock(), armed=True)
        self.sender = Sender(self.source.adapters, armed=True)
        self.other = can.Bus(self.source.adapters[0].settings.channel, "virtual")

    def __enter__(self):
        self.source.start(lambda report: None)
        self.sender.start()
        return self

    def __exit__(self, *_):
        self.sender.stop()
        self.source.stop()
        self.other.shutdown()

    def say(self, frame_id):
        self.other.send(can.Message(arbitration_id=frame_id, data=b"\xff" * 8))

    def command(self, actuator, **values):
        self.sender.offer("/fusion/actuators", decision(actuator, time.time_ns(), **values))

    def next_frame(self):
        frame = self.other.recv(0)
        return frame and (frame.arbitration_id, frame.data.hex())

    def problem(self):
        return " ".join(each.message for each in self.sender.look() if each.level is Level.ERROR)


@pytest.fixture
def bench(profile_with, monkeypatch):
    monkeypatch.setattr(can_adapter, "LISTEN_S", 0.0)
    return lambda actuators, adapter="": Bench(profile_with(actuators, adapter))


def test_node_on_our_address_stops_the_arming_before_anything_is_sent(bench, monkeypatch):
    bench = bench("acceleration: {to: bus, address: 0x27}")
    (adapter,) = bench.source.adapters

    def while_listening(duration_s):
        bench.say(0x18FECA2A)
        bench.say(0x18FECA27)
        eventually(adapter.addresses.conflicts)

    monkeypatch.setattr(can_adapter, "sleep", while_listening)
    with pytest.raises(UserError, match=r"not armed. Another node on c\d+ .* address 0x27. Take"):
        bench.source.start(lambda report: None)
    assert (bench.next_frame(), bench.source.started) == (None, [])
    bench.other.shutdown()


def test_node_that_appears_on_our_address_later_is_an_error_but_our_own_echo_is_none(bench):
    with bench("acceleration: {to: bus}", "options: {receive_own_messages: true}") as bench:
        eventually(lambda: any("0C040B2A" in each for each in list(bench.source.findings.unused)))
        assert bench.problem() == ""
        bench.say(0x18FECA2A)
        assert "source address 0x2A" in eventually(bench.problem)


def test_second_adapter_of_ours_on_the_bus_is_no_other_node(tmp_path, monkeypatch):
    monkeypatch.setattr(can_adapter, "LISTEN_S", 0.0)
    bus = "interface: virtual, channel: both"
    body = BODY.replace("\n", "")
    (tmp_path / "v.yaml").write_text(
        f"adapters: {{bus: {{type: j1939, {bus}}}, body: {{type: j1939, {bus}, {body}}}}}\n"
        "actuators: {acceleration: {to: bus}, "
        "warning: {to: body, message: ALL, address: 0x2A, signals: {Lamp: level}}}"
    )
    with Bench(Profile(str(tmp_path / "v.yaml"))) as bench:
        unused = bench.source.findings.unused
        eventually(lambda: bench.command("warning", level=1) or len(unused) == 2)
        assert "Another node" not in bench.problem()


def test_stale_report_of_the_driver_leaves_a_gap_in_its_numbers(bench):
    bench, numbering = bench("acceleration: {to: bus}"), Numbering("bridge")
    bench.source.on_stale, numbers = numbering.skip, []
    for age_s in (0, 5, 0):
        report = DataContainer("driver", time.time_ns() - age_s * 10**9, {"brake": True})
        bench.source._arrive(lambda r: numbers.append(numbering.next(r.sensor)[3]), "bus", report)
    bench.other.shutdown()
    assert numbers == [1, 3]


def test_send_failures_show_in_the_health_and_an_unsent_last_release_fails_the_run(bench, caplog):
    def refuse(*frame):
        raise OSError("No buffer space available")

    with bench("acceleration: {to: bus}") as bench:
        eventually(
            lambda: (
                bench.command("acceleration", demand=-2.0)
                or (bench.next_frame() or (0, ""))[1].startswith("7f6d")
                or None
            )
        )
        bench.source.adapters[0]._live.send = refuse
        # A lapse before the bus went down would have been released.
        eventually(lambda: bench.command("acceleration", demand=-2.0) or bench.problem())
        assert bench.problem() == "It could not be sent: No buffer space available."
    assert list(bench.sender.failures()) == ["the release of acceleration"]
    assert caplog.text.count("No buffer space") == 1


BODY = """messages: {
  BODY: {id: 0x18EFFEFE, signals: {On: {byte: 0}, Lamp: {byte: 1}, Horn: {byte: 2}, N: {byte: 3}}},
  ALL: {id: 0x18FF01FE, signals: {Lamp: {byte: 0}}},
  OLD: {id: 0x123, signals: {Lamp: {byte: 0}}}}"""
LAMP = "warning: {to: bus, message: BODY, address: 0x80, destination: 0x21, "
HORN = "horn: {keys: {level: ''}, to: bus, message: BODY, address: 0x80, destination: 0x21, "


def test_actuators_that_share_a_message_go_out_as_one_between_the_profiles_addresses(bench):
    both = f"{LAMP}signals: {{On: 1, Lamp: level}}}}\n  {HORN}signals: {{On: 1, Horn: level}}}}"
    with bench(both, BODY.replace("\n", "")) as bench:

        def until_frame(data, **levels):
            def comes():
                for actuator, level in levels.items():
                    bench.command(actuator, level=level)
                return bench.next_frame() == (0x18EF2180, data)

            eventually(comes)

        until_frame("010205ff", warning=2, horn=5)
        until_frame("010005ff", horn=5)
        until_frame("000000ff")
        assert [each.name for each in bench.sender.look()] == ["warning, horn"]


def test_message_from_an_address_that_is_taken_is_released_and_then_only_warns(profile_with):
    both = f"{LAMP}signals: {{On: 1, Lamp: level}}}}\n  {HORN}signals: {{On: 1, Horn: level}}}}"
    (adapter,) = make_adapters(profile_with(both, BODY.replace("\n", "")), Findings())
    sent, output = [], adapter.actuator_outputs["horn"]
    adapter._live = SimpleNamespace(send=lambda _, __, data, ___: sent.append(data.hex()))
    horn = {"horn": decision("horn", 0, level=5)}
    output.send_together(horn)
    intrude(SimpleNamespace(watchers=adapter.frame_watchers), 0x80)
    for _ in range(10):
        output.send_together(horn)
    output.send_together(horn | {"warning": decision("warning", 0, level=2)})
    assert sent == ["010005ff", *["000000ff"] * 3, "010200ff"]


@pytest.mark.parametrize(
    ("actuators", "message"),
    [
        (f"{LAMP}signals: {{Lamp: level}}}}\n  {HORN}signals: {{Lamp: level}}}}", "fills Lamp too"),
        (f"{LAMP}signals: {{On: 1}}}}\n  {HORN}signals: {{On: 2}}}}", "fills On too"),
        (
            f"{LAMP}signals: {{On: 1}}, period: 0.1}}\n  {HORN}signals: {{On: 1}}, period: 0.2}}",
            "another 'period'",
        ),
        ("warning: {to: bus, message: ALL, signals: {Lamp: level}, destination: 1}", "a broadcast"),
        ("warning: {to: bus, message: OLD, signals: {Lamp: level}, address: 1}", "no J1939"),
    ],
)
def test_message_that_cannot_go_out_as_the_profile_says_is_refused(
    profile_with, actuators, message
):
    with pytest.raises(UserError, match=message):
        make_adapters(profile_with(actuators, BODY.replace("\n", "")), Findings())
