"""The CAN frame that all buses, logs and topics are converted to."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from fusion_core.adapters import Findings


class Frame(NamedTuple):
    """One CAN data frame, classic or FD, with its time and bus."""

    stamp_ns: int
    channel: str
    id: int
    is_extended: bool
    data: bytes

    @property
    def label(self) -> str:
        """Its bus and id, for messages to the user."""
        return f"{bus_name(self.channel)} id 0x{self.id:0{8 if self.is_extended else 3}X}"


# Makes a frame of a tuple of its fields, in a third of the constructor's time.
frame_of: Callable[[tuple[Any, ...]], Frame] = partial(tuple.__new__, Frame)


def bus_name(channel: str) -> str:
    """Names a bus for the user, to whom a bare number would mean nothing."""
    return f"channel {channel}" if channel.isdecimal() else channel


def count_error_frame(findings: Findings, channel: str, location: str = "") -> None:
    findings.skip(f"error frames on {bus_name(channel)}", location)


def count_remote_frame(findings: Findings, channel: str) -> None:
    findings.leave(f"remote frames on {bus_name(channel)}")


def from_python_can(message: Any, channel: str, findings: Findings) -> Frame | None:
    """Converts a python-can message. Counts an error or remote frame, and returns None."""
    if message.is_error_frame:
        count_error_frame(findings, channel)
    elif message.is_remote_frame:
        count_remote_frame(findings, channel)
    else:
        # A float holds today's time to a quarter of a microsecond; the rest would be noise.
        stamp_ns = round(message.timestamp * 1e6) * 1000
        data = bytes(message.data)
        return Frame(stamp_ns, channel, message.arbitration_id, message.is_extended_id, data)
    return None
