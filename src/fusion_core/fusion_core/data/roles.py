"""The roles that a sensor can have, and the unit of each of their keys."""

from enum import IntEnum


class Kind(IntEnum):
    """What an object is: the numbers in the `kind` array of object lists and tracks."""

    UNKNOWN = 0
    CAR = 1
    TRUCK = 2
    BUS = 3
    MOTORCYCLE = 4
    BICYCLE = 5
    PEDESTRIAN = 6
    ANIMAL = 7


OBJECT_ROLES = ("radar", "camera", "objects")
# A value that cannot be right stays in its report, with this before its key.
DISTRUSTED = "distrusted_"

OBJECT_ARRAYS = {
    "x": "m",
    "y": "m",
    "vx": "m/s",
    "vy": "m/s",
    "ax": "m/s^2",
    "id": "",
    "kind": "",
    "score": "",
    "length": "m",
    "width": "m",
    "yaw": "rad",
    "z": "m",
    "height": "m",
    "rcs": "dBsm",
    "ground_vx": "m/s",
    "ground_vy": "m/s",
}
_MOUNT = {"mount_x": "m", "mount_y": "m", "mount_yaw": "rad"}
_OBJECTS = OBJECT_ARRAYS | _MOUNT

ROLE_UNITS: dict[str, dict[str, str]] = {
    "wheels": {"speed": "m/s"},
    "imu": {"yaw_rate": "rad/s", "accel_x": "m/s^2", "accel_y": "m/s^2"},
    "gnss": {
        "latitude": "deg",
        "longitude": "deg",
        "altitude": "m",
        "accuracy": "m",
        "speed": "m/s",
        "course": "rad",
        "mount_x": "m",
        "mount_y": "m",
    },
    "steering": {"angle": "rad"},
    "engine": {"speed": "rad/s"},
    "gearbox": {"gear": ""},
    "brake_system": {"refuses": "", "mode": "", "demand_limit": "m/s^2"},
    "driver": {
        "brake": "",
        "parking_brake": "",
        "accelerator": "",
        "kick_down": "",
        "turn_signal": "",
        "steering_torque": "N*m",
        "cruise_engaged": "",
        "set_speed": "m/s",
    },
    "radar": _OBJECTS,
    "camera": _OBJECTS,
    "objects": _OBJECTS,
    "lane": {
        "left": "m",
        "right": "m",
        "heading": "rad",
        "curvature": "1/m",
        "time_to_crossing": "s",
    },
    "laser": {
        "angle_min": "rad",
        "angle_increment": "rad",
        "range_max": "m",
        "ranges": "m",
        **_MOUNT,
    },
}

ACTUATOR_UNITS: dict[str, dict[str, str]] = {
    "acceleration": {"demand": "m/s^2"},
    "steer": {"curvature": "1/m"},
    "warning": {"level": "", "cause": ""},
}
