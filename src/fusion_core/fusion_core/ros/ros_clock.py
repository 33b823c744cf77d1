"""ROS time: the wall clock, or the process's one subscription to /clock."""

from typing import Any

from rosgraph_msgs.msg import Clock as ClockMessage

from fusion_core.clock import SECOND_NS, TopicClock, stamp_of
from fusion_core.data import topics
from fusion_core.ros import qos
from fusion_core.ros.batch_reader import BatchReader


def follow_clock_topic(reader: BatchReader, clock: TopicClock) -> None:
    """Sets the clock from /clock, whenever the reader spins."""

    def consume(messages: list[Any]) -> None:
        times = [stamp_of(each.clock) for each in messages]
        # As everywhere in ROS, zero means that there is no time yet, or a simulator was reset.
        if clock.now_ns() is None:
            times = [time_ns for time_ns in times if time_ns]
        # Of the ticks that have piled up, only the last matters, and those on each side of a jump.
        for position, time_ns in enumerate(times):
            is_last = position + 1 == len(times) or times[position + 1] < time_ns
            if is_last or time_ns < (clock.now_ns() or time_ns + 1):
                clock.set(time_ns)

    reader.subscribe(ClockMessage, topics.CLOCK, qos.CLOCK_IN, consume, raw=False)


def clock_message(time_ns: int) -> ClockMessage:
    message = ClockMessage()
    message.clock.sec, message.clock.nanosec = divmod(time_ns, SECOND_NS)
    return message
