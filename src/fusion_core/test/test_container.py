import copy
import math
import pickle

import numpy as np
import pytest

from fusion_core import DataContainer, Kind
from fusion_core.data.limits import MAX_KEYS, MAX_REPORT_BYTES


def test_values_are_read_by_name_or_position_in_the_order_given():
    report = DataContainer("wheels", 5, {"speed": 2.5, "gear": 3}, {"speed": "m/s", "other": "m"})
    assert (report.sensor, report.stamp_ns) == ("wheels", 5)
    assert (report["speed"], report.at(1), report.at(-1)) == (2.5, 3, 3)
    assert list(report.items()) == [("speed", 2.5), ("gear", 3)]
    assert report.units == {"speed": "m/s"}
    assert report.get("slip") is None


def test_repeated_key_keeps_its_place_and_takes_the_later_value():
    assert list(DataContainer("s", 0, [("a", 1), ("b", 2), ("a", 3)]).items()) == [
        ("a", 3),
        ("b", 2),
    ]


def test_missing_key_lists_the_keys_there_are():
    report = DataContainer("imu", 0, {"yaw_rate": 0.0, "accel_x": 0.0})
    with pytest.raises(KeyError, match="no key 'yaw'; this report of 'imu' has: yaw_rate, accel_x"):
        report["yaw"]
    with pytest.raises(IndexError, match="yaw_rate, accel_x"):
        report.at(2)


def test_nothing_that_was_handed_in_or_out_can_change_a_report():
    array, units = np.array([1.0, 2.0]), {"x": "m"}
    values = {"x": array}
    report = DataContainer("radar", 0, values, units)
    array[0], values["y"], units["x"] = 9.0, 1.0, "km"
    report.units["x"] = "mm"
    assert report == DataContainer("radar", 0, {"x": [1, 2]}, {"x": "m"})
    assert DataContainer("radar", 0, {"x": array}, units).units == {"x": "km"}
    for each in (report, copy.deepcopy(report), pickle.loads(pickle.dumps(report))):
        assert each == report
        with pytest.raises(ValueError, match="WRITEABLE"):
            each["x"].flags.writeable = True
    with pytest.raises(AttributeError):
        report.stamp_ns = 1
    with pytest.raises(TypeError):
        report["x"] = 1


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (np.float32(0.5), 0.5),
        (np.float64(2), 2.0),
        (np.int8(3), 3),
        (np.True_, True),
        (Kind.CAR, 1),
    ],
)
def test_numpy_scalars_and_enums_become_plain_values(given, stored):
    value = DataContainer("s", np.int64(1), {"v": given})["v"]
    assert (type(value), value) == (type(stored), stored)


@pytest.mark.parametrize(
    "value", [None, {}, b"x", [[1.0]], ["1"], [None], 1j, 2**63, "a\0b", "\ud800"]
)
def test_value_that_the_wire_cannot_carry_is_refused(value):
    DataContainer("s", 0, {"v": 1})
    DataContainer("s", 0, {"v": "text"})
    DataContainer("s", 0, {"v": [1.0]})
    with pytest.raises((TypeError, ValueError)):
        DataContainer("s", 0, {"v": value})


def test_stamp_in_seconds_is_refused():
    with pytest.raises(TypeError, match="whole nanoseconds"):
        DataContainer("s", 1.5, {})


def test_report_past_a_limit_is_refused():
    with pytest.raises(ValueError, match="keys"):
        DataContainer("s", 0, {str(n): 0.0 for n in range(MAX_KEYS + 1)})
    with pytest.raises(ValueError, match="MiB"):
        DataContainer("s", 0, {"v": np.zeros(MAX_REPORT_BYTES // 8)})
    with pytest.raises(ValueError, match="characters"):
        DataContainer("", 0, {})


def test_equality_takes_in_types_and_treats_nan_as_a_value():
    assert DataContainer("s", 0, {"v": math.nan}) == DataContainer("s", 0, {"v": math.nan})
    assert DataContainer("s", 0, {"v": 1}) != DataContainer("s", 0, {"v": 1.0})
    assert DataContainer("s", 0, {"v": [1]}) != DataContainer("s", 0, {"v": [1, 1]})
    assert DataContainer("s", 0, {})
