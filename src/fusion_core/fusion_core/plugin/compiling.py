"""Compiles a plugin's inner loops with numba as they are imported, so never in a live step."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from traceback import FrameSummary
from typing import Any, TypeVar, cast, get_args

F = TypeVar("F", bound=Callable[..., Any])

MODULES: set[str] = set()
"""Those that have compiled something."""
_is_deferred = False


def compiled(function: F) -> F:
    """Compiles a function for its annotated types, or loads what was compiled before.

    An argument is a `float`, `int`, `bool` or `complex`; or `Annotated[np.ndarray, dtype, ndim]`,
    where no dimension stands for one record. What it calls must be a `compiled_part` in its folder,
    and be defined before it.
    """
    return cast(F, _Later(_whole, function) if _is_deferred else _whole(function))


def compiled_part(function: F) -> F:
    """Makes a function that compiled ones can call. It is compiled along with them."""
    return cast(F, _Later(_part, function))


@contextmanager
def deferred() -> Iterator[None]:
    """Leaves what is imported within the block to its first call, for a run whose clock waits.

    Loading numba takes longer than a short replay, which may have no use for it.
    """
    global _is_deferred
    before, _is_deferred = _is_deferred, True
    try:
        yield
    finally:
        _is_deferred = before


def is_compiling(frame: FrameSummary) -> bool:
    """Tells whether a frame of a stack is making a function, as opposed to calling one."""
    return frame.filename == __file__ and frame.name != "__call__"


class _Later:
    """Stands for a numba function, to Python and to numba, and makes it when it is needed."""

    def __init__(self, make: Callable[[Any], Any], function: Any) -> None:
        self._make, self.__wrapped__ = make, function

    @cached_property
    def _made(self) -> Any:
        return self._make(self.__wrapped__)

    @property
    def _numba_type_(self) -> Any:
        return self._made._numba_type_

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._made(*arguments, **named)


@cache
def _numba() -> Any:
    """numba's import fails beside the `coverage` of Debian 12, which colcon brings along."""
    coverage = sys.modules.get("coverage")
    sys.modules["coverage"] = cast(Any, None)
    try:
        import numba
    finally:
        del sys.modules["coverage"]
        if coverage:
            sys.modules["coverage"] = coverage
    return numba


def _whole(function: Any) -> Any:
    import numpy as np

    numba = _numba()

    def type_of(annotation: Any) -> Any:
        _, dtype, dimensions = get_args(annotation) or (None, annotation, 0)
        element = numba.from_dtype(np.dtype(dtype))
        return numba.types.Array(element, dimensions, "C") if dimensions else element

    parameters = inspect.signature(function, eval_str=True).parameters.values()
    signature = tuple(type_of(each.annotation) for each in parameters)
    # numba files its work under the function's folder and name. It would neither follow a link
    # to the folder, nor notice a change in another file there.
    file = Path(inspect.getfile(function)).resolve()
    function.__code__ = function.__code__.replace(co_filename=str(file))
    function.__qualname__ += "_" + hashlib.sha256(sources_beside(file)).hexdigest()[:16]
    MODULES.add(function.__module__)
    return numba.njit(signature, cache=True, error_model="numpy")(function)


def _part(function: Any) -> Any:
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return _numba().njit(error_model="numpy", **options)(function)


def sources_beside(file: Path) -> bytes:
    """The code of a file's folder, on which work that is kept for later runs may depend."""
    return b"".join(each.read_bytes() for each in sorted(file.parent.glob("*.py")))
