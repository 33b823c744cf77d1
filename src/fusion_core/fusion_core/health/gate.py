"""The gate's state, and each actuator's."""

from collections import Counter, deque

from fusion_core.gate import rules
from fusion_core.gate.gate_loop import GateLoop
from fusion_core.health.check import RECENT_LOOKS, Check, Level, Problem, check
from fusion_core.store.dcdb import DCDB
from fusion_core.wire.topics import ACTUATOR_PREFIX

_MOST_REASONS_SHOWN = 3


class GateHealth:
    def __init__(self, loop: GateLoop, store: DCDB) -> None:
        self._loop = loop
        self._store = store
        self._refused: deque[Counter[str]] = deque([Counter()], RECENT_LOOKS + 1)

    def look(self) -> list[Check]:
        gate = self._loop.gate
        self._refused.append(Counter(dict(gate.refused)))
        recent = (self._refused[-1] - self._refused[0]).most_common(_MOST_REASONS_SHOWN)
        problems = [Problem(Level.WARN, reason) for reason, _ in recent]
        if self._loop.failure:
            problems.append(Problem(Level.ERROR, f"has failed: {self._loop.failure}"))
        state = "armed" if gate.is_armed else "not armed"
        return [
            check("gate", "", problems, state, state=state, refused=self._refused[-1].total()),
            *(self._actuator(name, asking) for name, asking in gate.asking.items()),
        ]

    def _actuator(self, name: str, asking: int) -> Check:
        decision = self._store.newest_with(ACTUATOR_PREFIX + name) if asking else None
        values = {key: decision[key] if decision else "" for key in ("winner", "limit", "override")}
        value = f"{decision['value']:.4g}" if decision and values["winner"] else ""
        problems = []
        if values["override"] == rules.DRIVER_UNKNOWN:
            problems.append(Problem(Level.WARN, "is held back, as the driver cannot be seen."))
        state = "commanded" if value else "released"
        return check("actuator", name, problems, state, asking=asking, value=value, **values)
