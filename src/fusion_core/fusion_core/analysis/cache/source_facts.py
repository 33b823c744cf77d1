"""Reads from a module's source, without running it, what its results may depend on."""

import ast
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

# With these, a plugin may see more than its reports and the files that it opens.
_OPEN_ENDED_MODULES = frozenset(
    {
        *("time", "datetime", "random", "secrets", "uuid", "platform"),
        *("builtins", "importlib", "pkgutil", "runpy", "inspect", "gc", "ctypes"),
        *("threading", "multiprocessing", "concurrent", "asyncio", "subprocess", "socket"),
    }
)
_OPEN_ENDED_BUILTINS = frozenset({"eval", "exec", "__import__", "globals", "input", "breakpoint"})
_OPEN_ENDED_ATTRIBUTES = frozenset(
    {
        *("random", "urandom", "getpid", "modules", "argv", "stdin"),
        # These look at a file without opening it.
        *("exists", "is_file", "is_dir", "isfile", "isdir", "stat", "lstat", "access"),
        *("getmtime", "getsize"),
        # A decision's number counts those of the other actuators too.
        *("sequence", "serial"),
    }
)
_ENVIRONMENT = frozenset({"environ", "environb", "getenv", "expandvars"})
_MUTATORS = frozenset(
    {
        *("append", "appendleft", "extend", "insert", "add", "update", "setdefault"),
        *("pop", "popleft", "popitem", "remove", "discard", "clear", "fill", "put"),
    }
)
_MAX_PATH_LENGTH = 1024


class SourceFacts(NamedTuple):
    """What one module's text shows."""

    imports: frozenset[str] = frozenset()
    """The packages, by their first names."""
    texts: frozenset[str] = frozenset()
    """Its strings that could be the names of files."""
    open_ended: frozenset[str] = frozenset()
    """The names through which it may depend on anything."""
    reads_environment: bool = False
    commands: bool = False
    keeps_state: bool = False
    """Whether its functions change the module's own variables."""
    changes_imports: bool = False
    """Whether it changes something that it has imported."""


@lru_cache(maxsize=512)
def facts_of(source: bytes) -> SourceFacts:
    """A module that cannot be parsed has no facts. It cannot be imported either."""
    with suppress(SyntaxError, ValueError, RecursionError):
        return _Reader(ast.parse(source)).facts
    return SourceFacts()


class _Reader:
    """Goes once through a module's tree."""

    def __init__(self, tree: ast.Module) -> None:
        self._imports: set[str] = set()
        self._texts: set[str] = set()
        self._names: set[str] = set()
        self._attributes: set[str] = set()
        self._imported_names: set[str] = set()
        self._modules: set[str] = set()
        self._changed: set[str] = set()
        self._called_on: set[str] = set()
        self._has_global = False
        for node in ast.walk(tree):
            self._read(node)
        # `operator.add` changes nothing, where `helper.TABLE.add` does.
        self._changed |= self._called_on - self._modules
        own = (
            {"cls"}
            | {each.name for each in tree.body if isinstance(each, ast.ClassDef)}
            | {
                each.id
                for statement in tree.body
                if isinstance(statement, ast.Assign | ast.AnnAssign)
                for each in ast.walk(statement)
                if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
            }
        )
        self.facts = SourceFacts(
            frozenset(self._imports),
            frozenset(self._texts),
            _OPEN_ENDED_MODULES & self._imports
            | _OPEN_ENDED_BUILTINS & self._names
            | _OPEN_ENDED_ATTRIBUTES & self._attributes,
            not _ENVIRONMENT.isdisjoint(self._attributes),
            "command" in self._attributes,
            self._has_global or not own.isdisjoint(self._changed),
            # A changed sys.path shows in what gets imported.
            not self._imported_names.isdisjoint(self._changed - {"sys"}),
        )

    def _read(self, node: ast.AST) -> None:
        if isinstance(node, ast.Name):
            self._names.add(node.id)
        elif isinstance(node, ast.Attribute | ast.Subscript):
            if isinstance(node, ast.Attribute) and not _is_self(node.value):
                self._attributes.add(node.attr)
            if not isinstance(node.ctx, ast.Load):
                self._changed.add(_root(node))
        elif isinstance(node, ast.Constant):
            text = node.value
            if isinstance(text, str) and len(text) < _MAX_PATH_LENGTH and text.isprintable():
                self._texts.add(text)
        elif isinstance(node, ast.Call):
            self._read_call(node)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self._read_import(node)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            self._has_global = True

    def _read_call(self, call: ast.Call) -> None:
        function = call.func
        if isinstance(function, ast.Name) and function.id in ("setattr", "delattr") and call.args:
            self._changed.add(_root(call.args[0]))
        elif isinstance(function, ast.Attribute) and function.attr in _MUTATORS:
            is_direct = isinstance(function.value, ast.Name)
            (self._called_on if is_direct else self._changed).add(_root(function))

    def _read_import(self, node: ast.Import | ast.ImportFrom) -> None:
        self._imported_names |= {(e.asname or e.name).partition(".")[0] for e in node.names}
        if isinstance(node, ast.Import):
            self._modules |= {each.asname or each.name for each in node.names}
        paths = [each.name for each in node.names]
        if isinstance(node, ast.ImportFrom):
            paths = [f"{'.' * node.level}{node.module or ''}.{name}" for name in paths]
        for path in paths:
            first, *others = path.split(".")
            self._imports |= {first} - {""}
            self._attributes.update(others)


def _is_self(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id == "self"


def _root(node: ast.expr) -> str:
    """The variable at the start of an expression such as `a.b[1].c`, if there is one."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
