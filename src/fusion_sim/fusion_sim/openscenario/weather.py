"""Reads the fog and the road's friction, of which esmini tells the truck nothing."""

from xml.etree.ElementTree import Element

from fusion_sim.openscenario.parameters import elements_in
from fusion_sim.scenario.schema import Scenario

# Fog through which one sees this far hides nothing from a camera or a laser.
_CLEAR_M = 1000.0


def visibility_in(root: Element, scenario: Scenario) -> float | None:
    """Returns how far cameras and lasers see. Raises ValueError for fog that changes."""
    if scenario.visibility:
        return scenario.visibility
    ranges = {min(each, _CLEAR_M) for each in _numbers(root, "Fog", "visualRange")}
    if ranges <= {_CLEAR_M}:
        return None
    if len(ranges) > 1 or root.find("Storyboard/Story//EnvironmentAction") is not None:
        raise ValueError("its fog may change during the run. Give one 'visibility'")
    if min(ranges) <= 0:
        raise ValueError("its fog has no visualRange above zero. Give a 'visibility'")
    return ranges.pop()


def check_grip(root: Element, scenario: Scenario) -> None:
    """Raises ValueError for a slippery road, since a factor does not say what the tyres give."""
    factors = [] if scenario.grip else _numbers(root, "RoadCondition", "frictionScaleFactor")
    if (factor := min(factors, default=1.0)) < 1:
        raise ValueError(f"its road has {factor:g} of the usual friction. Give the tyres' 'grip'")


def _numbers(root: Element, tag: str, attribute: str) -> list[float]:
    return [
        float(parameters.resolve(element.attrib[attribute]))
        for element, parameters in elements_in(root)
        if element.tag == tag and attribute in element.attrib
    ]
