"""Lists the permutations of a parameter distribution, in esmini's order.

So each is a run with known values before esmini has seen it, and may be written out alone.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random
from statistics import NormalDist
from xml.etree.ElementTree import Element

from fusion_core import UserError
from fusion_sim.openscenario.xml_files import read_xml

MAX_PERMUTATIONS = 1_000_000
# A range's upper limit counts, even if the steps pass it by a rounding error.
_ROUNDING = 1e-6

_Values = dict[str, str]
_Draw = Callable[[Random], str]


class Distribution:
    """Gives the parameters' values for each permutation: from a table, or drawn at random."""

    def __init__(self, count: int, varied: list[str], values: Callable[[int], _Values]) -> None:
        self._count = count
        self.varied = varied
        """The parameters that do not have one value in all."""
        self.values = values
        """Takes a permutation's index, from 0."""

    def __len__(self) -> int:
        return self._count

    @classmethod
    def read(cls, path: Path) -> "Distribution | None":
        """Returns None for a file that is no distribution. Raises UserError."""
        root = read_xml(path).find("ParameterValueDistribution")
        if root is None:
            return None
        try:
            stochastic = root.find("Stochastic")
            made = _deterministic(root) if stochastic is None else _stochastic(stochastic)
            if not 1 <= made._count <= MAX_PERMUTATIONS:
                raise ValueError(f"it may have 1 to {MAX_PERMUTATIONS:,} runs, not {made._count:,}")
            made.values(0)
        except (ValueError, OverflowError) as error:
            raise UserError(f"{path}: {error}.") from None
        return made


def _deterministic(root: Element) -> Distribution:
    axes = [_axis(each) for each in root.findall("Deterministic/*")]

    def values(index: int) -> _Values:
        chosen: list[_Values] = []
        for axis in reversed(axes):
            index, position = divmod(index, len(axis))
            chosen.append(axis[position])
        return {name: value for each in reversed(chosen) for name, value in each.items()}

    varied = [
        name
        for axis in axes
        for name in (axis[0] if axis else ())
        if all(name in each for each in axis) and len({each[name] for each in axis}) > 1
    ]
    return Distribution(math.prod(map(len, axes)), varied, values)


def _axis(element: Element) -> Sequence[_Values]:
    if element.tag == "DeterministicMultiParameterDistribution":
        return [
            {_text(each, "parameterRef"): _text(each, "value") for each in value_set}
            for value_set in element.findall("ValueSetDistribution/ParameterValueSet")
        ]
    name, given = _text(element, "parameterName"), _only_child(element)
    if given.tag == "DistributionSet":
        return [{name: _text(each, "value")} for each in given]
    if given.tag != "DistributionRange":
        raise ValueError(f"a {given.tag} is not supported")
    (low, high), step = _limits(given), _number(given, "stepWidth")
    if not step > 0 or (high - low) / step > MAX_PERMUTATIONS:
        raise ValueError(f"the stepWidth of {name} is too small")
    steps = range(math.floor((high - low + _ROUNDING) / step) + 1)
    return [{name: f"{round(low + each * step, 9):.12g}"} for each in steps]


def _stochastic(element: Element) -> Distribution:
    draws = {_text(each, "parameterName"): _draw(_only_child(each)) for each in element}
    seed = element.get("randomSeed", "")

    def values(index: int) -> _Values:
        return {name: draw(Random(f"{seed} {index} {name}")) for name, draw in draws.items()}

    return Distribution(int(_number(element, "numberOfTestRuns")), list(draws), values)


def _draw(given: Element) -> _Draw:
    if given.tag == "UniformDistribution":
        return partial(_uniform, _limits(given))
    if given.tag == "NormalDistribution":
        if (variance := _number(given, "variance")) <= 0:
            raise ValueError("a variance must be above zero")
        normal = NormalDist(_number(given, "expectedValue"), math.sqrt(variance))
        limits = (-math.inf, math.inf) if given.find("Range") is None else _limits(given)
        low, high = (min(max(normal.cdf(each), 1e-12), 1 - 1e-12) for each in limits)
        return lambda random: f"{normal.inv_cdf(random.uniform(low, high)):.6g}"
    if given.tag not in ("ProbabilityDistributionSet", "Histogram"):
        raise ValueError(f"a {given.tag} is not supported")
    weights = [_number(each, "weight") for each in given]
    if not sum(weights) > 0:
        raise ValueError(f"a {given.tag} needs a weight above zero")
    if given.tag == "Histogram":
        bins = list(map(_limits, given))
        return lambda random: _uniform(random.choices(bins, weights)[0], random)
    texts = [_text(each, "value") for each in given]
    return lambda random: random.choices(texts, weights)[0]


def _uniform(limits: tuple[float, float], random: Random) -> str:
    return f"{random.uniform(*limits):.6g}"


def _only_child(element: Element) -> Element:
    if len(element) != 1:
        raise ValueError(f"a {element.tag} needs one distribution")
    return element[0]


def _limits(element: Element) -> tuple[float, float]:
    given = element.find("Range")
    if given is None or _number(given, "lowerLimit") > _number(given, "upperLimit"):
        raise ValueError(f"a {element.tag} needs a Range from a lower limit to an upper")
    return _number(given, "lowerLimit"), _number(given, "upperLimit")


def _text(element: Element, attribute: str) -> str:
    if attribute not in element.attrib:
        raise ValueError(f"a {element.tag} needs a {attribute}")
    return element.attrib[attribute]


def _number(element: Element, attribute: str) -> float:
    text = _text(element, attribute)
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"the {attribute} '{text}' is no number")
