"""Parses a condition, such as `wheels.speed > 60 km/h and lead.gap < 10`, into a tree.

No part of it is ever evaluated as Python.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from fusion_core.data.units import conversion
from fusion_core.errors import UserError, choices

# Far more than anybody writes, and far less than would exhaust the stack.
MAX_LENGTH, MAX_TOKENS, MAX_DEPTH = 4000, 400, 30
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
FUNCTIONS = ("abs", "min", "max", "count", "any", "all", "has")

_KEYWORD = r"(?:and|or|not)\b"
# A word that goes on with a dot or a bracket is a name or a function.
_UNIT_WORD = rf"(?!{_KEYWORD})(?:°?[^\W\d]+|[%°])(?![\w.(])(?:\^-?\d)?"
_UNIT = rf"(?:(?<=\s)1/)?{_UNIT_WORD}(?:[*/]{_UNIT_WORD})*"
_TOKEN = re.compile(
    rf"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?:\s*(?P<unit>{_UNIT}))?"
    r"""|(?P<text>"[^"]*"|'[^']*')"""
    r"|(?P<name>[^\W\d]\w*(?:\.\w+)+|`[^`]+`)"
    r"|(?P<word>\w+)"
    r"|(?P<sign>[<>=!]=|[-+*/<>(),])"
    r"|(?P<other>&&?|\|\|?|\S)"
)
_INSTEAD = {"=": "==", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not"}
_TRUTHS = {"true": 1.0, "false": 0.0}


class ConditionError(UserError):
    """A mistake in the condition itself, which no other recording would mend."""


@dataclass(frozen=True)
class Node:
    """A part of a condition, with its words as the user wrote them."""

    words: str


@dataclass(frozen=True)
class Constant(Node):
    """A number, with its unit if one was written, or a text."""

    value: float | str
    unit: str | None = None


@dataclass(frozen=True)
class Name(Node):
    """A sensor and a key. Either may have dots, so only the recording shows where they part."""

    name: str


@dataclass(frozen=True)
class Operation(Node):
    """An operator or a function, with what it is applied to."""

    operator: str
    operands: tuple[Node, ...]


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int
    unit: str | None = None


def parse(condition: str) -> Node:
    """Raises ConditionError, with the place of the mistake."""
    if len(condition) > MAX_LENGTH:
        raise ConditionError(f"The condition is over {MAX_LENGTH:,} characters long.")
    tree = _Parser(condition).whole()
    if not any(isinstance(each, Name) for each in walk(tree)):
        raise ConditionError("The condition names no key. Write one like wheels.speed > 60 km/h.")
    return tree


def walk(node: Node) -> Iterator[Node]:
    """Yields the node and all below it."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.operands) if isinstance(node, Operation) else ()


class _Parser:
    """Descends from the operator that binds least to the one that binds most, as Python's do."""

    def __init__(self, condition: str) -> None:
        self._condition = condition
        self._tokens = list(map(_token, _TOKEN.finditer(condition)))
        if len(self._tokens) > MAX_TOKENS:
            raise ConditionError(f"The condition has over {MAX_TOKENS} parts.")
        self._tokens.append(_Token("end", "", len(condition), len(condition)))
        self._position = self._depth = 0

    def whole(self) -> Node:
        node = self._or()
        if self._next.kind != "end":
            raise self._unexpected("an operator")
        return node

    @property
    def _next(self) -> _Token:
        return self._tokens[self._position]

    def _takes(self, *texts: str) -> str:
        """Moves past the next token, and gives it, if it is one of these."""
        if self._next.text not in texts:
            return ""
        self._position += 1
        return self._tokens[self._position - 1].text

    def _words(self, first: _Token) -> str:
        return self._condition[first.start : self._tokens[self._position - 1].end]

    def _nested(self, part: Callable[[], Node]) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ConditionError(f"The condition is nested over {MAX_DEPTH} deep.")
        node = part()
        self._depth -= 1
        return node

    def _or(self) -> Node:
        return self._joined("or", self._and)

    def _and(self) -> Node:
        return self._joined("and", self._not)

    def _joined(self, word: str, part: Callable[[], Node]) -> Node:
        first, parts = self._next, [part()]
        while self._takes(word):
            parts.append(part())
        return Operation(self._words(first), word, tuple(parts)) if parts[1:] else parts[0]

    def _not(self) -> Node:
        first = self._next
        if not self._takes("not"):
            return self._comparison()
        operand = self._nested(self._not)
        return Operation(self._words(first), "not", (operand,))

    def _comparison(self) -> Node:
        first, sides, signs = self._next, [self._sum()], []
        while sign := self._takes(*COMPARISONS):
            signs.append(sign)
            sides.append(self._sum())
        words = self._words(first)
        # `1 < a < 2` has `a` twice. Nested, that would double the work at each level.
        inner = (node for side in sides[1:-1] for node in walk(side))
        if any(isinstance(each, Operation) and each.operator in COMPARISONS for each in inner):
            raise ConditionError(f"'{words}' has a comparison between two others. Use 'and'.")
        pairs = zip(signs, pairwise(sides), strict=True)
        parts = tuple(Operation(words, sign, pair) for sign, pair in pairs)
        return Operation(words, "and", parts) if parts[1:] else (*parts, *sides)[0]

    def _sum(self) -> Node:
        return self._from_left(("+", "-"), self._product)

    def _product(self) -> Node:
        return self._from_left(("*", "/"), self._signed)

    def _from_left(self, signs: tuple[str, ...], part: Callable[[], Node]) -> Node:
        first, node = self._next, part()
        while sign := self._takes(*signs):
            operands = node, part()
            node = Operation(self._words(first), sign, operands)
        return node

    def _signed(self) -> Node:
        first = self._next
        if not (sign := self._takes("-", "+")):
            return self._value()
        operand = self._nested(self._signed)
        return Operation(self._words(first), "negative", (operand,)) if sign == "-" else operand

    def _value(self) -> Node:
        token = self._next
        if self._takes("("):
            node = self._nested(self._or)
            self._close()
            return node
        if token.kind not in ("number", "text", "name", "word") or re.match(
            _KEYWORD + "$", token.text
        ):
            raise self._unexpected("a value")
        self._position += 1
        words = self._words(token)
        if token.kind == "number":
            return Constant(words, float(token.text), token.unit and self._known_unit(token))
        if token.kind == "text":
            return Constant(words, token.text[1:-1])
        if token.text.lower() in _TRUTHS:
            return Constant(words, _TRUTHS[token.text.lower()])
        if self._takes("("):
            return self._call(token)
        if "." not in token.text.strip("`."):
            raise self._error(
                token,
                f"'{token.text}' is no key. Write a sensor and its key, like wheels.speed, or put "
                "a text in quotes.",
            )
        return Name(words, token.text.strip("`"))

    def _call(self, function: _Token) -> Node:
        name = function.text
        if name not in FUNCTIONS:
            raise self._error(
                function, f"there is no function '{name}'. {choices(name, FUNCTIONS)}"
            )
        operands = [self._nested(self._or)]
        while name in ("min", "max") and self._takes(","):
            operands.append(self._nested(self._or))
        self._close()
        return Operation(self._words(function), name, tuple(operands))

    def _close(self) -> None:
        if not self._takes(")"):
            raise self._unexpected("')'")

    def _known_unit(self, token: _Token) -> str:
        unit = str(token.unit)
        try:
            # Between unequal spellings, so that the unit is looked up.
            conversion(unit, f"{unit} ")
        except ValueError as error:
            raise self._error(token, f"{error}.") from None
        return unit

    def _unexpected(self, expected: str) -> ConditionError:
        token = self._next
        if token.text in _INSTEAD:
            return self._error(token, f"write '{_INSTEAD[token.text]}' instead of '{token.text}'.")
        if token.text in ("'", '"', "`"):
            return self._error(token, "this quote is never closed.")
        found = f"'{token.text}'" if token.text else "the end"
        return self._error(token, f"{expected} should come here, not {found}.")

    def _error(self, token: _Token, problem: str) -> ConditionError:
        line = re.sub(r"\s", " ", self._condition)
        start = max(token.start - 60, 0)
        shown = f"{line[start : token.start + 30]}\n  {' ' * (token.start - start)}^"
        return ConditionError(f"In the condition, {problem}\n  {shown}")


def _token(match: re.Match[str]) -> _Token:
    kind = "number" if match["number"] else str(match.lastgroup)
    return _Token(kind, match[kind], *match.span(), match["unit"])
