"""What a run knew at one time, read from its bag by seeking."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from fusion_core.adapters.indexed_recording import EARLIEST_NS, Selection
from fusion_core.analysis.recent_reports import KEPT_NS, RecentReports
from fusion_core.analysis.run_reader import RunReader
from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.wire.codec import Codec
from fusion_core.wire.parser import MalformedError

# In a live recording, a report may stand after what it caused.
_MAX_DISORDER_NS = SECOND_NS
# The plugins of a profile have all started by then.
_START_UP_NS = 30 * SECOND_NS
# A step back holds this much of the wanted sensors in memory at most.
_LONGEST_STEP_NS = 120 * SECOND_NS


class Wanted(NamedTuple):
    """A sensor's reports: if these are given, only those with this key, and from this source."""

    sensor: str
    key: str = ""
    source: str = ""

    def fits(self, report: DataContainer) -> bool:
        return (not self.key or self.key in report) and self.source in ("", report.source)


class Moment(RecentReports):
    """Holds a run's last seconds before one time, and fetches older reports that are asked for."""

    def __init__(self, run: RunReader, at_ns: int) -> None:
        super().__init__(run.span.origin_ns)
        self.at_ns = at_ns
        self.first_ns = at_ns - KEPT_NS
        """All that arrived from then on has been read."""
        self._run = run
        self._decode = Codec().decode
        self._arrived: dict[str, list[DataContainer]] = {}
        for topic, arrival_ns, report in run.read(
            Selection(self.first_ns, at_ns + _MAX_DISORDER_NS)
        ):
            self.add(topic, arrival_ns, report)
            if arrival_ns <= at_ns:
                self._arrived.setdefault(report.sensor, []).append(report)
        self.introductions = self._introductions()
        """The last of each plugin that had been introduced by then."""

    def arrived(self, wanted: Wanted) -> list[DataContainer]:
        """Those that came in the last seconds, in the order of their stamps."""
        reports = filter(wanted.fits, self._arrived.get(wanted.sensor, ()))
        return sorted(reports, key=lambda each: each.stamp_ns)

    def sent_by(self, plugin: str) -> list[DataContainer]:
        """The plugin's last report under each name, of those that came in the last seconds."""
        sensors = [each for each in self._arrived if each != topics.PLUGIN_PREFIX + plugin]
        return [e for sensor in sensors for e in self.arrived(Wanted(sensor, source=plugin))[-1:]]

    def earlier(
        self, wanted: Collection[Wanted], first_ns: int = EARLIEST_NS, last_ns: int | None = None
    ) -> dict[Wanted, DataContainer]:
        """Finds the last of each that arrived before the last seconds, by stepping back."""
        lacking, found = set(wanted), {}
        first_ns = max(first_ns, self._run.first_ns)
        last_ns, step_ns = (
            min(self.first_ns - 1, self.first_ns if last_ns is None else last_ns),
            KEPT_NS,
        )
        while lacking and last_ns >= first_ns:
            sensors = {each.sensor for each in lacking}
            selection = Selection(max(last_ns - step_ns, first_ns), last_ns, sensors)
            for _, _, envelope, data in reversed(list(self._run.undecoded(selection))):
                for each in [e for e in lacking if e.sensor == envelope.sensor]:
                    with suppress(MalformedError):
                        if each.fits(report := self._decode(data)):
                            found[each] = report
                            lacking.remove(each)
            last_ns, step_ns = selection.first_ns - 1, min(2 * step_ns, _LONGEST_STEP_NS)
        return found

    def introduce(self, plugin: str) -> bool:
        """Looks through all of the past for a plugin. Returns whether it had been introduced."""
        if plugin not in self.introductions:
            for found in self.earlier([Wanted(topics.PLUGIN_PREFIX + plugin, "class")]).values():
                self.introductions[plugin] = found
        return plugin in self.introductions

    def until(self, sensor: str, stamp_ns: int) -> Iterator[DataContainer]:
        yield from super().until(sensor, stamp_ns)
        plugin = sensor.removeprefix(topics.PLUGIN_PREFIX)
        if plugin != sensor and self.introduce(plugin):
            yield self.introductions[plugin]

    def find(self, sensor: str, stamp_ns: int, number: int) -> DataContainer | None:
        found = super().find(sensor, stamp_ns, number)
        if found or stamp_ns > self.first_ns + 2 * _MAX_DISORDER_NS:
            return found
        then = RecentReports()
        for each in self._run.read(
            Selection(stamp_ns - _MAX_DISORDER_NS, stamp_ns + KEPT_NS - 1, [sensor])
        ):
            then.add(*each)
        self.results |= then.results
        return then.find(sensor, stamp_ns, number)

    def _introductions(self) -> dict[str, DataContainer]:
        """One that takes no step is introduced only at its start, and one that fails at its end."""
        head = Selection(
            last_ns=min(self._run.span.start_ns + _START_UP_NS, self.first_ns),
            topics=[topics.PLUGINS],
        )
        names = {envelope.sensor for _, _, envelope, _ in self._run.undecoded(head)}
        found = list(
            self.earlier([Wanted(each, "class") for each in names - self._arrived.keys()]).values()
        )
        found += [
            reports[-1]
            for sensor, reports in self._arrived.items()
            if sensor == topics.PLUGIN_PREFIX + reports[-1].source and "class" in reports[-1]
        ]
        return {each.source: each for each in found}
