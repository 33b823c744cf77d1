"""Names what a scenario asks for but its run did not have, since a pass then says less."""

from collections.abc import Iterator, Sequence

from fusion_core.adapters import Verdict
from fusion_sim.judging.measures import Sample
from fusion_sim.scenario.checks import Key, actions
from fusion_sim.scenario.schema import Action, DriverAction, Scenario, Trigger


def remarks_on_run(
    scenario: Scenario, samples: Sequence[Sample], triggered: Sequence[Trigger]
) -> Iterator[str]:
    if samples[0].clearance <= 0:
        yield "the truck touches a road user from the start. Leave room for its whole length."
    level = max(each.warning for each in samples)
    for key, action in actions(scenario):
        trigger = action.when
        # That no warning has come is often the very thing that is hoped for.
        if trigger and (trigger.warning or 0) <= level and not _has_begun(action, triggered):
            yield _never_true(key)


def action_verdicts(scenario: Scenario, triggered: Sequence[Trigger]) -> Iterator[Verdict]:
    """Fails a run whose danger never came. Yields one if any waits for the truck to come near."""
    dangers = [
        (key, action)
        for key, action in actions(scenario)
        if action.when and action.when.warning is None and not isinstance(action, DriverAction)
    ]
    if dangers:
        missed = [_never_true(key) for key, each in dangers if not _has_begun(each, triggered)]
        yield Verdict("missed_actions", float(len(missed)), 0.0, False, "", " ".join(missed))


def _has_begun(action: Action, triggered: Sequence[Trigger]) -> bool:
    return any(action.when is each for each in triggered)


def _never_true(key: Key) -> str:
    return f"{'.'.join(map(str, key))} has not happened, since its 'when' was never true."
