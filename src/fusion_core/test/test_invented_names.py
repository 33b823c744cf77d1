"""A sender who invents names without end grows nothing without end."""

import gc
import pickle
import weakref

import pytest
from host_rig import MS, Rig

from fusion_core import DataContainer, Plugin, SimulatedClock, on
from fusion_core.adapters.receiver import Receiver
from fusion_core.analysis.recent_reports import KEPT_NS
from fusion_core.analysis.report.digest import Digest
from fusion_core.analysis.views.standard_messages import StandardMessages
from fusion_core.clock import SECOND_NS
from fusion_core.data import topics, units
from fusion_core.data.container import with_origin
from fusion_core.data.limits import MAX_KEYS, MAX_NAME_LENGTH, MAX_REPORT_BYTES, MAX_SENSORS
from fusion_core.data.origin import Cause, Origin
from fusion_core.engine.health.sensors import SensorHealth
from fusion_core.gate.gate import Gate
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB
from fusion_core.store.restriction import DataRestriction
from fusion_core.wire.codec import Codec
from fusion_core.wire.layout import compile_layout
from fusion_core.wire.parser import MalformedError

MANY = MAX_SENSORS + 200


def invented(number, sensor=None, stamp_ns=0):
    key, causes = f"k{number}", (Cause(f"c{number}", 0, 0, 0, 0),)
    report = DataContainer(sensor or f"s{number}", stamp_ns, {key: 1.0}, {key: f"u{number}"})
    return with_origin(report, Origin(f"p{number}", number, 5, 5, stamp_ns + 100 * MS, causes))


def largest_collection(thing):
    return max(len(each) for each in vars(thing).values() if hasattr(each, "__len__"))


def started_store(**restriction):
    clock = SimulatedClock()
    clock.set(0)
    return DCDB(DataRestriction(**restriction), clock=clock)


def test_sensors_sources_and_runs_stay_bounded_from_the_wire_to_plugins_and_health():
    class Listener(Plugin):
        @on("wheels")
        def echo(self, report):
            self.system.store("echo", {"v": 1.0})

    profile, receiver, codec = Profile("truck"), Receiver(), Codec()
    rig = Rig(profile, is_live=False)
    rig.start(Listener)
    store = rig.host.store
    health = SensorHealth(store, profile, {topics.DATA: receiver})
    for number in range(MANY):
        reports = invented(number, "wheels"), invented(number)
        store.insert_many(receiver.receive(map(codec.encode, reports)))
    rig.settle()
    health.look()
    assert len(rig.results("echo")) == MANY
    assert len(receiver.numbers()) <= 2 * 256
    for each in (receiver, store, health):
        assert largest_collection(each) <= MAX_SENSORS + len(profile.sensors)
    rig.host.stop()


@pytest.mark.parametrize("late_ns", [0, 15], ids=["in order", "late"])
def test_keys_that_change_with_every_report_leave_with_their_reports(late_ns):
    store = started_store(max_count=10)
    store.insert_many(invented(n, "s", 10 * n - late_ns * (n % 2)) for n in range(200))
    assert len(store._histories["s"]._holders) <= 10
    assert store.newest_with("s", "k0") is None


@pytest.mark.parametrize("value", [1.0, "text"])
def test_causes_count_against_a_historys_bytes(value):
    store, codec = started_store(max_bytes=100_000), Codec()
    for number in range(30):
        causes = tuple(Cause(f"c{number}_{each}", 0, 0, 0, 0) for each in range(100))
        report = with_origin(DataContainer("s", 0, {"v": value}), Origin(causes=causes))
        store.insert(codec.decode(codec.encode(report)))
    assert len(store.all_reports()) < 5
    assert (
        store.all_reports()[-1].nbytes == report.nbytes == pickle.loads(pickle.dumps(report)).nbytes
    )
    assert with_origin(report, Origin()).nbytes == DataContainer("s", 0, {"v": value}).nbytes


def test_layout_that_has_written_a_text_can_be_let_go():
    report = DataContainer("s", 0, {"v": "text"})
    layout = compile_layout(report.shape, "")
    layout.encode(report, Origin())
    kept = weakref.ref(layout)
    del layout
    gc.collect()
    assert kept() is None


def test_gate_keeps_few_of_the_plugins_and_actuators_that_it_is_told_of():
    gate = Gate(Profile("truck"), lambda decision: None)
    request = DataContainer(topics.REQUEST_PREFIX + "acceleration", 0, {"demand": -1.0})
    for number in range(400):
        gate.offer(invented(number, f"{topics.REQUEST_PREFIX}a{number}"), 0, 0)
        gate.offer(with_origin(request, invented(number).origin), 0, 0)
    gate.step(0, 0)
    assert gate.asking["acceleration"] + gate.refused.total() == 800
    assert gate.asking["acceleration"] < 100
    assert len(gate.refused) < 300


def test_scene_remembers_nothing_of_sensors_that_it_does_not_show():
    scene = StandardMessages(Profile("truck"), lambda topic: True)
    for number in range(100):
        assert len(list(scene.messages(invented(number)))) == 1
    assert largest_collection(scene) < 10


@pytest.mark.parametrize("topic", [topics.DATA, topics.RESULTS])
def test_digest_keeps_a_bounded_number_of_sensors_and_keys(topic):
    digest = Digest(Profile("truck"))
    for number in range(2 * MANY):
        digest.add(topic, 0, invented(number, "one"))
        digest.add(topic, 0, DataContainer(f"s{number}", 0, {"latitude": 1.0, "longitude": 1.0}))
    assert len(digest.table.stats["one"].keys) == MAX_KEYS
    for each in (digest, digest.table, digest._recent):
        assert largest_collection(each) <= 2 * MAX_SENSORS


def test_one_stamp_far_ahead_does_not_make_the_digest_keep_the_whole_run():
    digest = Digest(Profile("truck"))
    for second in range(200):
        stamp_ns = (10**6 if second == 3 else second) * SECOND_NS
        digest.add(topics.DATA, second * SECOND_NS, DataContainer("s", stamp_ns, {}))
    assert len(list(digest._recent.until("s", 2**62))) <= KEPT_NS // SECOND_NS + 2


def test_digest_keeps_only_the_newest_report_of_a_sensor_that_has_long_been_silent():
    digest = Digest(Profile("truck"))
    for second in range(200):
        stamp_ns = second * SECOND_NS
        digest.add(topics.DATA, stamp_ns, DataContainer(f"s{second // 10}", stamp_ns, {}))
    assert [each.stamp_ns for each in digest._recent.until("s0", 2**62)] == [9 * SECOND_NS]


def test_units_past_the_limit_are_left_unconverted_and_the_known_still_convert(monkeypatch):
    monkeypatch.setattr(units, "_parsed", {})
    monkeypatch.setattr(units, "MAX_UNITS", 40)
    assert units.si_unit("km/h") == "m/s"
    found = [units.si_unit("km" + " " * spaces) for spaces in range(60)]
    assert (found[0], found[-1].strip(), len(units._parsed)) == ("m", "km", 40)
    assert units.conversion("km/h", "m/s") == pytest.approx((1 / 3.6, 0))
    with pytest.raises(ValueError, match="limit of 40 different units"):
        units.conversion("mph", "m/s")


@pytest.mark.parametrize("place", ["sensor", "key", "unit", "source", "cause"])
def test_name_may_have_256_characters_and_no_more(place):
    def through_the_wire(length):
        names = dict.fromkeys(("sensor", "key", "unit", "source", "cause"), "n")
        names[place] = "é" * length
        report = DataContainer(names["sensor"], 0, {names["key"]: 1}, {names["key"]: names["unit"]})
        origin = Origin(names["source"], causes=(Cause(names["cause"], 0, 0, 0, 0),))
        return codec.decode(codec.encode(report, origin))

    codec = Codec()
    through_the_wire(MAX_NAME_LENGTH)
    with pytest.raises(ValueError, match="1 to 256 characters"):
        through_the_wire(MAX_NAME_LENGTH + 1)


def test_message_past_a_limit_is_malformed_even_in_a_known_layout():
    codec, report = Codec(), DataContainer("s", 0, {"v": [0.0]})
    sound = codec.encode(report)
    codec.decode(sound)
    # It ends with the array's length, padding, one element and the number of causes.
    at = sound.rindex((1).to_bytes(4, "little"))
    count = (MAX_REPORT_BYTES // 8).to_bytes(4, "little")
    with pytest.raises(MalformedError, match="16 MiB"):
        codec.decode(sound[:at] + count + bytes(MAX_REPORT_BYTES + 8))
    with pytest.raises(MalformedError, match="1025 causes"):
        codec.decode(codec.encode(report, Origin(causes=(Cause("c", 0, 0, 0, 0),) * 1025)))
    keyless = codec.encode(DataContainer("s", 0, {}))
    with pytest.raises(MalformedError, match="1025 keys"):
        codec.decode(keyless[:-8] + (MAX_KEYS + 1).to_bytes(4, "little"))
