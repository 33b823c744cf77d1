"""Every message of a bag is used, listed as unused, or counted as damaged."""
# ruff: noqa: E501

import shutil
import sqlite3
import struct
from contextlib import closing

import pytest
import zstandard
from mcap.reader import SeekingReader
from mcap.writer import CompressionType, IndexType, Writer
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from fusion_core import UserError
from fusion_core.adapters.findings import Findings
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.bags.bag import Bag
from fusion_core.bags.deserializers import deserializer
from fusion_core.bags.storage import Channel
from fusion_core.profile.profile import Profile

START_NS, STEP_NS = 1_600_000_000 * 10**9, 10**7
TWIST = "geometry_msgs/msg/TwistStamped"
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_JAZZY)


def cdr(*fields):
    """Each field is text, or a struct code and its values."""
    data = b""
    for field in fields:
        code, *values = ("I", len(field) + 1) if isinstance(field, str) else field
        data += bytes(-len(data) % struct.calcsize(code[-1])) + struct.pack(f"<{code}", *values)
        data += field.encode() + b"\0" if isinstance(field, str) else b""
    return b"\0\1\0\0" + data


HEADER = (("2I", 0, 0), "")


def twist(speed):
    return cdr(*HEADER, ("6d", speed, 0, 0, 0, 0, 0))


def ros1_twist(speed):
    return bytes(16) + struct.pack("<6d", speed, 0, 0, 0, 0, 0)


def write_bag(path, count, kind="SQLITE3", compression=None):
    """The speeds count up from 0."""
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[kind])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        topic = writer.add_connection("/speed", TWIST, typestore=ROS2)
        for number in range(count):
            writer.write(topic, START_NS + number * STEP_NS, twist(number))
    return path


def write_mcap(file, numbers, others=(), is_ros1=False, **options):
    """Each of the others is a topic, its type and encoding, and its definition with its encoding."""
    with file.open("wb") as stream:
        writer = Writer(stream, **{"chunk_size": 1000, **options})
        writer.start("ros1" if is_ros1 else "ros2")
        if is_ros1:
            own = "geometry_msgs/TwistStamped", "ros1", "ros1msg", ROS1.generate_msgdef(TWIST)[0]
        else:
            own = TWIST, "cdr", "ros2msg", ROS2.generate_msgdef(TWIST, ros_version=2)[0]
        ids = [
            writer.register_channel(topic, coding, writer.register_schema(name, of, text.encode()))
            for topic, name, coding, of, text in [("/speed", *own), *others]
        ]
        for other in ids[1:]:
            writer.add_message(other, START_NS, b"{}", 0)
        for number in numbers:
            data = (ros1_twist if is_ros1 else twist)(number)
            writer.add_message(ids[0], START_NS + number * STEP_NS, data, 0)
        writer.finish()
    return file


def write_ros1(file, count, compression=None):
    writer = rosbag1.Writer(file)
    writer.chunk_threshold = 2000
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    with writer:
        topic = writer.add_connection("/speed", TWIST, typestore=ROS1)
        for number in range(count):
            writer.write(topic, START_NS + number * STEP_NS, ros1_twist(number))
    return file


def read(path):
    source = RecordedInput([path], Profile())
    return [report["speed"] for _, report in source], source.findings


def speeds(path):
    return read(path)[0]


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def sql(file, script):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script)


@pytest.mark.parametrize("kind", ["SQLITE3", "MCAP"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("offered_qos_profiles: ''", "offered_qos_profiles: '- depth: 3'"),
        ("RIHS01_5", "RIHS01_6"),
        ("message_count: 23", "message_count: 0"),
        ("type: geometry_msgs", "type: other_msgs"),
        ("version: 8", "version: 12"),
        ("relative_file_paths:", "relative_file_paths: ]"),
    ],
)
def test_edited_metadata_hides_no_message(tmp_path, kind, old, new):
    edit(write_bag(tmp_path / "b", 23, kind) / "metadata.yaml", old, new)
    assert speeds(tmp_path / "b") == list(range(23))


def test_messages_that_the_metadata_counts_and_the_files_lack_are_counted(tmp_path):
    sql(write_bag(tmp_path / "b", 23) / "b.db3", "DELETE FROM messages WHERE id > 19")
    found, findings = read(tmp_path / "b")
    assert (len(found), findings.skipped.total()) == (19, 4)


def test_missing_file_is_refused_and_unlisted_one_is_named(tmp_path, caplog):
    bag = write_bag(tmp_path / "b", 3)
    shutil.copy(bag / "b.db3", bag / "copy.db3")
    assert speeds(bag) == [0, 1, 2]
    assert "copy.db3 is not read" in caplog.text
    (bag / "b.db3").unlink()
    with pytest.raises(UserError, match=r"lacks b\.db3.*remove metadata\.yaml"):
        speeds(bag)


def test_unused_topics_of_any_kind_are_listed(tmp_path):
    others = [
        ("/json", "foxglove.Log", "json", "jsonschema", "{}"),
        ("/event", "pkg/srv/Do_Event", "cdr", "unknown", ""),
        ("/garbled", "pkg/msg/A", "cdr", "ros2msg", "%%%"),
        ("/rival", "geometry_msgs/msg/Vector3", "cdr", "ros2msg", "float32 w"),
    ]
    found, findings = read(write_mcap(tmp_path / "a.mcap", range(7), others))
    assert found == list(range(7))
    assert findings.unused == {f"topic {each[0]} of type {each[1]}": 1 for each in others}


@pytest.mark.parametrize(
    ("how", "message"),
    [(("json", "jsonschema", "{}"), "are in 'json'"), (("cdr", "ros2msg", "Gone a"), "unsound")],
)
def test_wanted_topic_that_cannot_be_read_stops_a_replay_but_no_look(tmp_path, how, message):
    file = write_mcap(tmp_path / "a.mcap", range(3), [("/imu", "sensor_msgs/msg/Imu", *how)])
    assert speeds(file) == [0, 1, 2]
    with pytest.raises(UserError, match=f"/imu.*{message}"):
        RecordedInput([file], Profile()).refuse_doubts()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"is_ros1": True},
        {"use_chunking": False},
        {"index_types": IndexType.NONE},
        {"index_types": IndexType.CHUNK},
        {"use_statistics": False},
        {"repeat_channels": False},
        {"repeat_schemas": False},
        {"compression": CompressionType.LZ4},
    ],
    ids=str,
)
def test_mcap_of_any_make_is_read_in_order_of_time(tmp_path, options):
    shuffled = [number * 37 % 101 for number in range(101)]
    assert speeds(write_mcap(tmp_path / "a.mcap", shuffled, **options)) == list(range(101))


@pytest.mark.parametrize("compression", list(CompressionType))
def test_damaged_chunk_is_counted_and_the_rest_is_read(tmp_path, compression):
    file = write_mcap(tmp_path / "a.mcap", range(90), compression=compression)
    with file.open("r+b") as stream:
        chunk = SeekingReader(stream).get_summary().chunk_indexes[3]
        stream.seek(chunk.chunk_start_offset + chunk.chunk_length - 30)
        stream.write(b"\xff" * 8)
    lost = range(chunk.message_start_time, chunk.message_end_time + 1, STEP_NS)
    found, findings = read(file)
    assert found == [n for n in range(90) if START_NS + n * STEP_NS not in lost]
    assert findings.skipped.total() == len(lost)


def test_message_that_is_no_longer_known_for_one_is_counted(tmp_path):
    file = write_mcap(tmp_path / "a.mcap", range(12), use_chunking=False)
    content = bytearray(file.read_bytes())
    # Its opcode stands 31 bytes before its data.
    content[content.index(twist(5)) - 31] = 0x99
    file.write_bytes(content)
    found, findings = read(file)
    assert (len(found), findings.skipped.total()) == (11, 1)


@pytest.mark.parametrize("zeros", [0, 50])
@pytest.mark.parametrize("use_chunking", [True, False])
def test_plain_mcap_is_read_up_to_the_message_that_is_cut(tmp_path, use_chunking, zeros):
    options = {"use_chunking": use_chunking, "compression": CompressionType.NONE}
    file = write_mcap(tmp_path / "a.mcap", range(60), chunk_size=10**6, **options)
    content = file.read_bytes()
    file.write_bytes(content[: content.index(twist(41)) + 22] + bytes(zeros))
    assert speeds(file) == list(range(41))


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("compression", ["FILE", "MESSAGE"])
@pytest.mark.parametrize("kind", ["SQLITE3", "MCAP"])
def test_compressed_bag_is_read_with_or_without_metadata(tmp_path, kind, compression, is_killed):
    bag = write_bag(tmp_path / "b", 17, kind, compression)
    if is_killed:
        (bag / "metadata.yaml").unlink()
    assert speeds(bag) == list(range(17))


def test_file_that_was_being_compressed_at_the_kill_is_read_once(tmp_path):
    for part in range(11):
        file = write_mcap(tmp_path / f"b_{part}.mcap", range(part * 3, part * 3 + 3))
        packed = zstandard.compress(file.read_bytes())
        file.with_suffix(".mcap.zstd").write_bytes(packed if part < 10 else packed[:40])
        if part < 10:
            file.unlink()
    assert speeds(tmp_path) == list(range(33))


def test_files_without_metadata_that_overlap_are_merged(tmp_path):
    for name, first in (("a", 1), ("b", 0)):
        write_mcap(tmp_path / f"{name}.mcap", range(first, 300, 2))
    assert speeds(tmp_path) == list(range(300))


@pytest.mark.parametrize("kind", ["SQLITE3", "MCAP"])
def test_any_path_and_letter_case_is_read(tmp_path, kind):
    bag = write_bag(tmp_path / "b", 5, kind).rename(tmp_path / "prov #7 50%41 [ä]&.bag")
    files = sorted(file.rename(file.with_name(file.name.upper())) for file in list(bag.iterdir()))
    assert [speeds(each) for each in (bag, *files)] == [[0, 1, 2, 3, 4]] * 3


@pytest.mark.parametrize("size", [0, 9000])
@pytest.mark.parametrize("before", [20, 150])
def test_sqlite_bag_that_is_torn_anywhere_in_a_commit_gives_all_it_held(tmp_path, before, size):
    """SQLite writes a commit's pages in order. With 20 rows, the commit moves them all."""
    file = write_bag(tmp_path / "b", 0) / "b.db3"
    rows = [(START_NS + n, bytes([n % 251]) * (70 + size * (n % 40 == 7))) for n in range(300)]
    states = []
    for batch in (rows[:before], rows[before:]):
        with closing(sqlite3.connect(file)) as database, database:
            database.executemany("INSERT INTO messages VALUES (NULL, 1, ?, ?)", batch)
        states.append(file.read_bytes())
    for cut in range(0, len(states[1]) + 1, 4096):
        torn = states[1][:cut] + states[0][cut:]
        file.write_bytes(torn)
        findings = Findings()
        try:
            bag = Bag(file, findings)
        except UserError:
            # The only page with rows has been overwritten, and their new page is not written yet.
            assert rows[1][1] not in torn
            continue
        found = [(time_ns, data) for _, time_ns, data in bag.messages(bag.channels)]
        assert found == [row for row in rows if row in found]
        # Each row ends with its time and its data.
        held = [
            row for row in rows if len(row[1]) == 70 and row[0].to_bytes(8, "big") + row[1] in torn
        ]
        assert set(held) <= set(found)
        assert file.read_bytes() == torn
    assert found == rows


def test_messages_in_a_killed_recorders_write_ahead_log_are_read(tmp_path):
    bag = write_bag(tmp_path / "b", 4)
    (bag / "metadata.yaml").unlink()
    with closing(sqlite3.connect(bag / "b.db3", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        row = START_NS + 4 * STEP_NS, twist(4)
        database.execute("INSERT INTO messages VALUES (NULL, 1, ?, ?)", row)
        killed = shutil.copytree(bag, tmp_path / "killed", ignore=shutil.ignore_patterns("*-shm"))
    assert speeds(killed) == [0, 1, 2, 3, 4]
    assert sorted(each.name for each in killed.iterdir()) == ["b.db3", "b.db3-wal"]


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_ros1_bag_is_read_whole_and_cut_off(tmp_path, caplog, compression):
    file = write_ros1(tmp_path / "a.bag", 200, compression)
    assert speeds(file) == list(range(200))
    assert not caplog.text
    content = file.read_bytes()
    active = tmp_path / "a.bag.active"
    active.write_bytes(content[: content.rindex(b"compression=") + 60])
    found = speeds(active)
    assert found == list(range(len(found)))
    assert 180 < len(found) < 200
    assert f"cut off after {len(found)} messages" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mcap", b"version https://git-lfs", "does not start like an MCAP file"),
        ("a.db3", b"some text that is long", "does not start like a SQLite file"),
        ("a.db3", b"", "holds no whole message"),
        ("a.mcap.zstd", b"text", "not compressed with zstd"),
    ],
)
def test_advice_fits_the_file(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        speeds(tmp_path / name)


def test_bag_without_definitions_is_read_by_the_known_layout(tmp_path):
    file = write_bag(tmp_path / "b", 9) / "b.db3"
    sql(file, "DROP TABLE message_definitions; UPDATE messages SET data = x'0001' WHERE id = 3")
    found, findings = read(file)
    assert (found, findings.skipped.total()) == ([0, 1, 3, 4, 5, 6, 7, 8], 1)
    # A type of that name with one more field.
    sql(file, "UPDATE messages SET data = CAST(data || x'01' AS BLOB)")
    with pytest.raises(UserError, match=r"do not fit the usual geometry_msgs.*ros2 bag convert"):
        speeds(file)


def zeros(code, count):
    return (f"{count}{code}", *[0] * count)


POSE, TWIST_WITH_COVARIANCE = ("7d", 31.5, 0, 0, 0, 0, 0, 1), zeros("d", 42)
BOX = (POSE, ("3d", 4.5, 1.8, 1.4))
NO_CLOUD = (*HEADER, zeros("I", 3), ("B", 0), zeros("I", 3), ("B", 0))
CLASSIFIED = (("f", 0.5), ("I", 1), ("B", 2), ("f", 1), POSE, zeros("d", 36))
SHAPE = (("B", 0), ("I", 0), ("3d", 4.5, 1.8, 1.4))
ONE = ("I", 1)


@pytest.mark.parametrize(
    ("name", "fields", "path", "value"),
    [
        ("can_msgs/Frame", [("I", 7), ("4B", 0, 1, 0, 3), zeros("B", 8)], "dlc", 3),
        ("ros2_socketcan_msgs/FdFrame", [("I", 7), ("3B", 1, 0, 12), ("I", 12), zeros("B", 12)], "len", 12),
        ("radar_msgs/RadarScan", [ONE, ("5f", 9, 0, 0, -2.5, 0)], "returns.doppler_velocity", -2.5),
        ("radar_msgs/RadarTracks", [ONE, zeros("B", 16), ("12d", *range(12)), ("H", 2), zeros("f", 24)], "tracks.size.y", 10),
        ("vision_msgs/Detection3DArray", [ONE, *HEADER, ("I", 0), *BOX, "a"], "detections.bbox.size.x", 4.5),
        ("vision_msgs/Detection3DArray", [ONE, *HEADER, ("I", 0), *BOX, *NO_CLOUD, ("B", 1), "foxy"], "detections.tracking_id", "foxy"),
        ("gps_msgs/GPSFix", [*HEADER, ("H", 0), ("I", 0), ("H", 0), zeros("I", 4), zeros("H", 4), ("34d", *range(34)), ("B", 2)], "err_horz", 16),
        ("autoware_vehicle_msgs/VelocityReport", [("3f", 8, 0, 0.25)], "heading_rate", 0.25),
        ("autoware_auto_perception_msgs/DetectedObjects", [ONE, *CLASSIFIED, ("2B", 0, 2), TWIST_WITH_COVARIANCE, ("2B", 1, 0), *SHAPE], "objects.shape.dimensions.y", 1.8),
        ("autoware_perception_msgs/TrackedObjects", [ONE, zeros("B", 16), *CLASSIFIED, *[TWIST_WITH_COVARIANCE] * 2, ("2B", 2, 0), *SHAPE], "objects.kinematics.orientation_availability", 2),
        ("autoware_auto_perception_msgs/TrackedObjects", [ONE, zeros("B", 16), *CLASSIFIED, ("B", 2), ("42d", 7.5, *[0] * 41), TWIST_WITH_COVARIANCE, ("B", 0), *SHAPE], "objects.kinematics.twist_with_covariance.twist.linear.x", 7.5),
        ("sensor_msgs/Range", [("B", 0), ("4f", 0, 0, 5, 2.5)], "range", 2.5),
    ],
)  # fmt: skip
def test_known_layouts_give_the_right_field(name, fields, path, value):
    found = deserializer(Channel("/t", name, "cdr", count=1), 1)(cdr(*HEADER, *fields))
    for field in path.split("."):
        found = getattr(found[0] if isinstance(found, list) else found, field)
    assert found == value
