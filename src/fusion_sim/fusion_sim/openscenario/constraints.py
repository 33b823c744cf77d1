"""Holds parameters to the constraints that their declarations have."""

import math
import operator
from xml.etree.ElementTree import Element

from fusion_sim.openscenario.parameters import Parameters, Value

_RULES = {
    "equalTo": operator.eq,
    "notEqualTo": operator.ne,
    "lessThan": operator.lt,
    "lessOrEqual": operator.le,
    "greaterThan": operator.gt,
    "greaterOrEqual": operator.ge,
}


def broken_constraint(parameters: Parameters) -> str:
    """Words the first, or gives nothing. Raises ValueError if it cannot tell.

    A value must meet all constraints of any one of its groups.
    """
    for name, declared in parameters.declarations.items():
        groups = [
            [_constraint(each, parameters) for each in group]
            for group in declared.iterfind("ConstraintGroup")
        ]
        if not groups:
            continue
        value = parameters.value_of(name)
        if not any(all(_meets(value, *each) for each in group) for group in groups):
            words = (" and ".join(f"{r} {_text(bound)}" for r, bound in e) for e in groups)
            return f"{name} is {_text(value)}, and must be {', or '.join(words)}"
    return ""


def _constraint(element: Element, parameters: Parameters) -> tuple[str, Value]:
    rule = str(parameters.resolve(element.get("rule", "")))
    if rule not in _RULES:
        raise ValueError(f"there is no rule '{rule}'")
    return rule, parameters.resolve(element.get("value", ""))


def _meets(value: Value, rule: str, bound: Value) -> bool:
    if isinstance(value, float) and isinstance(bound, float):
        # A bound that is worked out may be off by a rounding error.
        value = bound if math.isclose(value, bound, abs_tol=1e-12) else value
    elif isinstance(value, float) or isinstance(bound, float):
        raise ValueError(f"'{_text(value)}' cannot be compared with '{_text(bound)}'")
    return bool(_RULES[rule](value, bound))


def _text(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"
