"""A stretch of a recording, or some of its sensors, equals that part of the whole pass."""

import random
from functools import cache

import pytest
from mcap.writer import Writer
from perception import box, detections, message, tf, turned
from rosbags import rosbag1, rosbag2
from rosbags.typesys import get_types_from_msg
from standard_messages import START_NS, build, typestore, xyz

from fusion_core import DataContainer, UserError
from fusion_core.adapters import Findings, Recording, recorded
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.stretch import Stretch
from fusion_core.analysis.run_reader import read_run
from fusion_core.bags import bag_recording, mcap_file
from fusion_core.bags.bag import Bag
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.bags.notes import run_notes
from fusion_core.data import topics
from fusion_core.data.numbering import Numbering
from fusion_core.profile.profile import Profile
from fusion_core.wire import schema
from fusion_core.wire.codec import Codec

SECOND = 10**9
LENGTH_S = 120
PROFILE = Profile()


@cache
def types(is_ros1):
    store = typestore(is_ros1)
    if is_ros1:
        definition = "geometry_msgs/TransformStamped[] transforms"
        store.register(get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
    return store


@cache
def drive(kind):
    """Objects in the map, an antenna that is moved, and an IMU that is upside down at first."""
    messages = [tf(0, "base_link", "imu_box"), tf(0, "base_link", "antenna", (1, 0, 3))]
    messages.append(tf(50.1, "base_link", "antenna", (2, 0, 3)))
    imu_frame = ""
    if kind == "mounts late":
        kind, imu_frame = "steady", "imu"
        messages.append(tf(20, "base_link", imu_frame, topic="/tf"))
    for step in range(2 * LENGTH_S):
        t = step / 2
        messages.append(tf(t, "odom", "base_link", (t * 3, 0, 0), turned(t / 99), "/tf", 0.2))
        # It stops in mid-drive, is slow, or comes only once.
        is_sent = {"steady": True, "stops": t < 40, "slow": step % 70 == 0, "once": t == 30}[kind]
        if is_sent:
            messages.append(tf(t, "map", "odom", (t / 10, 1, 0), topic="/tf"))
        if kind != "once" or t > 35:
            messages.append(detections(t + 0.1, "map", box(t * 3 + 40, z=1)))
        gravity = xyz(0, 0, -9.8 if t < 30 else 9.8)
        rates = {"angular_velocity": xyz(0, 0.1, 0.2), "linear_acceleration": gravity}
        messages += [
            message(t + n / 8, "/imu", "sensor_msgs/msg/Imu", imu_frame, **rates)
            for n in range(4 if t < 9 else 1)
        ]
        place = {"latitude": 48 + t / 1e5, "longitude": 9.0}
        messages.append(message(t, "/fix", "sensor_msgs/msg/NavSatFix", "antenna", **place))
    return sorted(messages, key=lambda each: each[0])


def serialised(messages, is_ros1):
    store = types(is_ros1)
    write = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    for time_s, topic, name, fields in messages:
        yield topic, name, START_NS + round(time_s * 1e9), write(build(store, name, fields), name)


def write_mcap(file, messages):
    with file.open("wb") as stream:
        writer, ids = Writer(stream, chunk_size=8000), {}
        writer.start("ros2")
        for topic, name, time_ns, data in serialised(messages, False):
            if topic not in ids:
                text = types(False).generate_msgdef(name, ros_version=2)[0].encode()
                schema = writer.register_schema(name, "ros2msg", text)
                ids[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(ids[topic], time_ns, bytes(data), 0)
        writer.finish()
    return file


def write_with(writer, messages):
    is_ros1, connections = isinstance(writer, rosbag1.Writer), {}
    writer.chunk_threshold = 8000
    with writer:
        for topic, name, time_ns, data in serialised(messages, is_ros1):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=types(is_ros1))
            writer.write(connections[topic], time_ns, data)
    return writer.path


def write_own(folder, from_s=0, to_s=LENGTH_S, sensors=("wheels", "a.b", "slow"), cut=None):
    inputs, results = Numbering("test"), Numbering("p")
    with (
        pytest.MonkeyPatch.context() as patch,
        BagWriter(folder, run_notes(PROFILE, [], cut)) as bag,
    ):
        patch.setattr(mcap_file, "_CHUNK_BYTES", 4000)
        for step in range(from_s * 4, to_s * 4):
            now_ns = START_NS + step * SECOND // 4
            for sensor in sensors if step % 8 == 0 else sensors[:2]:
                report = DataContainer(sensor, now_ns - 1000, {"n": step})
                bag.write(topics.DATA, now_ns, report, inputs.next(sensor))
            bag.write(topics.RESULTS, now_ns, DataContainer("r", now_ns, {}), results.next("r"))
    return folder


def split(folder):
    folder.mkdir()
    for number, part in enumerate((slice(300), slice(300, 700), slice(700, None))):
        write_mcap(folder / f"split_{number}.mcap", drive("steady")[part])
    return folder


def killed(folder):
    file = next(write_own(folder).glob("*.mcap"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    return file


def packed(folder):
    """With each message compressed."""
    source = Bag(write_own(folder / "plain"), Findings())
    writer = rosbag2.Writer(folder / "b", version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
    writer.set_compression(rosbag2.CompressionMode.MESSAGE, rosbag2.CompressionFormat.ZSTD)
    with writer:
        topic = writer.add_connection(
            topics.DATA, schema.MESSAGE_TYPE, typestore=schema.typestore()
        )
        for _, time_ns, data in source.messages(source.channels[:1]):
            writer.write(topic, time_ns, data)
    return writer.path


def can_log(file):
    lines = (
        f"({START_NS / 1e9 + n / 2:.6f}) can0 18FEF100#FF{n:02X}10FFFFFFFFFF\n" for n in range(240)
    )
    file.write_text("".join(lines))
    return file


def shifted(path, shift):
    return path.with_name(f"{path.name}@{shift}")


INPUTS = {
    "own": lambda at: [write_own(at / "b")],
    "own, killed": lambda at: [killed(at / "b")],
    "own, packed": lambda at: [packed(at)],
    "own, shifted": lambda at: [shifted(write_own(at / "b"), "-2h")],
    "own, continued": lambda at: [write_own(at / "a", 0, 50), write_own(at / "b", 50)],
    "own, with a log": lambda at: [
        write_own(at / "b", 20, sensors=("x", "y")),
        can_log(at / "c.log"),
    ],
    "log": lambda at: [can_log(at / "c.log")],
    **{
        f"mcap, tf {kind}": lambda at, kind=kind: [write_mcap(at / "b.mcap", drive(kind))]
        for kind in ("steady", "stops", "slow", "once", "mounts late")
    },
    "sqlite": lambda at: [write_with(rosbag2.Writer(at / "b", version=8), drive("steady"))],
    "ros 1": lambda at: [write_with(rosbag1.Writer(at / "b.bag"), drive("steady"))],
    "several files": lambda at: [split(at / "split")],
    "several bags": lambda at: sorted(split(at / "split").iterdir()),
    "foreign and own": lambda at: [
        shifted(write_mcap(at / "a.mcap", drive("steady")), "+7.5"),
        write_own(at / "b"),
    ],
}


@pytest.mark.parametrize("name", INPUTS)
def test_stretch_equals_that_part_of_the_whole_pass(tmp_path, name, caplog):
    paths, chance = INPUTS[name](tmp_path), random.Random(name)
    source = RecordedInput(paths, PROFILE, outputs=True)
    whole, said = list(source), set(caplog.messages)
    origin_ns, names = whole[0][0], sorted({report.sensor for _, report in whole})
    seconds = [(ns - origin_ns) / SECOND for ns, _ in whole]
    assert source.origin_ns == origin_ns
    for trial in range(6):
        from_s = chance.choice(seconds[len(seconds) * trial // 6 :])
        stretch = Stretch(from_s, chance.choice([None, from_s + 5, from_s + 12.25]))
        sensors = chance.sample(names, chance.randint(1, len(names))) if trial % 2 else None
        part = RecordedInput(paths, PROFILE, outputs=True, stretch=stretch, sensors=sensors)
        first_ns, last_ns = stretch.bounds_ns(origin_ns)
        expected = [
            e for e in whole if first_ns <= e[0] <= last_ns and e[1].sensor in (sensors or names)
        ]
        assert list(part) == expected, (stretch, sensors)
        assert part.findings.skipped <= source.findings.skipped
        assert part.findings.doubts == source.findings.doubts
    assert part.sensor_names() == names
    assert set(caplog.messages) <= said


@pytest.mark.parametrize("name", ["own", "mcap, tf steady", "sqlite", "ros 1", "several files"])
def test_late_stretch_leaves_the_middle_unread(tmp_path, name, monkeypatch):
    seconds, messages = set(), Bag.messages

    def noting(*arguments):
        for each in messages(*arguments):
            seconds.add((each[1] - START_NS) / SECOND)
            yield each

    monkeypatch.setattr(Bag, "messages", noting)
    assert list(RecordedInput(INPUTS[name](tmp_path), PROFILE, stretch=Stretch(110, 112)))
    assert {each for each in seconds if 11 < each < 84} <= {50.1}


def test_other_sensors_are_not_decoded(tmp_path, monkeypatch):
    paths, decoded = INPUTS["foreign and own"](tmp_path), []
    decode, convert = Codec.decode, bag_recording.BagRecording._convert
    source = RecordedInput(paths, PROFILE, sensors=["slow", "gnss"])
    assert source.origin_ns == START_NS
    monkeypatch.setattr(Codec, "decode", lambda *a: decoded.append(decode(*a).sensor) or decode(*a))
    monkeypatch.setattr(
        bag_recording.BagRecording, "_convert", lambda *a: decoded.append(a[1].topic) or convert(*a)
    )
    assert {report.sensor for _, report in source} == {"slow", "gnss"}
    assert set(decoded) == {"slow", "/fix", "/tf", "/tf_static"}


def test_damage_is_found_in_the_stretch_that_has_it_and_in_no_other(tmp_path, caplog):
    file = next(write_own(tmp_path / "b").glob("*.mcap"))
    (storage,) = Bag(file, Findings())._storages
    block = next(each for each in storage.blocks if each.first_ns > START_NS + 60 * SECOND)
    content = bytearray(file.read_bytes())
    content[block.end - 20] ^= 0xFF
    file.write_bytes(content)
    for stretch, damage in (
        (Stretch(80, 90), {}),
        (Stretch(55, 70), {f"damaged parts of {file}": 1}),
    ):
        source = RecordedInput([file], PROFILE, stretch=stretch, sensors=["wheels"])
        assert list(source)
        assert source.findings.skipped == damage
        assert ("reports of 'wheels'" in caplog.text) == bool(damage)


@pytest.mark.parametrize("name", ["own", "log"])
@pytest.mark.parametrize("to_s", [None, 100, 5000])
def test_progress_is_the_share_of_the_stretch(tmp_path, name, to_s):
    source = RecordedInput(INPUTS[name](tmp_path), PROFILE, stretch=Stretch(80, to_s))
    shares = [source.progress for _ in source]
    assert shares == sorted(shares)
    assert shares[0] == pytest.approx(0, abs=0.02)
    # A log's reader knows its place only to a block of the file, and this one is smaller.
    if name == "own" or to_s == 100:
        assert shares[len(shares) // 2] == pytest.approx(0.5, abs=0.05)
        assert shares[-1] == pytest.approx(1)


def test_bag_that_was_cut_keeps_the_seconds_of_its_run(tmp_path):
    cut = START_NS, START_NS + 60 * SECOND
    bag = write_own(tmp_path / "b", 60, 70, cut=cut)
    source = RecordedInput([bag], PROFILE, stretch=Stretch(62, 62.3), sensors=["wheels"])
    assert [report["n"] for _, report in source] == [248, 249]
    assert (source.origin_ns, source.cut_from) == (START_NS, (START_NS, START_NS + 62 * SECOND))
    assert RecordedInput([bag], PROFILE).cut_from == cut
    results = read_run(bag, stretch=Stretch(62, 62.3), topics=[topics.RESULTS])
    assert [(ns - START_NS) / SECOND for _, ns, _ in results] == [62, 62.25]
    for outside in Stretch(1, 2), Stretch(71):
        for reports in (
            RecordedInput([bag], PROFILE, stretch=outside),
            read_run(bag, stretch=outside),
        ):
            with pytest.raises(UserError, match=r"begins at 60.0 s and ends at 69.75 s"):
                list(reports)


def test_stretch_past_the_end_of_a_log_names_the_end(tmp_path):
    with pytest.raises(UserError, match=r"begins at 0.0 s and ends at 119.\d+ s"):
        list(RecordedInput(INPUTS["log"](tmp_path), PROFILE, stretch=Stretch(200)))


@pytest.mark.parametrize("shift", ["+200", "+2h"])
def test_recordings_of_different_drives_are_refused_for_some_sensors_too(tmp_path, shift):
    paths = [write_own(tmp_path / "a"), shifted(write_own(tmp_path / "b", sensors=("x",)), shift)]
    with pytest.raises(UserError, match="share no time"):
        list(RecordedInput(paths, PROFILE, stretch=Stretch(100), sensors=["x"]))


def test_format_of_another_package_is_read_from_its_start(tmp_path, monkeypatch):
    class Counting(Recording):
        description = "counting"

        @classmethod
        def recognises(cls, path):
            return True

        def arrivals(self):
            return [
                (n * SECOND, DataContainer("ab"[n % 2], n * SECOND, {"n": n})) for n in range(1, 9)
            ]

    monkeypatch.setattr(recorded, "open_recording", Counting)
    source = RecordedInput([tmp_path], PROFILE, stretch=Stretch(2, 6), sensors=["a"])
    assert [report["n"] for _, report in source] == [4, 6]
