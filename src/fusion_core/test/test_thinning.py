"""On a made-up real time, with a node that takes 100 µs to decode a report and 5 µs to skip one."""

from collections import deque

import pytest

from fusion_core import DataContainer
from fusion_core.wire import thinning
from fusion_core.wire.codec import Codec
from fusion_core.wire.numbering import Numbering
from fusion_core.wire.receiver import Receiver

FULL, DEPTH = 32, 1024
DECODE_US, TAKE_US = 100, 5


class Node:
    """Every hundredth report is of the sensor `rare`."""

    def __init__(self, monkeypatch):
        self.now_us, self.sent, self.taken = 0, 0, []
        monkeypatch.setattr(thinning, "monotonic", lambda: self.now_us / 1e6)
        self.queue, self.receiver = deque(maxlen=DEPTH), Receiver()
        self.thinned = thinning.Thinning(FULL, lambda: self.receiver.lost)
        self.codec, self.numbering = Codec(), Numbering("test")

    def send(self, count):
        for _ in range(count):
            self.sent += 1
            sensor = f"s{self.sent % 3}" if self.sent % 100 else "rare"
            report = DataContainer(sensor, self.now_us, {})
            self.queue.append(self.codec.encode(report, self.numbering.next(sensor)))

    def run(self, duration_s, each_second):
        """Gives the ages of what was taken, in ms."""
        end_us, first = self.now_us + duration_s * 1e6, len(self.taken)
        while self.now_us < end_us:
            batch = [self.queue.popleft() for _ in range(min(FULL, len(self.queue)))]
            reports = self.receiver.receive(self.thinned(batch))
            since_us = self.now_us
            self.now_us += max(len(batch) * TAKE_US + len(reports) * DECODE_US, 100)
            self.taken += [(each.sensor, (self.now_us - each.stamp_ns) / 1e3) for each in reports]
            self.send(self.now_us * each_second // 10**6 - since_us * each_second // 10**6)
        return [age_ms for _, age_ms in self.taken[first:]]


@pytest.fixture
def node(monkeypatch):
    return Node(monkeypatch)


def test_offered_three_times_too_much_it_stays_fresh_counts_the_rest_and_recovers(node):
    node.run(0.3, 30_000)
    first = len(node.taken)
    assert max(node.run(1, 30_000)) < 30 < DEPTH / 30
    assert sum(sensor == "rare" for sensor, _ in node.taken[first:]) > 100
    node.run(0.5, 1000)
    lost = node.receiver.lost
    node.send(DEPTH)
    node.run(0.5, 0)
    assert node.receiver.lost == lost == sum(node.receiver.lost_by_sensor.values())
    assert len(node.taken) + lost == node.sent


def test_after_a_stall_all_that_the_queue_still_holds_is_taken(node, monkeypatch):
    monkeypatch.setitem(globals(), "DECODE_US", 1000)
    for _ in range(3):
        node.send(DEPTH + 100)
        node.run(1.5, 0)
    assert (len(node.taken), node.receiver.lost) == (3 * DEPTH, 300)


def test_long_backlog_is_taken_whole_while_the_queue_does_not_overflow(node):
    node.send(DEPTH // 2)
    assert len(node.run(1, 9_200)) > 9000
    assert node.receiver.lost == 0
