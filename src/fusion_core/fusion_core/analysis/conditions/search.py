"""Finds the stretches of a drive in which a condition holds."""

import math
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.stretch import WHOLE, RunSpan, Stretch
from fusion_core.analysis.conditions.evaluation import compile_condition
from fusion_core.analysis.conditions.signal import Signal
from fusion_core.analysis.conditions.syntax import Constant, Name, Node, Operation, walk
from fusion_core.analysis.validity import LONGEST_LIFE_NS
from fusion_core.clock import SECOND_NS
from fusion_core.data.topics import ACTUATOR_PREFIX
from fusion_core.errors import choices
from fusion_core.profile.profile import Profile

# From when, and until when.
_Found = tuple[int, int]


class Search:
    """Searches one drive, of which it decodes only the sensors that the condition names.

    Times are those of arrival, as for `--from` and `--to`. Raises UserError.
    """

    def __init__(self, tree: Node, path: Path, profile: Profile, stretch: Stretch = WHOLE) -> None:
        self._tree = tree
        self._path = path
        self._profile = profile
        self._stretch = stretch
        self._names = list(dict.fromkeys(e.name for e in walk(tree) if isinstance(e, Name)))
        self._signals = self._new_signals()

    def stretches(self) -> list[tuple[float, float]]:
        """Gives each one's start and end, in seconds into the run."""
        from_s, lead_in_s = self._stretch.from_s or 0.0, LONGEST_LIFE_NS / SECOND_NS
        source = self._open(from_s - lead_in_s)
        if from_s > lead_in_s and not source.can_seek:
            source, lead_in_s = self._open(0.0), math.inf
        while True:
            with np.errstate(all="ignore"):
                found, is_primed = self._scan(source)
            # A state that is stored on change may be from any time before.
            if is_primed or from_s - lead_in_s <= (source.start_ns - source.origin_ns) / SECOND_NS:
                break
            lead_in_s *= 8
            source, self._signals = self._open(from_s - lead_in_s), self._new_signals()
        self._source, origin_ns = source, source.origin_ns
        RunSpan(origin_ns, source.start_ns, source.reached_ns).refuse_outside(
            self._path, self._stretch
        )
        first_ns = max(self._stretch.bounds_ns(origin_ns)[0], source.start_ns)
        return [
            ((max(start_ns, first_ns) - origin_ns) / SECOND_NS, (end_ns - origin_ns) / SECOND_NS)
            for start_ns, end_ns in found
            if end_ns > first_ns or start_ns >= first_ns
        ]

    def unknown_names(self) -> list[str]:
        """After the search: the names that were not met."""
        return [name for name, signal in self._signals.items() if not signal.is_known]

    def why_unknown(self, name: str) -> str:
        """Says what is wrong with a name that was not met. Empty if it may well be right."""
        signal, doubts = self._signals[name], self._source.findings.doubts
        if signal.keys_seen:
            sensor, keys = max(signal.keys_seen.items(), key=lambda each: len(each[0]))
            key = signal.readings[sensor]
            # Such as `lead`, which has its other keys only while there is one.
            if list(keys) == ["present"] and not get_close_matches(key, keys):
                return ""
            return f"'{sensor}' has no key '{key}'. {choices(key, keys)}"
        known = set(self._source.sensor_names())
        if known & signal.readings.keys():
            return ""
        known |= {ACTUATOR_PREFIX + each for each in self._profile.actuators}
        if name in known:
            return f"'{name}' is a sensor. Add one of its keys, which `fusion inspect` lists."
        near = [each for each in signal.readings if get_close_matches(each, known, cutoff=0.8)]
        sensor = (near or list(signal.readings))[-1]
        return " ".join(
            [f"there is no sensor '{sensor}'. {choices(sensor, sorted(known))}", *doubts]
        )

    def texts_compared(self) -> Iterator[tuple[str, str, set[str]]]:
        """After the search: each name that is compared with a text, that text, and those it had."""
        for node in walk(self._tree):
            if isinstance(node, Operation) and node.operator in ("==", "!="):
                for one, other in node.operands, node.operands[::-1]:
                    if (
                        isinstance(one, Name)
                        and isinstance(other, Constant)
                        and isinstance(other.value, str)
                    ):
                        yield one.name, other.value, self._signals[one.name].texts

    def _new_signals(self) -> dict[str, Signal]:
        return {name: Signal(name, self._profile) for name in self._names}

    def _open(self, from_s: float) -> RecordedInput:
        sensors = {sensor for each in self._signals.values() for sensor in each.readings}
        stretch = Stretch(from_s if from_s > 0 else None, self._stretch.to_s)
        return RecordedInput(
            [self._path], self._profile, outputs=True, stretch=stretch, sensors=sensors
        )

    def _scan(self, source: RecordedInput) -> tuple[list[_Found], bool]:
        """Also tells whether each name had been heard of by the start of the stretch."""
        signals = list(self._signals.values())
        readers = {
            sensor: [each for each in signals if sensor in each.readings]
            for signal in signals
            for sensor in signal.readings
        }
        timeline = _Timeline(self._tree, self._signals)
        first_ns, start_ns, heard = None, 0, set()
        for arrival_ns, report in source:
            if first_ns is None:
                first_ns, start_ns = self._stretch.bounds_ns(source.origin_ns)[0], source.start_ns
            timeline.advance(arrival_ns, start_ns)
            for signal in readers[report.sensor]:
                if signal.take(arrival_ns, report):
                    timeline.recompile()
                if arrival_ns <= first_ns and signal.sensor:
                    heard.add(signal)
        timeline.advance(source.reached_ns, source.start_ns)
        return timeline.ended(), all(each in heard or each.is_command for each in signals)


class _Timeline:
    """Tests the condition once all reports of an instant are in, and whenever a value lapses."""

    def __init__(self, tree: Node, signals: dict[str, Signal]) -> None:
        self._tree = tree
        self._signals = signals
        self._found: list[_Found] = []
        self._now_ns: int | None = None
        self._since_ns: int | None = None
        self.recompile()

    def recompile(self) -> None:
        self._holds = compile_condition(self._tree, self._signals)

    def advance(self, to_ns: int, start_ns: int) -> None:
        """Moves on to the time of the next report. `start_ns` is when the drive began."""
        now_ns = min(start_ns, to_ns) if self._now_ns is None else self._now_ns
        self._now_ns = to_ns
        if to_ns <= now_ns:
            return
        self._test(now_ns)
        lapses = [
            (until_ns, signal)
            for signal in self._signals.values()
            if signal.is_standing
            and signal.validity.sure_until_ns < to_ns
            and (until_ns := signal.validity.until_ns) < to_ns
        ]
        for lapse_ns, together in groupby(sorted(lapses, key=itemgetter(0)), itemgetter(0)):
            for _, signal in together:
                signal.lapse()
            self._test(int(lapse_ns))

    def ended(self) -> list[_Found]:
        end_ns = self._now_ns or 0
        self._test(end_ns)
        return self._found + ([] if self._since_ns is None else [(self._since_ns, end_ns)])

    def _test(self, now_ns: int) -> None:
        if not self._holds():
            if self._since_ns is not None and now_ns > self._since_ns:
                self._found.append((self._since_ns, now_ns))
            self._since_ns = None
        elif self._since_ns is None:
            goes_on = self._found and self._found[-1][1] == now_ns
            self._since_ns = self._found.pop()[0] if goes_on else now_ns
