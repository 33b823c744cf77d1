"""Fails a run on any collision that its criteria do not provide for."""

import math
from collections.abc import Iterator, Sequence

from fusion_core.adapters import Verdict
from fusion_sim.judging.measures import Samples, collisions
from fusion_sim.scenario.criteria import Criterion


def collision_verdicts(criteria: Sequence[Criterion], samples: Samples) -> Iterator[Verdict]:
    """Yields one, unless a criterion bounds the clearance of the whole run from below."""
    if any(map(_bounds_all_clearance, criteria)):
        return
    expected = {name for each in criteria for name in _expected_by(each, samples)}
    others = [each for each in collisions(samples) if each.road_user not in expected]
    remark = ""
    if others:
        name, time_s, speed = others[0]
        remark = (
            f"The truck and {name} collide at {time_s:.2f} s, at {speed:.1f} m/s. "
            "If that may happen, bound impact_speed."
        )
    yield Verdict("unexpected_collisions", float(len(others)), 0.0, False, "", remark)


def _bounds_all_clearance(criterion: Criterion) -> bool:
    is_whole = not criterion.model_fields_set & {"since", "until"}
    return criterion.measure == "clearance" and criterion.at_least is not None and is_whole


def _expected_by(criterion: Criterion, samples: Samples) -> list[str]:
    """Returns the road users whose collisions it allows, and judges itself."""
    at_least = criterion.at_least or 0.0
    at_most = math.inf if criterion.at_most is None else criterion.at_most
    allows = {
        "impact_speed": at_most > 0,
        "speed_reduction": at_least > 0,
        "clearance": at_most <= 0 or at_least < 0,
    }
    if not allows.get(criterion.measure or ""):
        return []
    hit = [e.road_user for e in collisions(samples) if criterion.covers(e.time_s)]
    return hit[:1] if criterion.measure == "speed_reduction" else hit
