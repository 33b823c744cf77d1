"""Follows a condition as reports stream past, and notes the stretches in which it holds."""

from collections.abc import Callable, Collection, Iterator
from difflib import get_close_matches
from itertools import groupby
from operator import itemgetter

from fusion_core.analysis.conditions.evaluation import compile_condition
from fusion_core.analysis.conditions.signal import Signal
from fusion_core.analysis.conditions.syntax import Constant, Name, Node, Operation, walk
from fusion_core.data.container import DataContainer
from fusion_core.data.topics import ACTUATOR_PREFIX
from fusion_core.errors import choices
from fusion_core.profile.profile import Profile

# From when, and until when.
Found = tuple[int, int]


def names_in(tree: Node) -> list[str]:
    return list(dict.fromkeys(each.name for each in walk(tree) if isinstance(each, Name)))


class Watch:
    """Tests the condition once all reports of an instant are in, and whenever a value lapses.

    Its methods raise ConditionError.
    """

    def __init__(self, tree: Node, profile: Profile) -> None:
        self.signals = {name: Signal(name, profile) for name in names_in(tree)}
        signals = self.signals.values()
        self.readers = {
            sensor: [each for each in signals if sensor in each.readings]
            for signal in signals
            for sensor in signal.readings
        }
        """For each sensor that a name may mean, the signals that follow it."""
        self.heard_ns: dict[Signal, int] = {}
        """When each signal's key first came."""
        self._tree = tree
        self._profile = profile
        self._found: list[Found] = []
        self._now_ns: int | None = None
        self._since_ns: int | None = None
        self._holds = compile_condition(tree, self.signals)

    def take(self, arrival_ns: int, report: DataContainer, start_ns: int) -> None:
        """Takes a report of one of the `readers`' sensors. `start_ns` is when the drive began."""
        self.advance(arrival_ns, start_ns)
        for signal in self.readers[report.sensor]:
            if signal.take(arrival_ns, report):
                self._holds = compile_condition(self._tree, self.signals)
                self.heard_ns.setdefault(signal, arrival_ns)

    def lapse(self, now_ns: int, sensor: str, start_ns: int) -> None:
        """Lets go of the values of one of the `readers`' sensors, without waiting for silence."""
        self.advance(now_ns, start_ns)
        for signal in self.readers[sensor]:
            if signal.sensor == sensor:
                signal.lapse()

    def advance(self, to_ns: int, start_ns: int) -> None:
        """Moves on to a time, before the reports that arrive then."""
        now_ns = min(start_ns, to_ns) if self._now_ns is None else self._now_ns
        self._now_ns = to_ns
        if to_ns <= now_ns:
            return
        self._test(now_ns)
        lapses = [
            (until_ns, signal)
            for signal in self.signals.values()
            if signal.is_standing
            and signal.validity.sure_until_ns < to_ns
            and (until_ns := signal.validity.until_ns) < to_ns
        ]
        for lapse_ns, together in groupby(sorted(lapses, key=itemgetter(0)), itemgetter(0)):
            for _, signal in together:
                signal.lapse()
            self._test(int(lapse_ns))

    def ended(self) -> list[Found]:
        end_ns = self._now_ns or 0
        self._test(end_ns)
        return self._found + ([] if self._since_ns is None else [(self._since_ns, end_ns)])

    def unknown_names(self) -> list[str]:
        """At the end: the names that were not met."""
        return [name for name, signal in self.signals.items() if not signal.is_known]

    def why_unknown(
        self, name: str, sensors: Callable[[], Collection[str]], doubts: Collection[str] = ()
    ) -> str:
        """Says what is wrong with a name that was not met. Empty if it may well be right."""
        signal = self.signals[name]
        if signal.keys_seen:
            sensor, keys = max(signal.keys_seen.items(), key=lambda each: len(each[0]))
            key = signal.readings[sensor]
            # Such as `lead`, which has its other keys only while there is one.
            if list(keys) == ["present"] and not get_close_matches(key, keys):
                return ""
            return f"'{sensor}' has no key '{key}'. {choices(key, keys)}"
        known = set(sensors())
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
        """At the end: each name that is compared with a text, that text, and those it had."""
        for node in walk(self._tree):
            if isinstance(node, Operation) and node.operator in ("==", "!="):
                for one, other in node.operands, node.operands[::-1]:
                    if (
                        isinstance(one, Name)
                        and isinstance(other, Constant)
                        and isinstance(other.value, str)
                    ):
                        yield one.name, other.value, self.signals[one.name].texts

    def _test(self, now_ns: int) -> None:
        if not self._holds():
            if self._since_ns is not None and now_ns > self._since_ns:
                self._found.append((self._since_ns, now_ns))
            self._since_ns = None
        elif self._since_ns is None:
            goes_on = self._found and self._found[-1][1] == now_ns
            self._since_ns = self._found.pop()[0] if goes_on else now_ns
