"""A run that has ended, as Python sees it: its sensors as tables, and its interventions."""

import math
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import Verdict
from fusion_core.adapters.stretch import Stretch
from fusion_core.analysis.interventions import AllEpisodes, Intervention, is_shadow_request
from fusion_core.analysis.streams import Stream, merged
from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError, choices
from fusion_core.profile.profile import Profile

if TYPE_CHECKING:
    from pandas import DataFrame


class Source(Protocol):
    """Where a run's reports lie."""

    def sensors(self) -> Collection[str]: ...

    def reports(self, sensor: str) -> Iterator[DataContainer]: ...

    def plugins(self) -> Collection[str]: ...

    def interventions(self) -> Sequence[Intervention]: ...

    def span_ns(self) -> tuple[int, int]:
        """When it begins and ends."""


class Spooled:
    """The streams of a run that has just been played."""

    def __init__(
        self,
        streams: Sequence[Stream],
        locate: Callable[[str], Path],
        interventions: Sequence[Intervention],
        plugins: Collection[str],
        span_ns: tuple[int, int],
    ) -> None:
        self._span_ns = span_ns
        self._streams, self._locate = streams, locate
        self._interventions, self._plugins = interventions, plugins

    def sensors(self) -> Collection[str]:
        return {each.sensor for each in self._streams}

    def reports(self, sensor: str) -> Iterator[DataContainer]:
        streams = [each for each in self._streams if each.sensor == sensor]
        return (report for *_, report in merged(streams, self._locate))

    def plugins(self) -> Collection[str]:
        return self._plugins

    def interventions(self) -> Sequence[Intervention]:
        return self._interventions

    def span_ns(self) -> tuple[int, int]:
        return self._span_ns


class Recorded:
    """Recordings as they are, of which only the sensor that is asked for is decoded."""

    def __init__(self, paths: Sequence[Path], profile: Profile, stretch: Stretch) -> None:
        self._open = partial(RecordedInput, paths, profile, outputs=True, stretch=stretch)
        self._profile, self._stretch = profile, stretch
        self._whole = self._open(sensors=())
        self.origin_ns = self._whole.origin_ns

    def sensors(self) -> Collection[str]:
        return [each for each in self._names if not each.startswith(topics.PLUGIN_PREFIX)]

    def reports(self, sensor: str) -> Iterator[DataContainer]:
        return (report for _, report in self._open(sensors=[sensor]))

    def plugins(self) -> Collection[str]:
        prefix = topics.PLUGIN_PREFIX
        return [each.removeprefix(prefix) for each in self._names if each.startswith(prefix)]

    def interventions(self) -> Sequence[Intervention]:
        episodes, prefix = AllEpisodes(self._profile), topics.ACTUATOR_PREFIX
        sensors = [e for e in self._names if e.startswith(prefix) or is_shadow_request(e)]
        for arrival_ns, report in self._open(sensors=sensors):
            topic = topics.ACTUATORS if report.sensor.startswith(prefix) else topics.RESULTS
            episodes.take(topic, arrival_ns, report)
        return episodes.interventions(self.origin_ns)

    def span_ns(self) -> tuple[int, int]:
        first_ns, last_ns = self._stretch.bounds_ns(self.origin_ns)
        return max(first_ns, self._whole.start_ns), min(last_ns, self._passed.reached_ns)

    @property
    def _names(self) -> list[str]:
        return self._passed.sensor_names()

    @cached_property
    def _passed(self) -> RecordedInput:
        deque(self._whole, maxlen=0)
        return self._whole


class Run:
    """The inputs and outputs of one run. They lie in files, and are read when asked for."""

    def __init__(
        self,
        name: str,
        profile: Profile,
        origin_ns: int,
        source: Source,
        criteria: Sequence[Verdict] = (),
    ) -> None:
        self.name = name
        self.origin_ns = origin_ns
        """From when its seconds count."""
        self.criteria = list(criteria)
        """A scenario's, each with `measure`, `value`, `margin` and `passes`."""
        self._actuators = list(profile.actuators)
        self._source = source

    def __repr__(self) -> str:
        return f"<Run {self.name}>"

    @property
    def sensors(self) -> list[str]:
        """The names of its sensors, results, requests and decisions."""
        return sorted(self._source.sensors())

    def reports(self, sensor: str) -> Iterator[DataContainer]:
        """Yields a sensor's reports in the order in which they arrived. Raises UserError."""
        reports = self._source.reports(sensor)
        if first := next(reports, None):
            return chain([first], reports)
        prefixes = topics.ACTUATOR_PREFIX, topics.REQUEST_PREFIX
        if sensor not in (*self.sensors, *(p + name for p in prefixes for name in self._actuators)):
            raise UserError(
                f"{self.name} has no sensor '{sensor}'. {choices(sensor, self.sensors)}"
            )
        return reports

    def frame(self, sensor: str) -> "DataFrame":
        """A row for each report, or each object of an object list. `attrs["units"]` has units."""
        from fusion_core.analysis.frames import frame_of

        return frame_of(self.reports(sensor), self.origin_ns)

    def interventions(
        self,
        function: str | None = None,
        actuator: str | None = None,
        *,
        from_s: float = -math.inf,
        to_s: float = math.inf,
    ) -> list[Intervention]:
        """Those of this plugin and actuator that reach into this stretch, in the order of time.

        A name or stretch that the run lacks raises UserError, so that no test passes by a slip.
        """
        for what, name, known in (
            ("plugin", function, self._source.plugins() if function else ()),
            ("actuator", actuator, self._actuators),
        ):
            if name is not None and name not in known:
                raise UserError(f"{self.name} has no {what} '{name}'. {choices(name, known)}")
        first_s, last_s = ((each - self.origin_ns) / SECOND_NS for each in self._source.span_ns())
        if not max(from_s, first_s) <= min(to_s, last_s):
            raise UserError(
                f"{self.name} runs from {first_s:g} to {last_s:g} s, outside of that stretch."
            )
        return [
            each
            for each in self._source.interventions()
            if function in (None, each.function)
            and actuator in (None, each.actuator)
            and each.end_s >= from_s
            and each.start_s <= to_s
        ]
