"""The real component file and the real adapter, over a real socket on loopback."""

import ast
import json
import socket
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
from commands import PATIENCE_S, until
from rtmaps_stand_in import COMPONENT, Diagram

from fusion_core import DataContainer, UserError
from fusion_core.adapters.adapter import make_adapters
from fusion_core.adapters.findings import Findings
from fusion_core.data.container import with_origin
from fusion_core.data.origin import Origin
from fusion_core.profile.profile import Profile
from rtmaps_bridge.link import protocol, server

SECRET = "a secret of some length"


class Bridge:
    def __init__(self, tmp_path, port=0, settings="", more=""):
        (tmp_path / "v.yaml").write_text(
            f"adapters:\n  maps: {{type: rtmaps, port: {port}, {settings}}}\n"
            f"actuators: {{acceleration: {{to: maps}}}}\n{more}"
        )
        self.findings, self.reports = Findings(), []
        (self.adapter,) = make_adapters(Profile(str(tmp_path / "v.yaml")), self.findings)

    def __enter__(self):
        self.adapter.start(self.reports.append)
        self.port = self.adapter.server.port
        return self

    def __exit__(self, *_):
        self.adapter.stop()

    def command(self, demand, life_s=0.15):
        origin = Origin(expires_ns=time.time_ns() + round(life_s * 1e9))
        decision = DataContainer("actuator.acceleration", 0, {"winner": "p", "demand": demand})
        self.adapter.actuator_outputs["acceleration"].send(with_origin(decision, origin))

    def hears(self, diagram, speed):
        until(
            lambda: (
                diagram.put("wheels", speed)
                or any(r.get("speed") == speed for r in list(self.reports))
            )
        )

    def raw_peer(self, says_hello=True):
        peer = socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE_S)
        if says_hello:
            peer.sendall(protocol.encode("hello", version=1, time_us=0))
        return peer


def test_component_keeps_to_python_3_6_and_the_standard_library():
    tree = ast.parse(COMPONENT.read_text(), feature_version=(3, 6))
    imported = {
        alias.name
        for node in ast.walk(tree)
        if isinstance(node, ast.Import)
        for alias in node.names
    }
    imported |= {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"rtmaps"}


def test_samples_arrive_as_reports_on_our_clock(tmp_path):
    sensors = "wheels: speed; radar: x[], y[]; pose; lost: a, b"
    more = (
        "sensors:\n  radar: {mount: {x: 5}}\n"
        "  wheels: {from: maps, keys: {speed: {element: speed, unit: km/h}}}"
    )
    with Bridge(tmp_path, more=more) as bridge, Diagram(bridge.port, sensors=sensors) as diagram:
        diagram.wait_for_link()
        found = {}

        def send():
            diagram.put("wheels", 36, diagram.time_us() - 30_000_000)
            diagram.put("radar", np.array([1.0, 2.0, 3.0, 4.0]))
            diagram.put("pose", [7, float("nan"), 9.5])
            diagram.put("lost", [1.0])
            found.update({each.sensor: each for each in list(bridge.reports)})
            return len(found) == 3

        until(send)
    assert (dict(found["wheels"]), found["wheels"].units) == (
        {"speed": pytest.approx(10)},
        {"speed": "m/s"},
    )
    assert (found["radar"]["x"].tolist(), found["radar"]["y"].tolist()) == ([6, 8], [2, 4])
    assert dict(found["pose"]) == {"0": 7, "2": 9.5}
    assert (time.time_ns() - found["wheels"].stamp_ns) / 1e9 == pytest.approx(30, abs=10)
    assert len({(each.sensor, each.stamp_ns) for each in bridge.reports}) == len(bridge.reports)
    assert diagram.warnings == [
        "fusion_link: the input lost cannot be sent: 1 elements do not fit the keys a, b"
    ]


def test_either_side_may_start_first_or_restart(tmp_path):
    with Bridge(tmp_path) as first:
        port = first.port
    with Diagram(port) as diagram:
        until(lambda: diagram.warnings)
        for speed in (1.0, 2.0):
            with Bridge(tmp_path, port) as bridge:
                bridge.hears(diagram, speed)
    with Bridge(tmp_path) as bridge:
        for speed in (3.0, 4.0):
            with Diagram(bridge.port) as diagram:
                bridge.hears(diagram, speed)


def test_component_releases_by_itself_and_obeys_no_expired_command(tmp_path):
    with Bridge(tmp_path) as bridge, Diagram(bridge.port) as diagram:
        diagram.wait_for_link()
        bridge.command(-9.0, life_s=-60)
        bridge.command(-2.0, life_s=3600)
        until(lambda: len(diagram.written) == 2)
    assert diagram.written == [("acceleration", [1.0, -2.0]), ("acceleration", [0.0, 0.0])]


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        (b"x" * (protocol.MAX_LINE_BYTES + 1), "longer than"),
        (b"\xff\xfe\x00garbage\n", "not JSON"),
        (b"[" * 100_000 + b"\n", "not JSON"),
        (b"[1]\n", "no JSON object"),
        (b'{"type": "report", "sensor": "s", "values": {}, "stamp_us": 1e400}\n', "'stamp_us'"),
        (b'{"type": "report", "sens', "middle of a line"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_bad_frame_closes_that_connection_only(tmp_path, sent, reason):
    with Bridge(tmp_path) as bridge, Diagram(bridge.port) as diagram, bridge.raw_peer() as peer:
        bridge.hears(diagram, 1.0)
        peer.sendall(sent)
        peer.shutdown(socket.SHUT_WR)
        last = json.loads(peer.makefile().readlines()[-1])
        assert (last["type"], reason in last["reason"]) == ("error", True)
        bridge.hears(diagram, 2.0)
        assert diagram.warnings == []


@pytest.mark.parametrize(
    "report",
    [
        {"sensor": "wheels", "values": {"speed": "fast"}},
        {"sensor": "wheels", "values": {"speed": 1}, "units": {"speed": "kg"}},
        {"sensor": "actuator.steer", "values": {"winner": "me"}},
        {"sensor": "radar", "values": {"x": [1, 2], "y": [1]}},
        {"sensor": "s", "values": {"v": {"nested": 1}}},
        {"sensor": "s", "values": {"v": [[1], "x"]}},
        {"sensor": "s", "values": {"v": 10**400}},
        {"sensor": "driver", "values": {"brake": [1, 2]}},
        {"sensor": "", "values": {"v": 1}},
    ],
    ids=lambda report: json.dumps(report)[11:50],
)
def test_sound_line_that_makes_no_report_is_counted_and_the_link_stays(tmp_path, report):
    with Bridge(tmp_path) as bridge, bridge.raw_peer() as peer:
        for each in (report, {"sensor": "fine", "values": {"v": 1}}):
            peer.sendall(protocol.encode("report", stamp_us=0, sent_us=10**9, **each))
        until(lambda: bridge.reports)
        assert [each.sensor for each in bridge.reports] == ["fine"]
        assert ["make no report" in what for what in bridge.findings.skipped] == [True]


def test_stalled_and_idle_peers_hold_up_nobody_and_collect_no_backlog(tmp_path):
    with Bridge(tmp_path) as bridge, ExitStack() as stack:
        stalled = stack.enter_context(bridge.raw_peer())
        until(
            lambda: any(
                p.session.is_authenticated for p in list(bridge.adapter.server._peers.values())
            )
        )
        for number in range(20_000):
            bridge.command(float(number))
        assert all(len(peer.unsent) < 1000 for peer in list(bridge.adapter.server._peers.values()))
        for _ in range(server.MAX_PEERS + 4):
            stack.enter_context(bridge.raw_peer(says_hello=False))
        diagram = stack.enter_context(Diagram(bridge.port))
        bridge.hears(diagram, 1.0)
        until(lambda: bridge.command(-1.0, life_s=60) or diagram.written)
        stalled.shutdown(socket.SHUT_WR)
        assert len(stalled.makefile().readlines()) < 10_000


def test_component_that_cannot_send_keeps_only_its_newest_samples(tmp_path):
    with (
        Bridge(tmp_path) as bridge,
        Diagram(bridge.port, sensors="wheels: speed, bulk[]") as diagram,
    ):
        diagram.wait_for_link()
        # With the bridge's lock held, its thread reads nothing more.
        with bridge.adapter.server._lock:
            until(
                lambda: (
                    [diagram.put("wheels", [1.0] + [0.1] * 999) for _ in range(200)]
                    and (diagram.component.dropped or diagram.warnings)
                )
            )
            assert len(diagram.component.waiting) <= diagram.module.MAX_WAITING
        bridge.hears(diagram, 2.0)


def test_only_a_peer_that_knows_the_secret_is_heard_or_commanded(tmp_path, monkeypatch):
    monkeypatch.setenv("LINK", SECRET)
    with Bridge(tmp_path, settings="secret: $LINK") as bridge:
        with Diagram(bridge.port, secret="another secret, as long") as wrong:
            until(lambda: bridge.command(-1.0) or wrong.put("wheels", 1.0) or wrong.warnings)
        assert ("the secret is wrong" in wrong.warnings[0], wrong.written, bridge.reports) == (
            True,
            [],
            [],
        )
        with Diagram(bridge.port, secret=SECRET) as right:
            bridge.hears(right, 1.0)
    with Bridge(tmp_path) as impostor, Diagram(impostor.port, secret=SECRET) as diagram:
        until(lambda: impostor.command(-1.0) or diagram.warnings)
    assert ("another secret" in diagram.warnings[0], diagram.written) == (True, [])


def test_unsafe_or_unusable_settings_are_refused_before_listening(tmp_path):
    with pytest.raises(UserError, match=r"line 2: adapters.maps.host: .*needs a 'secret'"):
        Bridge(tmp_path, settings="host: 0.0.0.0")
    for secret, message in (("short", "16 characters"), ("$NEVER_SET", "NEVER_SET is not set")):
        with pytest.raises(UserError, match=message):
            Bridge(tmp_path, settings=f"secret: {secret}").__enter__()
    with Bridge(tmp_path) as bridge:
        assert bridge.adapter.server._listener.getsockname()[0] == "127.0.0.1"
        with pytest.raises(UserError, match="cannot listen"):
            Bridge(tmp_path, bridge.port).__enter__()


def test_text_or_a_mistyped_key_is_told_and_cuts_off_no_other_command(tmp_path):
    ports = "acceleration: demand; warning: level, cause; steer: curve"
    with Bridge(tmp_path) as bridge, Diagram(bridge.port, actuators=ports) as diagram:
        diagram.wait_for_link()
        for name, values in (
            ("steer", {"curvature": 0.1}),
            ("warning", {"level": 1, "cause": "x"}),
        ):
            bridge.adapter.server.command(name, values, time.time_ns() + 60 * 10**9)
        bridge.command(-6.0, life_s=60)
        until(lambda: ("acceleration", [1.0, -6.0]) in diagram.written)
    assert [each for each in diagram.written if each[1][0]] == [
        ("warning", [1, 1, 0]),
        ("acceleration", [1, -6]),
    ]
    assert "steer has the keys curvature" in diagram.warnings[0]
    assert "no number for cause" in diagram.warnings[1]
