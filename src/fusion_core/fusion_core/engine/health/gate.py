"""The gate's state, and each actuator's."""

from collections import Counter, deque

from fusion_core.data.topics import ACTUATOR_PREFIX
from fusion_core.engine.gate_loop import GateLoop
from fusion_core.gate import rules
from fusion_core.health.check import RECENT_LOOKS, Check, Level, Problem, check
from fusion_core.store.dcdb import DCDB

_MAX_REASONS_SHOWN = 3
_HELD_BACK = {
    rules.DRIVER_UNKNOWN: "is held back, as the driver cannot be seen.",
    rules.NOT_ENGAGED: "is held back until the driver engages it anew.",
}
_REFUSING: dict[float | None, str] = {
    rules.REFUSES_GENTLE: "The brakes accept only emergency braking.",
    rules.REFUSES_ALL: "The brakes accept no demand.",
}


class GateHealth:
    """Tells what the gate has lately refused, and what each actuator is doing."""

    def __init__(self, loop: GateLoop, store: DCDB) -> None:
        self._loop = loop
        self._store = store
        self._refused: deque[Counter[str]] = deque([Counter()], RECENT_LOOKS + 1)
        self._held_by_brakes: deque[Counter[str]] = deque([Counter()], RECENT_LOOKS + 1)

    def look(self) -> list[Check]:
        gate = self._loop.gate
        self._refused.append(Counter(dict(gate.refused)))
        recent = (self._refused[-1] - self._refused[0]).most_common(_MAX_REASONS_SHOWN)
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
        problems = self._of_brakes() if name == "acceleration" else []
        if values["override"] in _HELD_BACK:
            problems.append(Problem(Level.WARN, _HELD_BACK[values["override"]]))
        state = "commanded" if value else "released"
        return check("actuator", name, problems, state, asking=asking, value=value, **values)

    def _of_brakes(self) -> list[Problem]:
        """What they have done to recent demands, and what they would do to the next."""
        gate, held = self._loop.gate, self._held_by_brakes
        held.append(Counter(dict(gate.held_by_brakes)))
        problems = [
            Problem(
                Level.ERROR if answer == rules.REFUSED_BY_BRAKES else Level.WARN,
                f"A recent demand was {answer}.",
            )
            for answer in held[-1] - held[0]
        ]
        if gate.is_armed and gate.truck.brakes_refuse in _REFUSING:
            problems.append(Problem(Level.WARN, _REFUSING[gate.truck.brakes_refuse]))
        return problems
