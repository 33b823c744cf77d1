"""Logs with more than one bus."""

import can
import pytest

from fusion_core import UserError

SPEEDS = {"can0": 15.0, "can1": 5.0, "can2": 25.0}


def data(speed):
    return round(speed * 3.6 * 256).to_bytes(2, "little") + b"\xff" * 6


def log(*senders):
    return "".join(
        f"({1_650_000_000 + step / 10 + n / 100:.6f}) {bus} "
        f"18FEBF{address}#{data(speed(step)).hex()}\n"
        for step in range(30)
        for n, (bus, address, speed) in enumerate(senders)
    )


def profile(settings):
    return f"extends: truck\nadapters: {{j1939: {{{settings}}}}}"


def test_one_sender_that_differs_between_buses_needs_a_channel(play):
    text = log(("can2", "0B", lambda step: 25), ("can3", "0B", lambda step: 5))
    with pytest.raises(UserError, match=r"both can2 and can3, with different data.*'channel'"):
        play({"a.log": text})
    reports = play({"a.log": text, "vehicle.yaml": profile("channel: can3")})
    assert [each["speed"] for each in reports] == [5.0] * 30
    assert play.findings.unused == {"can2 id 0x18FEBF0B": 30}


@pytest.mark.parametrize(("address", "speed"), [("0B", lambda step: 5 * (step % 9)), ("27", abs)])
def test_gateways_bus_is_named_and_not_mixed_in(play, caplog, address, speed):
    text = log(("can2", "0B", lambda step: 5 * (step % 9)), ("can3", address, speed))
    assert [each["speed"] for each in play({"a.log": text})] == [5 * (n % 9) for n in range(30)]
    assert "PGN 65215 is on both can2 and can3" in caplog.text


@pytest.mark.parametrize("buses", [["can0", "can1", "can2"], ["can1", "can2"]])
def test_python_cans_mf4_counts_buses_from_zero(play, tmp_path, caplog, buses):
    pytest.importorskip("asammdf", reason="needs asammdf, the mf4 extra")
    with can.MF4Writer(tmp_path / "a.mf4") as writer:
        for bus in buses:
            writer(can.Message(1.65e9, 0x18FEBF0B, data=data(SPEEDS[bus]), channel=bus))
    for bus in buses:
        for settings in (f"channel: {bus}", f"channel: x, log_channel: {bus[-1]}"):
            (report,) = play({"a.mf4": None, "vehicle.yaml": profile(settings)})
            assert report["speed"] == SPEEDS[bus]
    with pytest.raises(UserError, match="Nothing in"):
        play({"a.mf4": None, "vehicle.yaml": profile("channel: can7")})
    assert "log_channel" in caplog.text


@pytest.mark.parametrize("first", [0, 1])
def test_other_mf4_counts_from_one_unless_it_has_a_bus_zero(play, tmp_path, first):
    asammdf = pytest.importorskip("asammdf", reason="needs asammdf, the mf4 extra")
    import numpy as np

    # Without a field IDE, the id's top bit marks it as extended.
    fields = {"BusChannel": "u1", "ID": "<u4", "DataLength": "u1", "DataBytes": "(8,)u1"}
    frames = np.array(
        [(first + n, 0x98FEBF0B, 8, list(data(speed))) for n, speed in enumerate([15, 5])],
        [(f"CAN_DataFrame.{name}", kind) for name, kind in fields.items()],
    )
    with asammdf.MDF() as mdf:
        mdf.append(asammdf.Signal(frames, np.array([0.0, 0.1]), name="CAN_DataFrame"))
        mdf.save(tmp_path / "a.mf4")
    (report,) = play({"a.mf4": None, "vehicle.yaml": profile("channel: can1")})
    assert report["speed"] == 5.0
