import pytest

pytest.importorskip("fusion_msgs.msg", reason="needs ROS 2 with fusion_msgs built")

from rtmaps_bridge.ros.topic_names import TopicNames


def read(published, namespace="", named=(), **remaps):
    rules = {f"/{old}": new for old, new in remaps.items()}
    names = TopicNames(namespace, lambda topic: rules.get(topic, topic))
    found = names.to_read(dict.fromkeys(published, "type"), named)
    return {topic: rules.get(name, name) for topic, name in found.items()}


def test_a_remapped_topic_is_offered_under_the_old_name_alone():
    assert read(["/imu", "/rear/imu"], imu="/rear/imu") == {"/imu": "/rear/imu"}


def test_the_old_topic_does_not_stand_in_for_a_remapped_one_that_is_silent():
    assert read(["/imu"], imu="/rear/imu") == {}


def test_our_own_output_is_not_offered_under_any_name():
    remap = {"fusion/odometry": "/odometry/filtered"}
    assert read(["/odometry/filtered"], named=["/odometry/filtered"], **remap) == {}


def test_a_truck_reads_its_own_namespace_and_tf_and_outside_only_what_is_named():
    published = ["/one/imu", "/two/imu", "/imu", "/fix", "/odom", "/tf"]
    assert read(published, "/one", named=["/imu", "/fix"]) == {
        "/imu": "/one/imu",
        "/fix": "/fix",
        "/tf": "/tf",
    }


def test_a_truck_without_a_namespace_leaves_another_trucks_topics_alone():
    assert read(["/imu", "/two/imu", "/two/fusion/data"]) == {"/imu": "/imu"}


@pytest.mark.parametrize(
    ("topic", "published"),
    [("/brake", "/one/brake"), ("/one/brake", "/one/brake"), ("/out", "/out")],
)
def test_outputs_stay_in_the_namespace_unless_they_are_remapped(topic, published):
    names = TopicNames("/one", lambda each: "/shared" if each == "/out" else each)
    assert names.to_publish(topic) == published


def test_no_topic_outside_stands_in_for_one_that_has_fallen_silent_or_is_another_trucks():
    names = TopicNames("/one", str)
    assert names.to_read({"/one/imu": "", "/imu": ""}, ["/imu"]) == {"/imu": "/one/imu"}
    assert names.to_read({"/imu": ""}, ["/imu"]) == {}
    assert read(["/imu", "/fusion/data"], "/one", named=["/imu"]) == {}
