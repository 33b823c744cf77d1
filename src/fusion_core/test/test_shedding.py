"""On a made-up real time, with a node that takes 100 µs to decode a report and 5 µs to skip one."""

from collections import defaultdict, deque
from itertools import pairwise
from random import Random

import pytest

from fusion_core import DataContainer
from fusion_core.adapters.receiver import Receiver
from fusion_core.data.numbering import Numbering
from fusion_core.engine.intake import shedding
from fusion_core.wire.codec import Codec

FULL, DEPTH = 32, 2048
DECODE_US, TAKE_US = 100, 5


class Node:
    """Every hundredth report is of the sensor `rare`."""

    def __init__(self, monkeypatch, armed=False):
        self.now_us, self.sent, self.taken, self.reports = 0, 0, [], []
        self.stalled_us = 0
        monkeypatch.setattr(shedding, "monotonic", lambda: self.now_us / 1e6)
        monkeypatch.setattr(shedding, "thread_time", lambda: (self.now_us - self.stalled_us) / 1e6)
        self.queue, self.receiver = deque(maxlen=DEPTH), Receiver()
        self.shedder = shedding.LoadShedder(
            "/topic", FULL, self.receiver, self.consume, ["driver"], armed=armed
        )
        self.sensor = lambda number: f"s{number % 3}"
        self.values = lambda number: {}
        self.decode_us, self.take_us = DECODE_US, TAKE_US
        self.codec, self.numbering = Codec(), Numbering("test")

    def send(self, count, numbering=None):
        for _ in range(count):
            self.sent += 1
            sensor = self.sensor(self.sent) if self.sent % 100 else "rare"
            self.put(sensor, self.values(self.sent), numbering)

    def put(self, sensor, values, numbering=None):
        report = DataContainer(sensor, self.now_us, values)
        self.queue.append(self.codec.encode(report, (numbering or self.numbering).next(sensor)))

    def consume(self, reports):
        self.reports += reports
        self.now_us += len(reports) * self.decode_us
        self.taken += [(each.sensor, (self.now_us - each.stamp_ns) / 1e3) for each in reports]

    def stall(self, duration_ms, each_ms):
        """The node has no core, and the senders go on."""
        for _ in range(duration_ms):
            self.now_us, self.stalled_us = self.now_us + 1000, self.stalled_us + 1000
            self.send(each_ms)

    def run(self, duration_s, each_second):
        """Gives the ages of what was taken, in ms."""
        end_us, first, was_full = self.now_us + duration_s * 1e6, len(self.taken), False
        while self.now_us < end_us:
            batch = [self.queue.popleft() for _ in range(min(FULL, len(self.queue)))]
            since_us = self.now_us
            self.now_us += len(batch) * self.take_us or 100
            if batch or was_full:
                self.shedder.take(batch)
            else:
                self.shedder.hand_on()
            was_full = len(batch) == FULL
            self.send(self.now_us * each_second // 10**6 - since_us * each_second // 10**6)
        return [age_ms for _, age_ms in self.taken[first:]]


@pytest.fixture
def node(monkeypatch):
    return Node(monkeypatch)


def test_offered_three_times_too_much_it_stays_fresh_counts_the_rest_and_recovers(node):
    node.run(0.4, 30_000)
    first = len(node.taken)
    assert max(node.run(1, 30_000)) < 30
    assert sum(sensor == "rare" for sensor, _ in node.taken[first:]) > 100
    node.run(0.5, 1000)
    lost = node.receiver.lost
    node.send(DEPTH)
    node.run(0.5, 0)
    assert node.receiver.lost == lost == sum(node.receiver.lost_by_sensor.values())
    assert len(node.taken) + lost == node.sent


@pytest.mark.parametrize(("burst", "pause_s"), [(500, 0.1), (DEPTH, 1)])
def test_bursts_after_an_overload_are_taken_whole(node, burst, pause_s):
    node.run(0.5, 30_000)
    node.run(pause_s, 0)
    lost = node.receiver.lost
    for _ in range(5):
        node.send(burst)
        node.run(pause_s, 0)
    assert (node.receiver.lost, len(node.taken)) == (lost, node.sent - lost)


def test_after_a_stall_all_that_the_queue_still_holds_of_any_sender_is_taken(node):
    slow = Numbering("slow")
    for _ in range(10):
        for _ in range(2):
            node.send(1, slow)
            node.send(DEPTH)
        node.send(1, slow)
        node.run(0.5, 0)
    assert len(node.taken) == 10 * DEPTH


def test_long_backlog_is_taken_whole_while_the_queue_does_not_overflow(node):
    node.send(DEPTH // 2)
    assert len(node.run(1, 9_200)) > 9000
    assert node.receiver.lost == 0


def test_armed_it_sheds_before_a_command_can_lapse(monkeypatch):
    node = Node(monkeypatch, armed=True)
    assert max(node.run(1, 30_000)) < 60
    node.run(0.5, 1000)
    assert len(node.taken) + node.receiver.lost == node.sent


@pytest.mark.parametrize("stalls_ms", [(100, 60), (200, 200), (60, 40, 60, 40, 60)])
def test_armed_it_loses_nothing_to_stalls_that_come_while_it_catches_up(monkeypatch, stalls_ms):
    node = Node(monkeypatch, armed=True)
    node.decode_us = 10
    for stall_ms in stalls_ms:
        node.stall(stall_ms, 2)
        node.run(0.0005, 2000)
    node.run(0.1, 0)
    assert len(node.taken) == node.sent


def test_armed_with_a_third_of_a_core_it_sheds_as_soon(monkeypatch):
    node = Node(monkeypatch, armed=True)
    while not node.receiver.lost and node.now_us < 10**6:
        node.run(0.003, 30_000)
        node.stall(6, 30)
    assert node.now_us < 100_000


def test_no_report_that_the_gate_reads_is_shed_and_they_stay_in_order(monkeypatch):
    node = Node(monkeypatch, armed=True)
    for number in range(300):
        node.put("driver", {"brake": number})
        node.put("driver", {"accelerator": number})
        node.run(0.003, 30_000)
    node.run(0.1, 0)
    assert node.receiver.lost > 10_000
    found = [each.at(0) for each in node.reports if each.sensor == "driver"]
    assert found == [number // 2 for number in range(600)]


def test_shedding_never_takes_a_keys_only_report(node):
    node.values = lambda number: {f"once_{number}": 1} if number % 997 == 0 else {"often": 1}
    node.run(0.4, 30_000)
    first = node.sent
    node.run(1, 30_000)
    node.run(0.1, 0)
    keys = {key for each in node.reports for key in each}
    assert keys >= {f"once_{n}" for n in range(first + 1, node.sent + 1) if n % 997 == 0}
    assert len(node.taken) + node.receiver.lost == node.sent
    assert node.receiver.lost == sum(node.receiver.lost_by_sensor.values()) > 10_000


def test_flood_of_ever_new_keys_does_not_hold_up_another_sensor(monkeypatch):
    node = Node(monkeypatch, armed=True)
    node.values = lambda number: {f"key_{number % 700}": 1} if number % 100 else {"x": 1}
    node.run(1, 30_000)
    ages_ms = [age_ms for sensor, age_ms in node.taken if sensor == "rare"]
    assert len(ages_ms) > 50
    assert max(ages_ms) < 60


def longest_wait_ms(node, sensor, first):
    """The age that a plugin would find: from one report's stamp until the next is taken."""
    found = [
        (report.stamp_ns / 1e3, age_ms)
        for report, (name, age_ms) in zip(node.reports[first:], node.taken[first:], strict=True)
        if name == sensor
    ]
    return max(stamp + age - earlier for (earlier, _), (stamp, age) in pairwise(found))


@pytest.mark.parametrize(
    ("sensors", "decode_us", "take_us", "most_ms"),
    [(41, 1000, TAKE_US, 40), (7, 500, 80, 60)],
    ids=["many backlogs", "the cores are short"],
)
def test_sensor_without_a_backlog_stays_fresh_and_none_starves(
    monkeypatch, sensors, decode_us, take_us, most_ms
):
    node = Node(monkeypatch, armed=True)
    node.sensor = lambda number: f"s{number % sensors}"
    node.values = lambda number: {f"key_{number // sensors % 5}": 1} if number % 100 else {"x": 1}
    node.decode_us, node.take_us = decode_us, take_us
    node.run(1, 10_000)
    first = len(node.taken)
    node.run(1, 10_000)
    assert longest_wait_ms(node, "rare", first) < most_ms
    assert len({sensor for sensor, _ in node.taken[first:]}) == sensors + 1


def test_as_shedding_begins_a_sensor_without_a_backlog_goes_first(monkeypatch):
    node = Node(monkeypatch, armed=True)
    node.decode_us = 1000
    while not node.receiver.lost and node.now_us < 10**6:
        node.run(0.001, 10_000)
    node.queue.clear()
    node.run(0.02, 0)
    first = len(node.taken)
    for sensor in range(15):
        node.put(f"s{sensor}", {"a": 1})
        node.put(f"s{sensor}", {"b": 1})
    node.put("s0", {"c": 1})
    node.put("rare", {"x": 1})
    node.run(0.02, 0)
    assert node.taken[first][0] == "rare"


@pytest.fixture
def slow_node(monkeypatch):
    """Armed, and too slow even to read the keys of 10,000 reports a second."""
    node = Node(monkeypatch, armed=True)
    read = node.receiver.codec.sensor_and_keys

    def read_slowly(data):
        node.now_us += 150
        return read(data)

    monkeypatch.setattr(node.receiver.codec, "sensor_and_keys", read_slowly)
    node.decode_us = 300
    return node


def test_flood_whose_keys_are_slow_to_read_does_not_hold_up_another_sensor(slow_node):
    node = slow_node
    node.values = lambda number: {f"key_{number // 3 % 20}": 1} if number % 100 else {"x": 1}
    node.run(2, 10_000)
    assert longest_wait_ms(node, "rare", 0) < 150
    node.run(0.2, 0)
    assert len({key for each in node.reports[len(node.reports) // 2 :] for key in each}) == 21
    assert len(node.taken) + node.receiver.lost == node.sent


@pytest.mark.parametrize("seed", range(3))
def test_no_report_is_handed_on_after_a_newer_one_of_its_sensor_and_keys(slow_node, seed):
    node, random = slow_node, Random(seed)
    node.values = lambda number: {f"key_{random.randrange(20)}": 1}
    node.run(2, 10_000)
    node.run(0.5, 0)
    stamps = defaultdict(list)
    for report in node.reports:
        stamps[report.sensor, report.shape.keys].append(report.stamp_ns)
    assert [each for each in stamps.values() if each != sorted(each)] == []
    assert len(node.taken) + node.receiver.lost == node.sent > 2 * len(node.taken)
