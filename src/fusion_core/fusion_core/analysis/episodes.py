"""Finds the stretches of a run in which one plugin commanded one actuator."""

from dataclasses import dataclass

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.topics import ACTUATOR_PREFIX

# A release that is shorter than this does not end an episode.
_MIN_PAUSE_NS = SECOND_NS // 2
MAX_EPISODES = 1000


@dataclass
class Episode:
    """A stretch of time in which one plugin commanded one actuator, for one cause."""

    actuator: str
    plugin: str
    cause: str
    start_ns: int
    end_ns: int
    lowest: float
    highest: float
    unit: str
    is_emergency: bool = False
    """Whether the gate took any of it for emergency braking."""

    @property
    def peak(self) -> float:
        """The commanded value that is furthest from zero."""
        return max(self.lowest, self.highest, key=abs)

    @property
    def values(self) -> str:
        """The range of the commanded value as text, such as '-6 to -2 m/s^2'."""
        span = dict.fromkeys(f"{each + 0.0:.3g}" for each in (self.lowest, self.highest))
        return f"{' to '.join(span)} {self.unit}".rstrip()

    @property
    def what(self) -> str:
        """The actuator, the plugin and the cause as text."""
        return f"{self.actuator} by {self.plugin}{f' ({self.cause})' if self.cause else ''}"

    def seconds(self, start_ns: int) -> tuple[float, float]:
        """Its start and end in seconds after `start_ns`.

        They are rounded inward, so that `fusion explain --at` finds the command at both.
        """
        first = -((start_ns - self.start_ns) * 100 // SECOND_NS)
        return first / 100, max((self.end_ns - start_ns) * 100 // SECOND_NS, first) / 100

    def line(self, start_ns: int) -> str:
        """Describes it in one line, with its times counted from `start_ns`."""
        first_s, last_s = self.seconds(start_ns)
        return f"{first_s:.2f} to {last_s:.2f} s: {self.what}, {self.values}"


class Episodes:
    """Groups the gate's decisions into episodes. Those past `most` are only counted."""

    def __init__(self, most: float = MAX_EPISODES) -> None:
        self._most = most
        self.all: list[Episode] = []
        self.more = 0
        self._open: dict[tuple[str, str, str], Episode] = {}

    def add(self, decision: DataContainer) -> Episode | None:
        """Takes the gate's next decision, and returns the episode that it starts, if any."""
        if not decision.get("winner"):
            return None
        stamp_ns, value = decision.stamp_ns, decision["value"]
        key = (
            decision.sensor.removeprefix(ACTUATOR_PREFIX),
            decision["winner"],
            str(decision.get("cause", "")),
        )
        episode, is_emergency = self._open.get(key), decision.get("emergency") is True
        if episode and stamp_ns - episode.end_ns < _MIN_PAUSE_NS:
            episode.end_ns = stamp_ns
            if value < episode.lowest:
                episode.lowest = value
            elif value > episode.highest:
                episode.highest = value
            episode.is_emergency |= is_emergency
            return None
        self._open = {k: e for k, e in self._open.items() if stamp_ns - e.end_ns < _MIN_PAUSE_NS}
        unit = decision.units.get("value", "")
        episode = self._open[key] = Episode(
            *key, stamp_ns, stamp_ns, value, value, unit, is_emergency
        )
        if len(self.all) >= self._most:
            self.more += 1
            return None
        self.all.append(episode)
        return episode
