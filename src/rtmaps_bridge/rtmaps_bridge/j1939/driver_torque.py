"""The torque that the driver's accelerator asks of the engine."""

import math
import time

from rtmaps_bridge.can.frame import Frame
from rtmaps_bridge.can.pgn import highest_valid, pgn_of, sender_of

# EEC1's second byte is the driver's demand (SPN 512), in percent from this offset.
_EEC1, _OFFSET = 61444, -125
# Five times the longest period seen in real logs.
_TRUSTED_S = 0.5


class DriverTorque:
    """Follows the driver's torque demand in EEC1, so that ours never undercuts it."""

    def __init__(self, engine: int) -> None:
        self._engine = engine
        self._latest = 0.0, -math.inf

    def take(self, frame: Frame) -> None:
        is_eec1 = frame.is_extended and pgn_of(frame.id) == _EEC1 and len(frame.data) > 1
        is_ours = is_eec1 and sender_of(frame.id) == self._engine
        if is_ours and -_OFFSET <= frame.data[1] <= highest_valid(8):
            self._latest = frame.data[1] + _OFFSET, time.monotonic()

    def percent(self, accelerator: float | None) -> float:
        """Returns the demand: the engine's own figure if it gives one, else the pedal's travel.

        With the pedal up, the engine's figure is that of the truck's own cruise control.
        """
        torque, heard = self._latest
        if accelerator != 0 and time.monotonic() - heard < _TRUSTED_S:
            return torque
        return 100 * (accelerator or 0.0)
