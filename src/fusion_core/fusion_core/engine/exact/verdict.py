"""What an exact replay has found."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from fusion_core.data import topics
from fusion_core.data.container import DataContainer

_NOUNS = {topics.RESULTS: "results", topics.REQUESTS: "requests", topics.ACTUATORS: "decisions"}
_WHY = (
    "Does it read the wall clock, unseeded random numbers, a file or a device? A changed library, "
    "and the order of a set of text, do this too."
)
_WHY_OTHER_CAUSES = "A query that is typed in a debugger does that too."
OTHER_CAUSES = "it has the same values, but rests on other reports"


class Verdict:
    """Counts the outputs that are the same, and keeps each source's first difference."""

    def __init__(self) -> None:
        self.steps: Counter[str] = Counter()
        """By plugin."""
        self.same: Counter[str] = Counter()
        """By topic."""
        self.differing: Counter[str] = Counter()
        """By source."""
        self.gaps: list[str] = []
        """Why a log could not be followed to its end, other than that the recording ends."""
        self._first: dict[str, str] = {}
        self._first_of_causes: dict[str, str] = {}

    def note_difference(self, source: str, step: str, how: str) -> None:
        self.differing[source] += 1
        # A query in a print or at a breakpoint changes the causes, and must hide nothing else.
        firsts = self._first_of_causes if how == OTHER_CAUSES else self._first
        firsts.setdefault(source, f"first in {step}: {how}.")

    def summary(self) -> str:
        counts = [f"{self.same[topic]:,} {noun}" for topic, noun in _NOUNS.items()]
        return (
            f"Replayed {self.steps.total():,} steps. {counts[0]}, {counts[1]} and {counts[2]} are "
            "as recorded, bit for bit."
        )

    def differences(self, other_code: set[str]) -> Iterator[tuple[str, bool]]:
        """A sentence for each source that differs, and whether that fails the replay."""
        for source, first in (self._first_of_causes | self._first).items():
            is_changed, count = source in other_code, self.differing[source]
            why = _WHY if source in self._first else _WHY_OTHER_CAUSES
            why = "" if is_changed or source == topics.GATE_SOURCE else f" {why}"
            text = f"{source} differs from the recording {count:,} times, {first}{why}"
            yield text, source in self._first or not is_changed


def difference(made: DataContainer, recorded: DataContainer) -> str:
    """How two reports differ, in words. Empty if they agree in every bit."""
    if made.bits() == recorded.bits() and made.origin == recorded.origin:
        return ""
    if made.sensor != recorded.sensor:
        return f"it sends '{made.sensor}', where the recording has '{recorded.sensor}'"
    for key in [key for key in made if key in recorded]:
        one, other = (DataContainer("value", 0, {key: each[key]}) for each in (made, recorded))
        if one.bits() != other.bits():
            return f"{made.sensor}.{key} {_values(made[key], recorded[key])}"
    for what, mine, theirs in (
        ("keys", list(made), list(recorded)),
        ("stamp", made.stamp_ns, recorded.stamp_ns),
        ("units", made.units, recorded.units),
    ):
        if mine != theirs:
            return f"'{made.sensor}' has the {what} {mine}, where the recording has {theirs}"
    if made.origin.causes != recorded.origin.causes:
        return OTHER_CAUSES
    return f"'{made.sensor}' has the same values, but another number"


def _values(made: object, recorded: object) -> str:
    if isinstance(made, np.ndarray) and isinstance(recorded, np.ndarray):
        if len(made) != len(recorded):
            return f"has {len(made)} values, where the recording has {len(recorded)}"
        at = int(np.argmax(made.view(np.int64) != recorded.view(np.int64)))
        return f"at position {at} {_values(float(made[at]), float(recorded[at]))}"
    return f"is {made!r}, where the recording has {recorded!r}"
