"""Runs some plugins on a decoded input, while the others' recorded outputs are played to them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from fusion_core.analysis.cache.traces import DecodedInput, Trace
from fusion_core.analysis.streams import ROUND_SHIFT, Stream, Timed, merged
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.replay import REPORTS_BETWEEN_PROGRESS, LockstepRun, Options, Sink
from fusion_core.engine.scheduling.task import Task
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile


class PartialReplay(LockstepRun):
    """Feeds only the `needed` sensors, or all if that is None. The sinks get no input.

    Each of `plugins`, in the order of their turns, runs or is played from its trace. An output
    that is played leaves in the very turn in which it was made.
    """

    def __init__(
        self,
        decoded: DecodedInput,
        profile: Profile,
        plugins: Mapping[str, PluginSpec | Trace],
        needed: Collection[str] | None,
        locate: Callable[[str], Path],
        sinks: Sequence[Sink],
        options: Options,
    ) -> None:
        super().__init__(profile, sinks, options)
        self.withheld: set[str] = set()
        """The sensors that a whole replay would have stored, and this one does not."""
        self._needed = needed
        self._ticks = decoded.ticks
        self._inputs = merged(self._those_needed(decoded.streams), locate)
        self.engine.store.inputs.update(each.sensor for each in decoded.streams)
        for plugin in plugins.values():
            if isinstance(plugin, PluginSpec):
                self.host.add(plugin)
            elif streams := self._those_needed(plugin.streams):
                task = self.lockstep.new_task()
                task.start("", partial(self._send_in_turn, task, merged(streams, locate)))
        self.engine.add_gate()

    def _those_needed(self, streams: Sequence[Stream]) -> list[Stream]:
        needed = []
        for each in streams:
            if each.topic == topics.REQUESTS or self._needed is None or each.sensor in self._needed:
                needed.append(each)
            else:
                self.withheld.add(each.sensor)
        return needed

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
