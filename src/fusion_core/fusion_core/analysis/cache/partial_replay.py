"""Runs some plugins on a decoded input, while the others' recorded outputs are played to them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fusion_core.analysis.cache.traces import DecodedInput
from fusion_core.analysis.streams import ROUND_SHIFT, Stream, Timed, merged
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.replay import REPORTS_BETWEEN_PROGRESS, LockstepRun, Options, Sink
from fusion_core.engine.scheduling.task import Task
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile


class Part(NamedTuple):
    """Which part of a run is replayed."""

    sensors: Collection[str] | None
    """Those that are fed or played. None stands for all."""
    has_gate: bool = True
    from_ns: int = 0


class PartialReplay(LockstepRun):
    """Feeds a part of a decoded input. The sinks get only what is made.

    Each of `plugins`, in the order of their turns, runs or has its streams played. An output that
    is played leaves in the very turn in which it was made.
    """

    def __init__(
        self,
        decoded: DecodedInput,
        profile: Profile,
        plugins: Iterable[PluginSpec | Sequence[Stream]],
        part: Part,
        locate: Callable[[str], Path],
        sinks: Sequence[Sink],
        options: Options,
    ) -> None:
        super().__init__(profile, sinks, options)
        self.withheld: set[str] = set()
        """The sensors that a whole replay may have stored, and this one does not."""
        self._part = part
        first_ns = max(decoded.ticks[0], part.from_ns)
        self._ticks = [first_ns, *(each for each in decoded.ticks if each > first_ns)]
        self._inputs = merged(self._in_part(decoded.streams), locate, first_ns)
        self.engine.store.inputs.update(each.sensor for each in decoded.streams)
        for plugin in plugins:
            if isinstance(plugin, PluginSpec):
                self.host.add(plugin)
            elif streams := self._in_part(plugin):
                task = self.lockstep.new_task()
                task.start("", partial(self._send_in_turn, task, merged(streams, locate, first_ns)))
        if part.has_gate:
            self.engine.add_gate()
        else:
            self.withheld.update(topics.ACTUATOR_PREFIX + name for name in profile.actuators)

    def _in_part(self, streams: Sequence[Stream]) -> list[Stream]:
        sensors, has_gate, _ = self._part
        chosen = []
        for each in streams:
            if each.topic == topics.REQUESTS:
                chosen += [each] if has_gate else []
            elif sensors is None or each.sensor in sensors:
                chosen.append(each)
            else:
                self.withheld.add(each.sensor)
        return chosen

    def _send_in_turn(self, task: Task, outputs: Iterator[Timed]) -> None:
        lockstep, send = self.lockstep, self.engine.send_as_plugin
        for time_ns, order, topic, report in outputs:
            while (self._now_ns() or 0, lockstep.round) < (time_ns, order >> ROUND_SHIFT):
                task.park(time_ns)
            send(topic, report)

    def _feed(self) -> Iterator[float]:
        first_ns, last_ns = self._ticks[0], self._ticks[-1]
        ticks, store = self._ticks[::-1], self.engine.store
        advance, insert = self.lockstep.advance, store.insert_many
        for number, (arrival_ns, _, _, report) in enumerate(self._inputs):
            while ticks and ticks[-1] <= arrival_ns:
                self._advance(ticks.pop())
            advance(arrival_ns)
            insert((report,))
            if number % REPORTS_BETWEEN_PROGRESS == 0:
                yield (arrival_ns - first_ns) / (last_ns - first_ns or 1)
        while ticks:
            self._advance(ticks.pop())
        self.lockstep.settle()
        # The health looks among all sensors' names for what a mistyped one may mean.
        store.restore(DataContainer(sensor, last_ns, {}) for sensor in sorted(self.withheld))
        yield 1.0
