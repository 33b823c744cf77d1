"""The order in which the batch reader hands on what waits on several topics."""

import pytest
from commands import until

pytestmark = pytest.mark.ros
pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("fusion_msgs.msg", reason="needs fusion_msgs built")

from fusion_msgs.msg import DataContainer as Message  # noqa: E402
from rclpy.duration import Duration  # noqa: E402

from fusion_core.ros import qos  # noqa: E402
from fusion_core.ros.batch_reader import BATCH, BatchReader  # noqa: E402

PATIENCE = Duration(seconds=60)


def test_request_overtakes_a_backlog_of_reports_whose_end_is_told(probe):
    reader, handed_on = BatchReader(probe.node), []
    requests, reports = (
        probe.node.create_publisher(Message, topic, qos.REPORTS) for topic in ("/urgent", "/many")
    )

    def take_reports(batch):
        if not handed_on:
            requests.publish(Message())
            assert requests.wait_for_all_acked(PATIENCE)
        handed_on.append(len(batch))

    reader.subscribe(Message, "/urgent", qos.COMMANDS, lambda batch: handed_on.append("request"))
    reader.subscribe(Message, "/many", qos.REPORTS, take_reports, can_wait=True)
    until(lambda: requests.get_subscription_count() and reports.get_subscription_count())
    for _ in range(3 * BATCH):
        reports.publish(Message())
    assert reports.wait_for_all_acked(PATIENCE)
    until(lambda: reader.spin_once(0.1) or len(handed_on) > 3)
    reader.close()
    assert handed_on == [BATCH, "request", BATCH, BATCH, 0]
