"""Whether an output's messages get out."""

import logging
from collections import Counter, deque

from fusion_core.adapters.output import Output
from fusion_core.health.check import RECENT_LOOKS, Check, Level, Problem, check

log = logging.getLogger("fusion")

# An error's text may differ every time.
_MAX_TEXTS = 16


class OutputHealth:
    """Counts one output's failures. `name` is that of the result or the actuators it serves."""

    def __init__(self, name: str, output: Output) -> None:
        self.name = name
        self._output = output
        self._failures: Counter[str] = Counter()
        self._earlier: deque[Counter[str]] = deque([Counter()], RECENT_LOOKS + 1)
        self._told: set[str] = set()

    def note(self, failure: str) -> None:
        """Counts a message that did not get out. It neither blocks nor logs."""
        is_listed = failure in self._failures or len(self._failures) < _MAX_TEXTS
        self._failures[failure if is_listed else "It could not be sent."] += 1

    def look(self) -> Check:
        """Logs what is new."""
        earlier = self._earlier
        earlier.append(Counter(dict(self._failures)))
        texts = [*(earlier[-1] - earlier[0]), *self._output.faults()]
        for text in texts:
            if text not in self._told:
                log.error("Output of %s: %s", self.name, text)
        self._told = set(texts)
        problems = [Problem(Level.ERROR, text) for text in texts]
        return check("output", self.name, problems, "sending", failed=earlier[-1].total())
