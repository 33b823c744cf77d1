"""Reads bags of each storage and of each kind of object list, beside the bare loop of rosbags."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.analysis.views.messages import Fields, build_message, header
from fusion_core.bags.known_types import layouts
from fusion_core.profile.profile import Profile
from fusion_core.wire.schema import typestore
from speed.readers import peak_bytes
from speed.table import Row, interleaved

START_NS, STEP_NS = 1_700_000_000 * 10**9, 50_000_000
SPEEDS, SCANS, OBJECTS = 20_000, 500, 20
PROFILE = "extends: truck\nsensors: {radar: {from: ros, topic: /input}}"
_TF = "tf2_msgs/msg/TFMessage"


class Kind(NamedTuple):
    type_name: str
    fields: Fields
    total: Callable[[Any], float]
    """What a bare loop reads of a message: the sum of its speed, or its objects' x."""


_PLACES = [{"x": 10.0 + 5 * number, "y": 2.0, "z": 1.0} for number in range(OBJECTS)]
_POSES = [{"position": each, "orientation": {"w": 1.0}} for each in _PLACES]
_SIZE = {"x": 4.0, "y": 2.0, "z": 1.5}
SPEED = Kind(
    "geometry_msgs/msg/TwistStamped", {"twist": {"linear": {"x": 9.0}}}, lambda m: m.twist.linear.x
)
LISTS = [
    Kind(
        "vision_msgs/msg/Detection3DArray",
        {"detections": [{"bbox": {"center": each, "size": _SIZE}} for each in _POSES]},
        lambda m: sum(each.bbox.center.position.x for each in m.detections),
    ),
    Kind(
        "autoware_perception_msgs/msg/TrackedObjects",
        {
            "objects": [
                {
                    "kinematics": {"pose_with_covariance": {"pose": e}},
                    "shape": {"dimensions": _SIZE},
                }
                for e in _POSES
            ]
        },
        lambda m: sum(each.kinematics.pose_with_covariance.pose.position.x for each in m.objects),
    ),
    Kind(
        "radar_msgs/msg/RadarTracks",
        {"tracks": [{"position": each, "size": _SIZE} for each in _PLACES]},
        lambda m: sum(each.position.x for each in m.tracks),
    ),
    Kind(
        "radar_msgs/msg/RadarScan",
        {"returns": [{"range": each["x"]} for each in _PLACES]},
        lambda m: sum(each.range for each in m.returns),
    ),
    Kind(
        "sensor_msgs/msg/PointCloud2",
        {
            "height": 1,
            "width": OBJECTS,
            "point_step": 12,
            "fields": [{"name": n, "offset": 4 * i, "datatype": 7} for i, n in enumerate("xyz")],
            "data": np.array([[*each.values()] for each in _PLACES], "<f4").view("u1").ravel(),
        },
        lambda m: float(m.data.view("<f4")[::3].sum()),
    ),
]


def _write(path: Path, kind: Kind, count: int, storage: str = "MCAP") -> Path:
    """An object list is in a frame that /tf_static places."""
    is_ros1, frame = path.suffix == ".bag", "" if kind is SPEED else "sensor"
    store = get_typestore(Stores.ROS1_NOETIC) if is_ros1 else next(layouts(kind.type_name))
    serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    plugin = rosbag2.StoragePlugin[storage]
    writer = (
        rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=8, storage_plugin=plugin)
    )
    with writer as bag:
        if frame:
            link = {"header": header(0, "base_link"), "child_frame_id": frame}
            link["transform"] = {"rotation": {"w": 1.0}}
            data = serialize(build_message(typestore(), _TF, {"transforms": [link]}), _TF)
            bag.write(bag.add_connection("/tf_static", _TF, typestore=store), START_NS, data)
        connection = bag.add_connection("/input", kind.type_name, typestore=store)
        message = build_message(
            store, kind.type_name, kind.fields | {"header": header(START_NS, frame)}
        )
        for stamp_ns in range(START_NS, START_NS + count * STEP_NS, STEP_NS):
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, 10**9)
            bag.write(connection, stamp_ns, serialize(message, kind.type_name))
    return path


def _ours(path: Path, profile: Profile, count: int) -> tuple[float, float]:
    start, reports = time.perf_counter(), (each for _, each in RecordedInput([path], profile))
    total = sum(each.get("speed") or sum(each["x"].tolist()) for each in reports)
    return (time.perf_counter() - start) / count, total


def _bare(path: Path, kind: Kind, count: int) -> tuple[float, float]:
    start = time.perf_counter()
    with AnyReader([path]) as bag:
        messages = bag.messages([each for each in bag.connections if each.topic == "/input"])
        total = sum(kind.total(bag.deserialize(data, each.msgtype)) for each, _, data in messages)
    return (time.perf_counter() - start) / count, total


def _row(work: str, path: Path, profile: Profile, kind: Kind, count: int) -> Row:
    ours, bare = interleaved(
        partial(_ours, path, profile, count), partial(_bare, path, kind, count)
    )
    return Row(f"{work}, beside rosbags", ours, bare, "µs")


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "radar.yaml").write_text(PROFILE)
        for title, file, storage in (
            ("MCAP", "mcap", "MCAP"),
            ("SQLite", "sqlite", "SQLITE3"),
            ("a ROS 1 bag", "one.bag", "MCAP"),
        ):
            short = _write(folder / file, SPEED, SPEEDS, storage)
            yield _row(f"A speed from {title}", short, Profile(), SPEED, SPEEDS)
            lengths = [_write(folder / f"{n}{file}", SPEED, n * SPEEDS, storage) for n in (20, 2)]
            long, usual = (peak_bytes(each, Path("truck")) for each in lengths)
            yield Row("  peak memory for ten times the length", long, usual, "MiB", 1.05)
        for kind in LISTS:
            title = kind.type_name.rpartition("/")[2]
            profile = Profile(str(folder / "radar.yaml"))
            bag = _write(folder / title, kind, SCANS)
            yield _row(f"{OBJECTS} objects in a {title}", bag, profile, kind, SCANS)
