"""A run that has ended, as Python sees it: its sensors as tables, and its interventions."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fusion_core.adapters.simulator import Verdict
from fusion_core.analysis.interventions import Intervention
from fusion_core.analysis.streams import Stream, merged
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError, choices
from fusion_core.profile.profile import Profile

if TYPE_CHECKING:
    from pandas import DataFrame


class Run:
    """The inputs and outputs of one run. They lie in files, and are read when they are asked for.

    `plugins` are those that ran, if that is known.
    """

    def __init__(
        self,
        name: str,
        profile: Profile,
        origin_ns: int,
        streams: Sequence[Stream],
        locate: Callable[[str], Path],
        interventions: Sequence[Intervention],
        plugins: Sequence[str] = (),
        criteria: Sequence[Verdict] = (),
    ) -> None:
        self.name = name
        self.origin_ns = origin_ns
        """From when its seconds count."""
        self.criteria = list(criteria)
        """A scenario's, each with `measure`, `value`, `margin` and `passes`."""
        self._actuators = list(profile.actuators)
        self._streams = streams
        self._locate = locate
        self._interventions = interventions
        self._plugins = plugins

    def __repr__(self) -> str:
        return f"<Run {self.name}: {', '.join(self.sensors)}>"

    @property
    def sensors(self) -> list[str]:
        """The names of its sensors, results, requests and decisions."""
        return sorted({each.sensor for each in self._streams})

    def reports(self, sensor: str) -> Iterator[DataContainer]:
        """Yields a sensor's reports in the order in which they arrived. Raises UserError."""
        streams = [each for each in self._streams if each.sensor == sensor]
        prefix, dot, actuator = sensor.partition(".")
        is_silent_actuator = actuator in self._actuators and prefix + dot in (
            topics.ACTUATOR_PREFIX,
            topics.REQUEST_PREFIX,
        )
        if not (streams or is_silent_actuator):
            raise UserError(
                f"{self.name} has no sensor '{sensor}'. {choices(sensor, self.sensors)}"
            )
        return (report for *_, report in merged(streams, self._locate))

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

        A name that is not known raises UserError, so that no test passes by a typing error.
        """
        for what, name, known in (
            ("plugin", function, self._plugins),
            ("actuator", actuator, self._actuators),
        ):
            if name is not None and name not in known:
                raise UserError(f"{self.name} has no {what} '{name}'. {choices(name, known)}")
        return [
            each
            for each in self._interventions
            if function in (None, each.function)
            and actuator in (None, each.actuator)
            and each.end_s >= from_s
            and each.start_s <= to_s
        ]
