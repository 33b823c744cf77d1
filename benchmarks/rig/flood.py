"""A node that offers three times the reports that a whole core could decode.

Each has other keys than its sensor's last, so it is slow to decode and yet quick to send.
"""

import sys
import time
from itertools import cycle

from fusion_msgs.msg import DataContainer as Message

from fusion_core import DataContainer
from fusion_core.data import topics
from fusion_core.data.container import with_stamp
from fusion_core.data.numbering import Numbering
from fusion_core.ros import qos
from fusion_core.ros.process import Process, run_node
from fusion_core.ros.run_follower import RunFollower
from fusion_core.wire.codec import Codec
from rig.threads import say
from speed.workload import SENSORS

# For each sensor: more than a codec remembers.
_LAYOUTS = 20
_KEYS = 16


def _flood(process: Process) -> None:
    codec, numbering = Codec(), Numbering("flood", RunFollower(process).run.id)
    reports = [
        DataContainer(f"flood_{sensor}", 0, {f"key_{layout}_{n}": 0.5 for n in range(_KEYS)})
        for layout in range(_LAYOUTS)
        for sensor in SENSORS
    ]
    messages, start = [codec.encode(each) for each in reports] * 3, time.thread_time()
    for each in messages:
        codec.decode(each)
    period_s = (time.thread_time() - start) / len(messages) / 3
    publisher = process.node.create_publisher(Message, topics.DATA, qos.REPORTS)
    for listener in (topics.CORE_NODE, topics.CONTAINER_NODE):
        process.wait_until_heard_by(listener, topics.DATA)
    start, total = time.perf_counter(), round(float(sys.argv[1]) / period_s)
    for number, report in zip(range(total), cycle(reports)):
        while time.perf_counter() < start + number * period_s:
            time.sleep(0.001)
        report = with_stamp(report, time.time_ns())
        publisher.publish(codec.encode(report, numbering.next(report.sensor)))
    say("flooded", start, time.perf_counter(), total)


if __name__ == "__main__":
    run_node("flood", _flood)
