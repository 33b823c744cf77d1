"""Turns a condition's tree into a function of the keys' present values, and checks its units.

A value is None while its sensor is silent, and NaN while the sensor reports without it. What rests
on None is UNKNOWN, and so is its negation. A comparison with NaN is false. Truths are numbers, so
that `and` is the least of them and `or` the greatest, for one value and for each object alike.
"""

import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fusion_core.analysis.conditions.signal import Signal
from fusion_core.analysis.conditions.syntax import ConditionError, Constant, Name, Node, Operation
from fusion_core.data.shape import ValueType
from fusion_core.data.units import conversion, si_unit

FALSE, UNKNOWN, TRUE = 0.0, 0.5, 1.0

_Array = np.ndarray
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": lambda a, b: (a != b) & (a == a) & (b == b),
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": lambda a, b: 1.0 * a * b,
    "/": np.true_divide,
    "min": np.minimum,
    "max": np.maximum,
}


class _Term(NamedTuple):
    """A part of a condition that can be computed, and what is known of its values."""

    words: str
    value: Callable[[], Any]
    kind: str
    """A "number", a "text" or a "truth". Empty while it rests on a key that has not come."""
    unit: str | None = None
    """None for a bare number, which takes the unit of what it meets."""
    objects_of: str = ""
    """For an array, its sensor."""
    is_quantity: bool = False
    """Whether it is a constant whose unit the user wrote."""


def compile_condition(tree: Node, signals: Mapping[str, Signal]) -> Callable[[], bool]:
    """Gives the test for the types and units that the signals have now. Raises ConditionError."""
    truth = _over_objects(_truth(_term(tree, signals)), np.max, FALSE).value

    def holds() -> bool:
        try:
            return bool(truth() == TRUE)
        except ValueError:
            raise ConditionError(
                "The condition combines arrays of different lengths. Put each in any(), min() or "
                "max() first."
            ) from None

    return holds


def _term(node: Node, signals: Mapping[str, Signal]) -> _Term:
    if isinstance(node, Constant):
        value, kind = node.value, "text" if isinstance(node.value, str) else "number"
        return _Term(node.words, lambda: value, kind, node.unit, is_quantity=bool(node.unit))
    if isinstance(node, Name):
        return _of_signal(node.words, signals[node.name])
    assert isinstance(node, Operation)
    terms, sign = [_term(each, signals) for each in node.operands], node.operator
    if sign in ("and", "or"):
        term = _joined(list(map(_truth, terms)), is_and=sign == "and")
    elif sign in _COMPARISONS:
        term = _compared(sign, *terms)
    elif len(terms) > 1:
        term = reduce(lambda a, b: _computed(sign, a, b), map(_number, terms))
    else:
        term = _applied(sign, terms[0])
    return term._replace(words=node.words)


def _of_signal(words: str, signal: Signal) -> _Term:
    kind = "" if signal.type is None else "text" if signal.type is ValueType.TEXT else "number"
    objects_of = signal.sensor if signal.type is ValueType.ARRAY else ""
    return _Term(words, lambda: signal.value, kind, signal.unit if kind else None, objects_of)


def _mapped(
    term: _Term, function: Callable[[Any], Any], silent: Any = None, **changes: Any
) -> _Term:
    """Applies a function to a term's value. In place of None, the result is `silent`."""
    value = term.value
    return term._replace(value=lambda: silent if (v := value()) is None else function(v), **changes)


def _truth(term: _Term) -> _Term:
    if term.kind == "truth":
        return term
    if term.kind == "text" or term.unit:
        example = '== "…"' if term.kind == "text" else "> 0"
        raise ConditionError(
            f"'{term.words}' is not true or false. Compare it: {term.words} {example}."
        )
    return _mapped(term, lambda v: ((v != 0) & (v == v)) * TRUE, UNKNOWN, kind="truth", unit=None)


def _number(term: _Term) -> _Term:
    if term.kind == "text":
        raise ConditionError(f"'{term.words}' is a text, and can only be compared, with == or !=.")
    if term.kind != "truth":
        return term
    truth = term.value
    return term._replace(
        value=lambda: None if np.any((v := truth()) == UNKNOWN) else v, kind="number"
    )


def _over_objects(term: _Term, function: Callable[..., Any], of_none: float) -> _Term:
    if not term.objects_of:
        return term
    return _mapped(
        term, lambda v: function(v, initial=of_none) if type(v) is _Array else v, objects_of=""
    )


def _applied(function: str, term: _Term) -> _Term:
    if function == "not":
        return _mapped(_truth(term), lambda v: TRUE - v)
    if function in ("any", "all"):
        reduction, of_none = (np.max, FALSE) if function == "any" else (np.min, TRUE)
        return _over_objects(_truth(term), reduction, of_none)
    if function == "has":
        has = _mapped(term, lambda v: float(type(v) is _Array or v == v), FALSE)
        return _Term("", has.value, "truth")
    if function == "count":
        count = np.sum if term.kind == "truth" else _entries
        term = term if term.kind == "text" else _number(term)
        return _Term("", _mapped(term, count).value, "number", "")
    term = _number(term)
    if function in ("abs", "negative"):
        return _mapped(term, abs if function == "abs" else operator.neg)
    # These pass over NaN, and give it if there is nothing else.
    return _over_objects(term, (np.fmin if function == "min" else np.fmax).reduce, math.nan)


def _entries(value: Any) -> int:
    return len(value) if type(value) is _Array else int(value == value)


def _joined(terms: Sequence[_Term], *, is_and: bool) -> _Term:
    """One sensor's arrays are joined object by object. Of several sensors, any object counts."""
    sensors = dict.fromkeys(each.objects_of for each in terms if each.objects_of)
    if len(sensors) > 1:
        groups = [[each for each in terms if each.objects_of == sensor] for sensor in sensors]
        joined = [_over_objects(_joined(each, is_and=is_and), np.max, FALSE) for each in groups]
        return _joined([*joined, *(each for each in terms if not each.objects_of)], is_and=is_and)
    plain = [each.value for each in terms if not each.objects_of]
    arrays = [each.value for each in terms if each.objects_of]
    settled, join = (FALSE, np.minimum) if is_and else (TRUE, np.maximum)

    def value() -> Any:
        truth = TRUE - settled
        for each in plain:
            part = each()
            # Also where there is no object for it to hold of.
            if part == settled:
                return settled
            truth = UNKNOWN if part == UNKNOWN else truth
        return reduce(join, [each() for each in arrays], truth)

    return _Term("", value, "truth", objects_of=next(iter(sensors), ""))


def _compared(sign: str, left: _Term, right: _Term) -> _Term:
    compare = _COMPARISONS[sign]
    if "text" in (left.kind, right.kind) and sign in ("==", "!="):
        for text, other in (left, right), (right, left):
            if other.kind not in ("", "text"):
                raise ConditionError(f"{text.words} is a text, and {other.words} is a number.")
    else:
        left, right = _in_one_unit(_number(left), _number(right))
    return _Term(
        "",
        _of_both(left, right, lambda a, b: compare(a, b) * TRUE, UNKNOWN),
        "truth",
        objects_of=_objects_of(left, right),
    )


def _computed(sign: str, left: _Term, right: _Term) -> _Term:
    if sign in ("*", "/"):
        # So that a bare number beside the result is in the unit that one would expect.
        left, right = (
            _converted(each, si_unit(each.unit or "")) if each.is_quantity else each
            for each in (left, right)
        )
        unit = _product_unit(left.unit, sign, right.unit)
    else:
        left, right = _in_one_unit(left, right)
        unit = right.unit if left.unit is None else left.unit or right.unit or ""
    is_known = bool(left.kind and right.kind)
    return _Term(
        f"{left.words} {sign} {right.words}",
        _of_both(left, right, _ARITHMETIC[sign], None),
        "number" if is_known else "",
        unit if is_known else None,
        _objects_of(left, right),
        left.is_quantity and right.is_quantity,
    )


def _of_both(
    left: _Term, right: _Term, function: Callable[[Any, Any], Any], silent: Any
) -> Callable[[], Any]:
    one, other = left.value, right.value
    return lambda: silent if (a := one()) is None or (b := other()) is None else function(a, b)


def _objects_of(left: _Term, right: _Term) -> str:
    if left.objects_of and right.objects_of and left.objects_of != right.objects_of:
        raise ConditionError(
            f"'{left.words}' and '{right.words}' are of different sensors' objects, which cannot "
            "be paired. Put each in min() or max() first."
        )
    return left.objects_of or right.objects_of


def _in_one_unit(left: _Term, right: _Term) -> tuple[_Term, _Term]:
    """What the user wrote is converted, so that a key's values stay exactly as they are."""
    if left.unit is None or right.unit is None or left.unit == right.unit:
        return left, right
    given, other = (left, right) if left.is_quantity and not right.is_quantity else (right, left)
    # A key that has no unit may be in any.
    if "" in (given.unit, other.unit) and not given.is_quantity:
        return left, right
    try:
        converted = _converted(given, str(other.unit))
    except ValueError:
        theirs = f"is in {other.unit}" if other.unit else "has no unit"
        raise ConditionError(
            f"The units do not fit: '{other.words}' {theirs}, "
            f"and '{given.words}' is in {given.unit}."
        ) from None
    return (converted, right) if given is left else (left, converted)


def _converted(term: _Term, unit: str) -> _Term:
    scale, offset = conversion(term.unit or "", unit)
    if not term.is_quantity:
        return _mapped(term, lambda v: v * scale + offset, unit=unit)
    # Rounded, so that 36 km/h is just 10 m/s.
    value = float(f"{term.value() * scale + offset:.14g}")
    return term._replace(value=lambda: value, unit=unit)


def _product_unit(left: str | None, sign: str, right: str | None) -> str | None:
    """Multiplies out the powers of the units' words, as in m/s times s."""
    if not right:
        return right if left is None else left
    powers: dict[str, int] = {}
    for unit, outer in (left or "", 1), (right, 1 if sign == "*" else -1):
        for word, power in _powers(unit):
            powers[word] = powers.get(word, 0) + outer * power
    above, below = (
        [
            word + (f"^{p * side}" if abs(p) > 1 else "")
            for word, p in powers.items()
            if p * side > 0
        ]
        for side in (1, -1)
    )
    return "/".join(["*".join(above) or "1", *below]) if above or below else ""


def _powers(unit: str) -> list[tuple[str, int]]:
    factors = re.findall(r"([*/]?)\s*([^*/^]+)(?:\^(-?\d+))?", unit)
    return [
        (word.strip(), int(power or 1) * (-1 if sign == "/" else 1))
        for sign, word, power in factors
        if word.strip() != "1"
    ]
