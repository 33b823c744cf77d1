"""Every interface is generated, and its compiled type support works with this Python and numpy."""

from importlib import import_module
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1]

pytestmark = pytest.mark.ros


@pytest.fixture
def round_trip():
    cdr = pytest.importorskip("rclpy.serialization", reason="needs ROS 2")
    return lambda message: cdr.deserialize_message(cdr.serialize_message(message), type(message))


def test_every_message_survives_serialisation(round_trip):
    for definition in PACKAGE.glob("msg/*.msg"):
        message = getattr(import_module("fusion_msgs.msg"), definition.stem)()
        assert round_trip(message) == message


def test_every_service_survives_serialisation(round_trip):
    for definition in PACKAGE.glob("srv/*.srv"):
        service = getattr(import_module("fusion_msgs.srv"), definition.stem)
        assert round_trip(service.Request()) == service.Request()
        assert round_trip(service.Response()) == service.Response()


def test_report_keeps_its_values(round_trip):
    from fusion_msgs.msg import DataContainer, KeyValue

    ranges = KeyValue(key="ranges", unit="m", type=KeyValue.ARRAY, array=[1.5, 2.5])
    report = DataContainer(sensor="laser", sequence=7, values=[ranges])
    assert round_trip(report) == report


def test_fixed_array_survives_whichever_numpy_ros_was_compiled_against(round_trip):
    imu = pytest.importorskip("sensor_msgs.msg", reason="needs sensor_msgs").Imu()
    imu.orientation_covariance = [float(index) for index in range(9)]
    assert list(round_trip(imu).orientation_covariance) == list(range(9))
