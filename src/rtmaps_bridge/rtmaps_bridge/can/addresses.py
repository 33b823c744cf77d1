"""Notices another J1939 node on one of our source addresses, and leaves the address to it."""

from collections.abc import Mapping

from fusion_core import DataContainer
from rtmaps_bridge.can.frame import Frame
from rtmaps_bridge.can.pgn import ANY_SENDER, sender_of

# Every node sends something at least once a second, if only its diagnostic state.
LISTEN_S = 1.2


class AddressConflictCheck:
    """Detects conflicts over the J1939 source addresses that we send from.

    An ECU cannot tell two senders on one address apart, and their counters disagree. A conflict
    lasts for the rest of the run, so that no command comes back by surprise.
    """

    def __init__(self) -> None:
        self.ours: set[int] = set()
        self.taken: dict[int, str] = {}
        """Each of our addresses that another node has sent from, with the channel."""

    def use(self, address: int) -> None:
        """Registers an address that we send from."""
        if address != ANY_SENDER:
            self.ours.add(address)

    def take(self, frame: Frame) -> None:
        """Checks a frame that another node has sent."""
        if frame.is_extended and sender_of(frame.id) in self.ours:
            self.taken[sender_of(frame.id)] = frame.channel

    def conflicts(self) -> list[str]:
        """Returns a message for each of our addresses that another node has used."""
        return [_conflict(address, channel) for address, channel in self.taken.copy().items()]


class AddressGuard:
    """Picks the commands that one output may send from its source address.

    Once another node has the address, only those pass whose loss would be the greater danger:
    warnings, emergency braking, and the rest of a braking that is under way.
    """

    def __init__(self, check: AddressConflictCheck, address: int) -> None:
        check.use(address)
        self._check = check
        self._address = address
        self._is_braking = False

    @property
    def is_taken(self) -> bool:
        return self._address in self._check.taken

    def admit(self, commands: Mapping[str, DataContainer]) -> Mapping[str, DataContainer]:
        """Takes the commands in force, by actuator, and returns those that may go out."""
        if self.is_taken:
            commands = {name: each for name, each in commands.items() if self._is_vital(name, each)}
        self._is_braking = "acceleration" in commands and commands["acceleration"]["demand"] < 0
        return commands

    def faults(self) -> list[str]:
        """Returns the conflict and what follows from it, as a text for the health."""
        if not self.is_taken:
            return []
        conflict = _conflict(self._address, self._check.taken[self._address])
        return [f"{conflict} Until it is armed anew, only warnings and emergency braking go out."]

    def _is_vital(self, actuator: str, command: DataContainer) -> bool:
        if actuator == "acceleration":
            return bool(command["demand"] < 0 and (self._is_braking or command.get("emergency")))
        return actuator == "warning"


def _conflict(address: int, channel: str) -> str:
    return (
        f"Another node on {channel} sends from our source address 0x{address:02X}. "
        "Take it off the bus, or give the actuator another 'address'."
    )
