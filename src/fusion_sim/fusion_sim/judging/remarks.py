"""Names what a scenario asks for but its run did not have, since a pass then says less."""

import math
from collections.abc import Iterator, Sequence

from fusion_sim.judging.measures import Sample
from fusion_sim.scenario.checks import actions
from fusion_sim.scenario.schema import Scenario, Trigger


def remarks_on_run(
    scenario: Scenario, samples: Sequence[Sample], triggered: Sequence[Trigger]
) -> Iterator[str]:
    if samples[0].clearance <= 0:
        yield "the truck touches a road user from the start. Leave room for its whole length."
    for name, user in scenario.traffic.items():
        if user.leaves is not None and user.leaves <= user.appears:
            yield f"traffic.{name} is never there, since it leaves before it appears."
    for name, sensor in scenario.sensors.items():
        begins = min(e for e in (sensor.dies, sensor.stuck, math.inf) if e is not None)
        if sensor.returns is not None and sensor.returns <= begins:
            yield f"sensors.{name} never fails, since it returns before it dies or is stuck."
    level = max(each.warning for each in samples)
    for key, action in actions(scenario):
        trigger = action.when
        # That no warning has come is often the very thing that is hoped for.
        if trigger and (trigger.warning or 0) <= level and not any(trigger is e for e in triggered):
            yield f"{'.'.join(map(str, key))} has not happened, since its 'when' was never true."
