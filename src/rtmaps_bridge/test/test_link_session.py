"""The bridge's side of the link, on a clock that the tests move."""

import json
import tracemalloc

import pytest

from fusion_core.adapters.findings import Findings
from fusion_core.profile.profile import Profile
from rtmaps_bridge.link import protocol
from rtmaps_bridge.link.protocol import ProtocolError
from rtmaps_bridge.link.session import Session
from rtmaps_bridge.link.streams import StreamMapper

MS = 10**6
START_NS = 1_700_000_000 * 10**9


class Peer:
    """Its own clock reads zero at START_NS, plus `skew_us`."""

    def __init__(self, secret=""):
        self.now_ns, self.skew_us = START_NS, 0
        self.findings, self.stamps = Findings(), []
        self.session = Session(secret, self.findings, self.deliver, self.now_ns, self.now_ns)
        (self.greeting,) = self.lines()

    def deliver(self, sample, stamp_ns):
        self.stamps.append((stamp_ns - START_NS) / MS)

    @property
    def time_us(self):
        return (self.now_ns - START_NS) // 1000 + self.skew_us

    def lines(self):
        return [json.loads(line) for line in self.session.take_outgoing().splitlines()]

    def say(self, kind, **fields):
        self.session.receive(protocol.encode(kind, **fields), self.now_ns)

    def hello(self, **more):
        self.say("hello", **{"version": 1, "time_us": self.time_us, **more})
        return self

    def report(self, age_us=0, waited_us=0):
        sent_us = self.time_us - waited_us
        self.say("report", sensor="s", stamp_us=sent_us - age_us, sent_us=sent_us, values={"v": 1})

    def run(self, duration_ms, answers_after_ms=0):
        for _ in range(duration_ms // 50):
            self.now_ns += 50 * MS
            self.session.tick(self.now_ns, self.now_ns)
            for line in self.lines():
                if line["type"] == "ping" and answers_after_ms is not None:
                    time_us = self.time_us
                    self.now_ns += answers_after_ms * MS
                    self.say("pong", id=line["id"], time_us=time_us)


def test_stamps_are_mapped_onto_our_clock_and_follow_a_jump():
    peer = Peer().hello()
    peer.run(1000)
    peer.report(age_us=20_000)
    peer.skew_us = -500_000_000
    peer.run(1000)
    peer.report()
    assert peer.stamps == [980, 2000]


def test_backlog_is_dropped_and_never_passes_for_a_slow_clock():
    peer = Peer().hello()
    peer.run(1000)
    peer.run(3000, answers_after_ms=2000)
    peer.report(waited_us=2_000_000)
    peer.report()
    assert peer.stamps == [(peer.now_ns - START_NS) / MS]
    assert peer.findings.skipped.total() == 1


def test_stamps_of_another_rtmaps_that_lie_ahead_are_shifted():
    peer = Peer().hello()
    for delay_us in (5000, 30_000):
        peer.run(100)
        peer.report(age_us=delay_us - 1705 * 10**6)
    assert peer.stamps == [100, 175]


def test_only_an_actuators_newest_command_waits_and_it_expires_on_the_peers_clock():
    peer = Peer()
    peer.session.command("steer", {"curvature": 1.0}, START_NS)
    assert peer.lines() == []
    peer.skew_us = 7_000_000
    peer.hello().lines()
    for value in range(100):
        peer.session.command("steer", {"curvature": value}, START_NS + 150 * MS)
    assert peer.lines() == [
        {
            "type": "command",
            "actuator": "steer",
            "values": {"curvature": 99},
            "expires_us": 7_150_000,
        }
    ]


@pytest.mark.parametrize("says_hello", [True, False])
def test_silent_peer_is_given_up(says_hello):
    peer = Peer().hello() if says_hello else Peer()
    peer.run(5000, answers_after_ms=None)
    with pytest.raises(ProtocolError, match=r"no answer|no hello"):
        peer.run(500, answers_after_ms=None)


def test_secret_is_proved_both_ways_and_a_proof_serves_only_once():
    secret = "a secret of some length"
    peer = Peer(secret)
    challenges = (peer.greeting["challenge"], "mine")
    proof = protocol.proof(secret, "peer", *challenges)
    (welcome,) = peer.hello(challenge="mine", proof=proof).lines()
    assert welcome["proof"] == protocol.proof(secret, "bridge", *challenges) != proof
    for wrong in ({"challenge": "mine", "proof": proof}, {}, {"proof": "é"}):
        with pytest.raises(ProtocolError, match="secret is wrong"):
            Peer(secret).hello(**wrong)


def test_report_before_hello_and_another_version_are_refused():
    with pytest.raises(ProtocolError, match="hello of version 1"):
        Peer().report()
    with pytest.raises(ProtocolError, match="hello of version 1"):
        Peer().hello(version=2)


def test_lines_may_be_split_anywhere_and_unknown_types_are_passed_over():
    peer = Peer().hello()
    line = protocol.encode("report", sensor="s", stamp_us=0, sent_us=0, values={}, later=1)
    for byte in b'{"type": "future"}\r\n\n' + line:
        peer.session.receive(bytes([byte]), START_NS)
    assert peer.stamps == [0]


def test_hello_and_later_lines_have_their_own_limits():
    Peer().session.receive(b" " * protocol.MAX_HELLO_BYTES, START_NS)
    with pytest.raises(ProtocolError, match="longer than 1,024 bytes"):
        Peer().session.receive(b" " * (protocol.MAX_HELLO_BYTES + 1), START_NS)
    session = Peer().hello().session
    session.receive(b" " * protocol.MAX_LINE_BYTES, START_NS)
    with pytest.raises(ProtocolError, match="longer than 1,048,576 bytes"):
        session.receive(b" ", START_NS)


class MappedPeer(Peer):
    def __init__(self):
        super().__init__()
        self.streams, self.reports = StreamMapper(Profile("truck"), self.findings), []

    def deliver(self, sample, stamp_ns):
        self.reports += self.streams.reports(sample.stream, stamp_ns, sample.values, sample.units)

    def send(self, sensor, key, unit, stamp_us=0):
        values, units = {key: 40.0}, {key: unit}
        self.say("report", sensor=sensor, stamp_us=stamp_us, sent_us=0, values=values, units=units)


@pytest.mark.parametrize("unit", ["dB", "dBm", "dB/m"])
def test_logarithmic_unit_is_kept_as_it_is(unit):
    peer = MappedPeer().hello()
    peer.send("s", "v", unit)
    peer.send("wheels", "speed", unit)
    assert [(dict(each), each.units) for each in peer.reports] == [({"v": 40.0}, {"v": unit})]
    assert list(peer.findings.skipped) == ["samples of wheels that make no report"]


def test_name_that_is_no_unicode_is_counted_under_one_that_can_be_written():
    peer = MappedPeer().hello()
    peer.send("s\ud800", "v", "")
    assert list(peer.findings.skipped) == ["samples of s? that make no report"]


@pytest.mark.parametrize("invented", ["sensor", "key", "unit"])
def test_overlong_names_are_not_remembered(invented):
    peer = MappedPeer().hello()
    tracemalloc.start()
    try:
        for number in range(50):
            names = {"sensor": "s", "key": "v", "unit": "", invented: f"n{number}" + "x" * 100_000}
            peer.send(**names, stamp_us=10**9)
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (peer.reports, peer.findings.skipped.total()) == ([], 50)
    assert kept < 10**6
