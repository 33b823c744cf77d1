"""Puts into words what went wrong with the intake since the last look."""

from collections.abc import Callable, Mapping

from fusion_core.adapters.receiver import Receiver
from fusion_core.clock import SECOND_NS
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.data.topics import REQUEST_PREFIX
from fusion_core.store.dcdb import DCDB
from fusion_core.store.summary import Counts

# Fewer reports than this, all far from the clock, may be chance.
_MIN_FOR_AN_OFFSET = 3
# A sensor that is always later than this is not slow, but on another clock.
_MAX_DELAY_NS = 5 * SECOND_NS


class TopicWarnings:
    """Tells of lost, foreign and malformed messages, and of a sensor with several senders."""

    def __init__(self, receivers: Mapping[str, Receiver]) -> None:
        self._receivers = receivers
        self._told: dict[str, int] = {}
        self._numbers: dict[tuple[str, str, int], int] = {}
        self._mixed: set[str] = set()

    def news(self) -> list[str]:
        totals = {}
        for topic, receiver in self._receivers.items():
            totals[f"on {topic} were lost on the way"] = receiver.lost
            totals[f"on {topic} were of another run and dropped"] = receiver.foreign
            totals[f"on {topic} were malformed and skipped"] = receiver.malformed
        news = self._increases(totals)
        for topic, receiver in self._receivers.items():
            if receiver.last_fault:
                news.append(f"The last malformed message on {topic}: {receiver.last_fault}.")
                receiver.last_fault = ""
        return news + self._mixed_senders()

    def _increases(self, totals: Mapping[str, int]) -> list[str]:
        news = []
        for what, total in totals.items():
            if (more := total - self._told.get(what, 0)) > 0:
                news.append(f"{more:,} reports {what}; {total:,} so far.")
                self._told[what] = total
        return news

    def _mixed_senders(self) -> list[str]:
        numbers = {key: n for each in self._receivers.values() for key, n in each.numbers().items()}
        active: dict[str, list[str]] = {}
        for key, number in numbers.items():
            # Any number of plugins may ask for one actuator.
            if self._numbers.get(key, number) != number and not key[0].startswith(REQUEST_PREFIX):
                active.setdefault(key[0], []).append(key[1])
        self._numbers = numbers
        mixed = {sensor: sources for sensor, sources in active.items() if len(set(sources)) > 1}
        told, self._mixed = self._mixed, set(mixed)
        return [
            f"'{sensor}' comes from several senders at once, and is mixed: {', '.join(sources)}."
            for sensor, sources in mixed.items()
            if sensor not in told
        ]


class IntakeWarnings(TopicWarnings):
    """Also tells of what the store has refused, and of stamps that are far from the clock."""

    def __init__(
        self, store: DCDB, receivers: Mapping[str, Receiver], stale: Callable[[], int] = lambda: 0
    ) -> None:
        super().__init__(receivers)
        self._stale = stale
        self._stale_told = 0
        self._store = store
        self._judged: dict[str, Counts] = {}
        self._off_clock: set[str] = set()

    def news(self) -> list[str]:
        news = []
        totals = {f"of sensors past the limit of {MAX_SENSORS} were refused": self._store.refused}
        for summary in self._store.sensors():
            sensor, counts = summary.sensor, summary.counts
            if self._has_left_clock(sensor, counts):
                news.append(offset_message(sensor, counts))
            if sensor not in self._off_clock:
                totals[f"of '{sensor}' were stamped ahead of the clock and dropped"] = counts.wild
        if (stale := self._stale()) > self._stale_told:
            self._stale_told = stale
            news.append(f"{stale:,} stale reports were ignored so far, as the system is armed.")
        return news + self._increases(totals) + super().news()

    def _has_left_clock(self, sensor: str, counts: Counts) -> bool:
        before = self._judged.get(sensor, Counts())
        received = counts.received - before.received
        if received < _MIN_FOR_AN_OFFSET:
            return False
        self._judged[sensor] = counts
        if counts.far - before.far < received:
            self._off_clock.discard(sensor)
            return False
        is_new = sensor not in self._off_clock
        self._off_clock.add(sensor)
        return is_new


def is_only_slow(counts: Counts) -> bool:
    return -_MAX_DELAY_NS < counts.far_by_ns < 0


def offset_message(sensor: str, counts: Counts) -> str:
    if is_only_slow(counts):
        late_s = -counts.far_by_ns / SECOND_NS
        return (
            f"Every report of '{sensor}' arrives about {late_s:.1f} s after its stamp. If the "
            "stamps are right, leave them. Only if its sender's clock is behind, set that right, "
            f"or give the sensor 'delay: {-late_s:.1f}'."
        )
    side = "ahead of" if counts.far_by_ns > 0 else "behind"
    return (
        f"Every report of '{sensor}' is stamped about {abs(counts.far_by_ns) / SECOND_NS:,.1f} s "
        f"{side} the run's clock. If its sender has a clock of its own, put 'stamps: arrival' in "
        "the profile. Beside `ros2 bag play --clock`, launch with use_sim_time:=true."
    )
