"""The stretches of a run in which one plugin commanded one actuator."""

import math
from dataclasses import dataclass

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.topics import ACTUATOR_PREFIX

# A release that is shorter than this does not end an episode.
_PAUSE_NS = SECOND_NS // 2
MOST_EPISODES = 1000


@dataclass
class Episode:
    actuator: str
    plugin: str
    cause: str
    start_ns: int
    end_ns: int
    lowest: float
    highest: float
    unit: str

    @property
    def values(self) -> str:
        span = dict.fromkeys(f"{each + 0.0:.3g}" for each in (self.lowest, self.highest))
        return f"{' to '.join(span)} {self.unit}".rstrip()

    @property
    def what(self) -> str:
        return f"{self.actuator} by {self.plugin}{f' ({self.cause})' if self.cause else ''}"

    def times(self, start_ns: int) -> str:
        """Rounded inward, so that `fusion explain --at` finds the command at both."""
        first = math.ceil((self.start_ns - start_ns) / SECOND_NS * 100)
        last = max(math.floor((self.end_ns - start_ns) / SECOND_NS * 100), first)
        return f"{first / 100:.2f} to {last / 100:.2f} s"

    def line(self, start_ns: int) -> str:
        return f"{self.times(start_ns)}: {self.what}, {self.values}"


class Episodes:
    def __init__(self) -> None:
        self.all: list[Episode] = []
        self.more = 0
        self._open: dict[tuple[str, str, str], Episode] = {}

    def add(self, decision: DataContainer) -> Episode | None:
        """Gives the episode that it starts, if it starts one."""
        if not decision.get("winner"):
            return None
        stamp_ns, value = decision.stamp_ns, decision["value"]
        who = (
            decision.sensor.removeprefix(ACTUATOR_PREFIX),
            decision["winner"],
            str(decision.get("cause", "")),
        )
        episode = self._open.get(who)
        if episode and stamp_ns - episode.end_ns < _PAUSE_NS:
            episode.end_ns = stamp_ns
            episode.lowest, episode.highest = (
                min(episode.lowest, value),
                max(episode.highest, value),
            )
            return None
        self._open = {k: e for k, e in self._open.items() if stamp_ns - e.end_ns < _PAUSE_NS}
        unit = decision.units.get("value", "")
        episode = self._open[who] = Episode(*who, stamp_ns, stamp_ns, value, value, unit)
        if len(self.all) >= MOST_EPISODES:
            self.more += 1
            return None
        self.all.append(episode)
        return episode
