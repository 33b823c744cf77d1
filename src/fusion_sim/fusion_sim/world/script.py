"""Says when the actions of a script are due: at their time, or after their trigger."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from fusion_sim.scenario.schema import Action, Trigger

if TYPE_CHECKING:
    from fusion_sim.world.world import World

A = TypeVar("A", bound=Action)


class Script(Generic[A]):
    """Gives each action once. A trigger's gap is to `subject`, or else to what is in the way."""

    def __init__(self, actions: Sequence[A], subject: str | None = None) -> None:
        self._subject = subject
        self._waiting = [each for each in actions if each.when]
        self._timed = [(each.at + each.after, each) for each in actions if not each.when]
        self._timed.sort(key=lambda each: each[0])
        self.next_s = 0.0
        """Nothing is due before then."""

    def due(self, world: "World") -> list[A]:
        time_s = world.time_s
        for each in self._waiting[:]:
            if each.when and each.at <= time_s and self._holds(each.when, world):
                self._waiting.remove(each)
                world.triggered.append(each.when)
                self._timed.append((time_s + each.after, each))
                self._timed.sort(key=lambda timed: timed[0])
        due = [each for at_s, each in self._timed if at_s <= time_s]
        del self._timed[: len(due)]
        self.next_s = 0.0 if self._waiting else self._timed[0][0] if self._timed else math.inf
        return due

    def _holds(self, trigger: Trigger, world: "World") -> bool:
        if trigger.warning is not None:
            level, cause = world.commands.warning or 0, world.commands.cause
            return level >= trigger.warning and trigger.cause in (None, cause)
        name = trigger.to or self._subject
        body = next((e for e in world.bodies() if e.name == name), None) if name else world.lead()
        if body is None:
            return False
        gap, closing_speed = world.approach(body)
        if trigger.gap is not None:
            return gap <= trigger.gap if trigger.gap >= 0 else gap >= trigger.gap
        return closing_speed > 0 and 0 <= gap <= (trigger.time_to_collision or 0) * closing_speed
