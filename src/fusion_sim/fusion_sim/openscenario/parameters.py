"""Works out the values of OpenSCENARIO's parameters and expressions, without esmini."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from fusion_core import UserError
from fusion_sim.openscenario.xml_files import is_openscenario, read_xml

DECLARATIONS = "ParameterDeclarations/ParameterDeclaration"
CATALOGS = "CatalogLocations/*/Directory"

Value = float | str

_TRUTH = {"true": 1.0, "false": 0.0}
_CONSTANTS = {"pi": math.pi, **_TRUTH}
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: math.fmod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.And: lambda *each: all(each),
    ast.Or: lambda *each: any(each),
}
_OF_MATH = ("floor", "ceil", "sqrt", "pow", "sin", "cos", "tan", "asin", "acos", "atan")
_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in _OF_MATH},
    **{"abs": abs, "min": min, "max": max},
    "round": lambda x: math.copysign(math.floor(abs(x) + 0.5), x),
    "sign": lambda x: (x > 0) - (x < 0),
}


class Parameters:
    """Those that one element declares, within those of the elements around it."""

    def __init__(
        self, element: Element, given: Mapping[str, object], outer: "Parameters | None" = None
    ) -> None:
        """`given` replaces their declared values."""
        self.declarations = {e.get("name", ""): e for e in element.iterfind(DECLARATIONS)}
        self._given, self._outer = given, outer

    def value_of(self, name: str) -> Value:
        """Raises ValueError."""
        if name not in self.declarations:
            if self._outer is None:
                raise ValueError(f"there is no parameter '{name}'")
            return self._outer.value_of(name)
        declared = self.declarations[name]
        value = self.resolve(str(self._given.get(name, declared.get("value", ""))))
        is_whole = declared.get("parameterType", "").lower().startswith(("int", "unsigned"))
        return float(round(value)) if is_whole and isinstance(value, float) else value

    def resolve(self, text: str) -> Value:
        """Gives what an attribute stands for. True is 1. Raises ValueError."""
        try:
            if text.startswith("${") and text.endswith("}"):
                # The prefix keeps a parameter's name from being a keyword or a constant.
                source = re.sub(r"\$(?=\w)", "_", text[2:-1]).strip()
                return self._number(ast.parse(source, mode="eval").body)
            if text.startswith("$"):
                return self.value_of(text[1:])
        except (SyntaxError, TypeError, ArithmeticError, RecursionError):
            raise ValueError(f"'{text}' cannot be worked out") from None
        try:
            return number if math.isfinite(number := float(text)) else text
        except ValueError:
            return _TRUTH.get(text.lower(), text)

    def _number(self, node: ast.expr) -> float:
        match node:
            case ast.Constant(int() | float() as value):
                return float(value)
            case ast.Name(name) if name.startswith("_"):
                return float(self.value_of(name[1:]))
            case ast.Name(name) if name in _CONSTANTS:
                return _CONSTANTS[name]
            case ast.Call(ast.Name(name), operands, []) if name in _FUNCTIONS:
                function = _FUNCTIONS[name]
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                function, operands = _OPERATORS[type(sign)], [left, right]
            case ast.UnaryOp(prefix, operand) if type(prefix) in _OPERATORS:
                function, operands = _OPERATORS[type(prefix)], [operand]
            case ast.BoolOp(word, operands):
                function = _OPERATORS[type(word)]
            case _:
                raise SyntaxError
        return float(function(*map(self._number, operands)))


def elements_in(root: Element) -> Iterator[tuple[Element, Parameters]]:
    """Yields all of a scenario, and of the catalogs' entries that it uses, with their parameters.

    The paths of its catalogs must be absolute. Raises UserError.
    """
    entries: dict[tuple[Value, Value], Element] = {}
    top = Parameters(root, {})
    for folder in (Path(each.get("path", "")) for each in root.iterfind(CATALOGS)):
        for file in filter(is_openscenario, sorted(folder.glob("*"))):
            try:
                catalogs = read_xml(file).findall("Catalog")
            except UserError:  # If the scenario needs it, esmini says so.
                continue
            for catalog in catalogs:
                for name in catalog.get("name", ""), file.stem:
                    entries |= {(name, top.resolve(e.get("name", ""))): e for e in catalog}

    def walk(element: Element, scope: Parameters) -> Iterator[tuple[Element, Parameters]]:
        yield element, scope
        for child in element:
            declares = child.find(DECLARATIONS) is not None
            yield from walk(child, Parameters(child, {}, scope) if declares else scope)
        if element.tag == "CatalogReference":
            catalog, name = (
                scope.resolve(element.get(e, "")) for e in ("catalogName", "entryName")
            )
            if (entry := entries.get((catalog, name))) is not None:
                given = {
                    each.get("parameterRef", "").lstrip("$"): _passed_on(each, scope)
                    for each in element.iterfind("ParameterAssignments/*")
                }
                yield from walk(entry, Parameters(entry, given, scope))

    return walk(root, top)


def _passed_on(assignment: Element, scope: Parameters) -> Value:
    try:
        return scope.resolve(assignment.get("value", ""))
    except ValueError:  # That matters only if a constraint reads it, which then fails alike.
        return assignment.get("value", "")
