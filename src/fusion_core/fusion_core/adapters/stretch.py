"""A part of a run, in seconds into it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from fusion_core.clock import SECOND_NS, to_ns
from fusion_core.errors import UserError


@dataclass(frozen=True)
class Stretch:
    """What arrives from `from_s` to `to_s`, both included. None leaves that end open."""

    from_s: float | None = None
    to_s: float | None = None

    def __post_init__(self) -> None:
        for option, seconds in (("--from", self.from_s), ("--to", self.to_s)):
            if seconds is not None and not 0 <= seconds < math.inf:
                raise UserError(f"{option} needs seconds into the run, not {seconds:g}.")
        if self.to_s is not None and self.to_s <= (self.from_s or 0.0):
            raise UserError(f"--to {self.to_s:g} is not after --from {self.from_s or 0:g}.")

    def __bool__(self) -> bool:
        """Whether it leaves anything out."""
        return self.from_s is not None or self.to_s is not None

    def __str__(self) -> str:
        end = "the end" if self.to_s is None else f"{self.to_s:g} s"
        return f"from {self.from_s or 0:g} s to {end}"

    def bounds_ns(self, origin_ns: int) -> tuple[int, int]:
        """Its first and last time, in a run whose seconds count from `origin_ns`."""
        first_ns = 0 if self.from_s is None else origin_ns + to_ns(self.from_s)
        return first_ns, origin_ns + to_ns(math.inf if self.to_s is None else self.to_s)


WHOLE = Stretch()


class RunSpan(NamedTuple):
    """From when a run's seconds count, and the part of it that is at hand."""

    origin_ns: int
    start_ns: int
    end_ns: int

    def __str__(self) -> str:
        start_s, end_s = ((ns - self.origin_ns) / SECOND_NS for ns in (self.start_ns, self.end_ns))
        # Rounded inward, so that both may be given as they are shown.
        start_s, end_s = math.ceil(start_s * 1000) / 1000, math.floor(end_s * 1000) / 1000
        return f"begins at {start_s} s and ends at {max(start_s, end_s)} s"

    def refuse_outside(self, name: object, stretch: Stretch) -> None:
        """Raises UserError if the run that has this name shares no time with the stretch."""
        first_ns, last_ns = stretch.bounds_ns(self.origin_ns)
        if first_ns > self.end_ns or last_ns < self.start_ns:
            raise UserError(f"{name} holds no report {stretch}: it {self}.")
