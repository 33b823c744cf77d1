"""Notices another J1939 node that sends from one of our source addresses."""

import time

from rtmaps_bridge.can.frame import Frame
from rtmaps_bridge.can.pgn import ANY_SENDER, sender_of

# Every node sends something at least once a second, if only its diagnostic state.
LISTEN_S = 1.2
# A node that has been silent this long has left the bus.
_GONE_AFTER_S = 5.0


class AddressConflictCheck:
    """Detects conflicts over the J1939 source addresses that we send from.

    An ECU cannot tell two senders on one address apart, and their counters disagree.
    """

    def __init__(self) -> None:
        self.ours: set[int] = set()
        # For each of our addresses, another node's last frame from it, and when that came.
        self._heard: dict[int, tuple[Frame, float]] = {}

    def use(self, address: int) -> None:
        """Registers an address that we send from."""
        if address != ANY_SENDER:
            self.ours.add(address)

    def take(self, frame: Frame) -> None:
        """Checks a frame that another node has sent."""
        if frame.is_extended and sender_of(frame.id) in self.ours:
            self._heard[sender_of(frame.id)] = frame, time.monotonic()

    def conflicts(self) -> list[str]:
        """Returns a message for each of our addresses that another node has used lately."""
        since = time.monotonic() - _GONE_AFTER_S
        return [
            f"Another node on {frame.channel} sends from our source address 0x{address:02X}. "
            "Take it off the bus, or give the actuator another 'address'."
            for address, (frame, heard) in self._heard.copy().items()
            if heard > since
        ]
