"""Finds out whether a bag was recorded on another clock than its run's, and gives the run's."""

import struct
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from statistics import median_low

from fusion_core.bags.bag import Bag
from fusion_core.bags.laps import Lap, laps_by_stamps, laps_by_ticks
from fusion_core.bags.storage import Channel, unpacked
from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.wire import schema
from fusion_core.wire.envelope import envelope
from fusion_core.wire.parser import MalformedError

# No sensor is so slow, so stamps that are further off are of another clock.
_SAME_CLOCK_NS = 5 * SECOND_NS
# Enough to outvote a few old messages that were latched.
SAMPLES = 25
# What is sent on these is stamped with the run's own time, whatever clocks the sensors have.
_ON_THE_CLOCK = (topics.ACTUATORS, topics.PLUGINS, topics.TRUTH)
_CLOCK_TYPE = "rosgraph_msgs/msg/Clock"


def run_laps(bag: Bag, foreign_stamps: Iterable[tuple[int, int]] = ()) -> list[Lap]:
    """Gives the laps of the run's clock, or none if the bag's own times will do.

    The clock is a recorded one that fits the stamps. Failing that, it is made of the stamps of what
    a bridge has sent. In a bag without reports, `foreign_stamps` are asked which clock is right:
    each is when a sensor's message was received, and its stamp.
    """
    clocks = [
        channels
        for topic in dict.fromkeys((bag.namespace + topics.CLOCK, topics.CLOCK))
        if (channels := [c for c in bag.channels if (c.topic, c.type) == (topic, _CLOCK_TYPE)])
    ]
    samples = _first_stamps(bag, _ON_THE_CLOCK) or _first_stamps(bag, [topics.DATA])
    samples = samples or list(foreign_stamps if clocks else ())
    if not samples or _are_near(stamp_ns - received_ns for received_ns, stamp_ns in samples):
        return []
    for channels in clocks:
        laps = laps_by_ticks(_ticks(bag, channels))
        if laps and _are_near(stamp_ns - _time_at(laps, ns) for ns, stamp_ns in samples):
            return laps
    return _laps_without_clock(bag)


def _laps_without_clock(bag: Bag) -> list[Lap]:
    laps = laps_by_stamps(
        (received_ns, report.stamp_ns, report.sensor)
        for received_ns, report in _reports(bag, [topics.DATA])
        if report.source == topics.BRIDGE_SOURCE
    )
    # The clock runs on after the last input.
    for last in laps[-1:]:
        for received_ns, report in _reports(bag, topics.NOT_INPUTS, last.received_ns[-1]):
            last.add(received_ns, report.stamp_ns)
    return laps


def _are_near(offsets_ns: Iterable[int]) -> bool:
    return median_low(map(abs, offsets_ns)) <= _SAME_CLOCK_NS


def _time_at(laps: list[Lap], received_ns: int) -> int:
    after = bisect_right(laps, received_ns, key=lambda lap: lap.received_ns[0])
    return laps[max(after - 1, 0)].time_at(received_ns)


def _first_stamps(bag: Bag, on: Collection[str]) -> list[tuple[int, int]]:
    return [(ns, report.stamp_ns) for ns, report in islice(_reports(bag, on), SAMPLES)]


def _reports(
    bag: Bag, on: Collection[str], first_ns: int = 0
) -> Iterator[tuple[int, DataContainer]]:
    """The envelopes of those that have a stamp. Damage is counted when the bag is read."""
    channels = [c for c in bag.channels if c.topic in on and c.type == schema.MESSAGE_TYPE]
    for channel, received_ns, data in bag.messages(channels, first_ns) if channels else ():
        try:
            report = envelope(unpacked(channel, data))
        except MalformedError:
            continue
        if report.stamp_ns > 0:
            yield received_ns, report


def _ticks(bag: Bag, channels: list[Channel]) -> Iterator[tuple[int, int]]:
    for channel, received_ns, packed in bag.messages(channels):
        data = unpacked(channel, packed)
        layout = "<II" if channel.encoding != "cdr" else "<4xiI" if data[1:2] == b"\1" else ">4xiI"
        with suppress(struct.error):
            seconds, nanoseconds = struct.unpack_from(layout, data)
            yield received_ns, seconds * SECOND_NS + nanoseconds
