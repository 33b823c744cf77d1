from array import array
from importlib import import_module
from unittest.mock import patch

import pytest
from hypothesis import given
from wire_examples import as_message, assert_same, series

from fusion_core.wire import codec
from fusion_core.wire.codec import Codec

pytestmark = pytest.mark.ros
serialization = pytest.importorskip("rclpy.serialization", reason="needs ROS 2")
pytest.importorskip("fusion_msgs.msg", reason="needs fusion_msgs built")


def rclpy_message(report):
    def make(name, **fields):
        package, _, cls = name.split("/")
        return getattr(import_module(f"{package}.msg"), cls)(**fields)

    return as_message(report, make, lambda values: array("d", values))


@given(series())
def test_rclpy_reads_what_the_codec_writes(reports):
    ours = Codec()
    for report in reports:
        expected = rclpy_message(report)
        # As text, since NaN equals nothing.
        assert repr(serialization.deserialize_message(ours.encode(report), type(expected))) == repr(
            expected
        )


@given(series())
def test_what_rclpy_writes_is_decoded_and_parsed_only_once(reports):
    ours = Codec()
    with patch.object(codec, "parse", wraps=codec.parse) as slow_path:
        for report in reports:
            assert_same(ours.decode(serialization.serialize_message(rclpy_message(report))), report)
    assert slow_path.call_count == 1
