"""Refuses a scenario whose sections are each sound, but do not fit one another."""

from collections.abc import Iterator
from itertools import chain

from fusion_core.adapters import Document, choices
from fusion_sim.scenario.schema import Action, DriverAction, Scenario, TrafficAction
from fusion_sim.world.road import LANE_WIDTH_M
from fusion_sim.world.steering import MIN_RADIUS_M

Key = tuple[str | int, ...]
_Problems = Iterator[tuple[Key, str]]

_OF_OWN_STAGE = ("road", "lanes", "barriers", "traffic")


def check(scenario: Scenario, document: Document) -> None:
    """Raises UserError, with the line of the first problem."""
    of_stage = _with_openscenario if scenario.openscenario else _with_own_stage
    for key, problem in chain(of_stage(scenario), _of_times(scenario)):
        raise document.error(key, problem)


def actions(scenario: Scenario) -> Iterator[tuple[Key, Action]]:
    """Yields the steps of all scripts, each with its key in the file."""
    yield from ((("driver", n), each) for n, each in enumerate(scenario.driver))
    for name, user in scenario.traffic.items():
        yield from ((("traffic", name, "script", n), each) for n, each in enumerate(user.script))
    for name, sensor in scenario.sensors.items():
        yield from ((("sensors", name, "reports", n), e) for n, e in enumerate(sensor.reports))


def check_names(scenario: Scenario, document: Document, road_users: list[str]) -> None:
    """Raises UserError for a trigger that names no road user."""
    for key, action in actions(scenario):
        if action.when and (name := action.when.to) and name not in road_users:
            problem = f"there is no road user '{name}'. {choices(name, road_users)}"
            raise document.error((*key, "when", "to"), problem)


def _with_openscenario(scenario: Scenario) -> _Problems:
    given = [(key,) for key in _OF_OWN_STAGE if key in scenario.model_fields_set]
    for key in *given, *(("truck", each) for each in scenario.truck.model_fields_set - {"mass"}):
        yield key, "the OpenSCENARIO file gives that. Change it there, or under 'parameters'."


def _with_own_stage(scenario: Scenario) -> _Problems:
    if scenario.duration is None:
        yield ("duration",), "Field required"
    for key in scenario.model_fields_set & {"parameters", "ego"}:
        yield (key,), "that goes only with 'openscenario'"
    lanes: list[tuple[Key, int | None]] = [(("truck",), scenario.truck.lane)]
    lanes += [(("traffic", name), each.lane) for name, each in scenario.traffic.items()]
    for at, action in actions(scenario):
        if isinstance(action, DriverAction | TrafficAction):
            lanes.append((at, action.lane))
        if isinstance(action, TrafficAction):
            if not action.model_fields_set & {"at", "when", "after"}:
                yield at, "say when, with 'at' or 'when'"
            is_sideways = action.lane is not None or action.offset is not None
            if is_sideways and scenario.traffic[str(at[1])].is_free:
                yield at, "with a heading or a path it keeps to no lane. Give it a bend in 'path'."
    for at, lane in lanes:
        if lane is not None and lane >= scenario.lanes:
            yield (*at, "lane"), f"the lanes are 0 to {scenario.lanes - 1}. For more, give 'lanes'."
    yield from _of_bends(scenario)


def _of_bends(scenario: Scenario) -> _Problems:
    for number, each in enumerate(scenario.road):
        if each.radius and each.turn:
            key, is_left = ("road", number, "radius"), each.turn > 0
            inner_lane = scenario.truck.lane * LANE_WIDTH_M * (1 if is_left else -1)
            if each.radius - inner_lane < MIN_RADIUS_M:
                yield key, f"the truck turns on no less than {MIN_RADIUS_M:g} m, in its own lane"
            if scenario.barriers and each.radius <= abs(scenario.barrier_offsets[is_left]):
                yield key, "that leaves no room for the inner barrier. Give 'barriers: false'."


def _of_times(scenario: Scenario) -> _Problems:
    duration = scenario.duration or float("inf")
    for name, entry in scenario.traffic.items():
        if entry.appears >= duration:
            yield ("traffic", name, "appears"), "that is after the duration"
        if entry.leaves is not None and entry.leaves <= entry.appears:
            yield ("traffic", name, "leaves"), "it would never be there. Let it appear before that."
    for name, sensor in scenario.sensors.items():
        begins = min((e for e in (sensor.dies, sensor.stuck) if e is not None), default=None)
        if sensor.returns is not None and (begins is None or sensor.returns <= begins):
            problem = "it would never fail. Give 'dies' or 'stuck' a time before that."
            yield ("sensors", name, "returns"), problem
    for number, each in enumerate(scenario.criteria):
        if not each.since < min(each.until, duration):
            yield ("criteria", number), "its time lies outside the duration"
        if each.lasting > min(each.until, duration) - each.since:
            yield ("criteria", number, "for"), "that is longer than the time that it looks at"
