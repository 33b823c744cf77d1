import tracemalloc
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.typesys import get_types_from_msg
from wire_examples import as_message, assert_same, series

from fusion_core import DataContainer, Status
from fusion_core.adapters.receiver import Receiver
from fusion_core.data.numbering import Numbering
from fusion_core.wire import codec, schema
from fusion_core.wire.codec import Codec
from fusion_core.wire.envelope import envelope, has_same_values, sensor_filter
from fusion_core.wire.parser import MalformedError, parse, skim

MESSAGES = Path(__file__).resolve().parents[2] / "fusion_msgs" / "msg"


def rosbags_message(report, frame_id=""):
    types = schema.typestore().types
    return as_message(report, lambda name, **fields: types[name](**fields), np.array, frame_id)


def serialised(message, **options):
    return bytes(schema.typestore().serialize_cdr(message, schema.MESSAGE_TYPE, **options))


@given(series())
def test_encoding_equals_rosbags_byte_for_byte(reports):
    ours = Codec()
    for report in reports:
        assert ours.encode(report) == serialised(rosbags_message(report))


@given(series(), st.sampled_from(["", "base_link"]), st.integers(0, 3))
def test_what_rosbags_writes_is_decoded_and_parsed_only_once(reports, frame_id, padding):
    ours = Codec()
    with patch.object(codec, "parse", wraps=parse) as slow_path:
        for report in reports:
            data = serialised(rosbags_message(report, frame_id)) + b"\xaa" * padding
            assert_same(ours.decode(data), report)
    assert slow_path.call_count == 1


@given(series(), st.sampled_from(["", "base_link"]), st.booleans())
def test_skimming_finds_the_sensor_and_keys_that_decoding_does(reports, frame_id, is_little):
    ours = Codec()
    for report in reports:
        data = serialised(rosbags_message(report, frame_id), little_endian=is_little)
        assert skim(data) == ours.sensor_and_keys(data) == (report.sensor, tuple(report))
        ours.decode(data)
    assert ours.sensor_and_keys(data[:20]) == ("", ())


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(series(), st.sampled_from(["", "", "base_link"]), st.sampled_from([True, True, False]))
def test_undecoded_message_says_what_the_decoded_one_does(reports, frame_id, is_little):
    messages = [serialised(rosbags_message(r, frame_id), little_endian=is_little) for r in reports]
    for report, data in zip(reports, messages, strict=True):
        found, sensor = envelope(data), report.sensor
        assert (found.sensor, found.stamp_ns, len(found)) == (sensor, report.stamp_ns, 0)
        assert found.origin == report.origin._replace(causes=())
        assert sensor_filter(["other name", sensor])(data)
        assert not sensor_filter([sensor + "x", sensor[:-1]])(data)
        assert not has_same_values(data, messages[0]) or report.bits()[1] == reports[0].bits()[1]
        renumbered = Codec().encode(report, report.origin._replace(source="another", run_id=1))
        assert has_same_values(data, renumbered) == (is_little and not frame_id)
    with pytest.raises(MalformedError):
        envelope(data[:30])


@settings(max_examples=20)
@given(series())
def test_big_endian_sender_is_understood(reports):
    ours = Codec()
    for report in reports:
        assert_same(ours.decode(serialised(rosbags_message(report), little_endian=False)), report)


def outcome(decode, data):
    try:
        report = decode(data)
    except MalformedError:
        return None
    return report, report.origin


@settings(max_examples=25)
@given(series())
def test_fast_path_treats_every_damaged_byte_and_cut_as_the_parser_does(reports):
    data = Codec().encode(reports[0])
    ours = Codec()
    for position in range(len(data)):
        flipped = (
            data[:position] + bytes([data[position] ^ (1 << position % 8)]) + data[position + 1 :]
        )
        for damaged in (flipped, data[:position], data + bytes(position)):
            ours.decode(data)
            assert outcome(ours.decode, damaged) == outcome(lambda d: parse(d)[0], damaged)


def test_value_in_a_field_that_its_type_does_not_name_is_malformed():
    message = rosbags_message(DataContainer("gearbox", 0, {"gear": 3}))
    message.values[0].type = 0
    with pytest.raises(MalformedError, match="'gear' has type FLOAT, but another field"):
        Codec().decode(serialised(message))


def test_changing_lengths_compile_nothing_new():
    ours = Codec()
    with patch.object(codec, "compile_layout", wraps=codec.compile_layout) as compiled:
        for length in range(200):
            report = DataContainer("radar", 0, {"note": "x" * length, "x": [1.0] * (length % 37)})
            assert ours.decode(ours.encode(report)) == report
    assert compiled.call_count == 2


def test_invented_layouts_do_not_grow_the_codec(monkeypatch):
    monkeypatch.setattr(codec, "_CACHE_BYTES", 2**14)
    ours = Codec()
    tracemalloc.start()
    try:
        for number in range(600):
            ours.decode(ours.encode(DataContainer(f"s{number % 300}", 0, {f"k{number}": 1.0})))
        layouts = tracemalloc.take_snapshot().filter_traces(
            [tracemalloc.Filter(True, "*layout.py")]
        )
    finally:
        tracemalloc.stop()
    assert 0 < sum(each.size for each in layouts.statistics("filename")) < 500_000


def test_stamp_beyond_ros_time_is_refused():
    with pytest.raises(ValueError, match="beyond ROS time"):
        Codec().encode(DataContainer("s", 2**31 * 10**9, {}))


@pytest.mark.parametrize("name", ["DataContainer", "KeyValue", "Cause"])
def test_definition_in_bags_is_the_packages(name):
    full_name = f"fusion_msgs/msg/{name}"
    defined = get_types_from_msg((MESSAGES / f"{name}.msg").read_text(), full_name)
    assert defined[full_name] == schema.typestore().fielddefs[full_name]


def test_format_1_keeps_its_message():
    # Users' bags hold this type. If it must change, they need a new format and a migration.
    assert schema.typestore().hash_rihs01(schema.MESSAGE_TYPE) == (
        "RIHS01_f1c2b7b4999d6427dd31207b0b99e0f09c6269ed7b1d9719e72a7e00aaf4d59c"
    )


def test_statuses_are_numbered_as_in_the_message():
    constants, _ = get_types_from_msg((MESSAGES / "Status.msg").read_text(), "a/msg/B")["a/msg/B"]
    numbers = {name: value for name, _, value in constants if name != "REFUSED"}
    assert numbers == {status.name: status.value for status in Status}


def sent(sensors, source="bridge", run_id=7):
    numbering, ours = Numbering(source, run_id), Codec()
    return [ours.encode(DataContainer(each, 0, {}), numbering.next(each)) for each in sensors]


def test_malformed_message_is_counted_and_skipped():
    receiver, (first, second) = Receiver(), sent("ab")
    reports = receiver.receive([first, b"", b"garbage" * 9, second[:-1], second])
    assert ([each.sensor for each in reports], receiver.malformed, receiver.lost) == (
        ["a", "b"],
        3,
        0,
    )


def test_every_loss_is_counted_even_of_a_sensor_never_heard_again():
    receiver, messages = Receiver(), sent("aabacba")
    receiver.receive([messages[n] for n in (1, 5, 6)])
    assert (receiver.lost, receiver.lost_by_sensor) == (4, {"a": 2, "b": 1})


def test_other_source_or_a_restart_is_no_loss():
    receiver = Receiver()
    assert len(receiver.receive(sent("aab") + sent("ab", "other") + sent("ba"))) == 7
    assert (receiver.lost, receiver.lost_by_sensor) == (0, {})


def test_recording_that_starts_in_mid_run_has_lost_nothing_before():
    receiver, messages = Receiver(is_missed=lambda run_id: False), sent("aaaaa")
    receiver.receive([messages[2], messages[4]])
    assert (receiver.lost, receiver.lost_by_sensor) == (1, {"a": 1})


def test_results_of_another_run_are_dropped_and_counted():
    receiver = Receiver(run_id=7)
    reports = receiver.receive(sent("a", run_id=0) + sent("b") + sent("c", run_id=8))
    assert ([each.sensor for each in reports], receiver.foreign) == (["b"], 2)
