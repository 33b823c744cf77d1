"""One CAN frame, whatever it came from."""

from typing import NamedTuple


class Frame(NamedTuple):
    stamp_ns: int
    channel: str
    id: int
    is_extended: bool
    data: bytes

    @property
    def label(self) -> str:
        return f"{self.channel} id 0x{self.id:0{8 if self.is_extended else 3}X}"
