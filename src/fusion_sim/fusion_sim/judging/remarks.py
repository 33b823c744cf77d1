"""Names what makes a pass say less: a danger that never came, or a collision that is not judged."""

from collections.abc import Iterator, Sequence

from fusion_sim.judging.measures import Sample, collisions
from fusion_sim.scenario.checks import actions
from fusion_sim.scenario.schema import Scenario, Trigger

_OF_COLLISIONS = ("clearance", "impact_speed", "speed_reduction")


def remarks_on_run(
    scenario: Scenario, samples: Sequence[Sample], triggered: Sequence[Trigger]
) -> Iterator[str]:
    if samples[0].clearance <= 0:
        yield "the truck touches a road user from the start. Leave room for its whole length."
    elif not any(each.measure in _OF_COLLISIONS for each in scenario.criteria):
        for name, time_s, speed in collisions(samples):
            yield f"the truck and {name} collide at {time_s:.2f} s, at {speed:.1f} m/s."
    level = max(each.warning for each in samples)
    for key, action in actions(scenario):
        trigger = action.when
        # That no warning has come is often the very thing that is hoped for.
        if trigger and (trigger.warning or 0) <= level and not any(trigger is e for e in triggered):
            yield f"{'.'.join(map(str, key))} has not happened, since its 'when' was never true."
