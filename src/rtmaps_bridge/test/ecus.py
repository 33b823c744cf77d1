"""A model of a truck's brakes and engine, which reads frames by the layouts alone.

Neither has a timeout, so whatever they were last told stands for ever.
"""

from typing import NamedTuple

XBR, TSC1 = 0x0C040B2A, 0x0C00002A
TORQUE, LIMIT = 2, 3


class Brakes(NamedTuple):
    demand: float | None = None
    priority: int = 3
    uses_retarder: bool = False


class Engine(NamedTuple):
    mode: int = 0
    torque: int | None = None
    priority: int | None = None
    purpose: int | None = None


class Ecus:
    def __init__(self):
        self.brakes, self.engine, self.is_down = Brakes(), Engine(), False
        self.now_ms = 0
        self.heard = []
        """The time of each frame, and the state that it left its ECU in."""
        self._counts = {XBR: 0, TSC1: 0}

    def send(self, frame_id, is_extended, data, is_fd):
        if self.is_down:
            raise OSError("No buffer space available")
        assert (is_extended, len(data), is_fd) == (True, 8, False)
        counter, checksum = data[7] & 15, data[7] >> 4
        total = sum(data[:7]) + counter + sum(frame_id.to_bytes(4, "little"))
        if frame_id == XBR:
            assert (counter, checksum) == (self._counts[XBR] % 16, (total + total // 16) % 16)
            demand = round(int.from_bytes(data[:2], "little") / 2048 - 15.687, 2)
            mode = data[2] >> 4 & 3
            assert mode in (0, 2)
            self.brakes = state = Brakes(
                demand if mode else None, data[2] >> 2 & 3, data[2] & 3 == 2
            )
        else:
            assert counter == self._counts[TSC1] % 8
            assert checksum == (total + total // 8 + total // 64 % 4) % 8
            mode = data[0] & 3
            assert mode != LIMIT or data[1:3] == b"\xff\xfa", "the speed is limited too"
            asked = Engine(mode, data[3] - 125, data[0] >> 4 & 3, (data[4] >> 3) + 1)
            self.engine = state = asked if mode else Engine()
        self._counts[frame_id] += 1
        self.heard.append((self.now_ms, state))

    def times_ms(self, ecu):
        return [ms for ms, state in self.heard if isinstance(state, ecu)]
