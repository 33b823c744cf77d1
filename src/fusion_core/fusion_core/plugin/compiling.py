"""Compiles a plugin's inner loops with numba as their module is imported, so never in a step."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

F = TypeVar("F", bound=Callable[..., Any])

MODULES: set[str] = set()
"""Those that have compiled something."""


def compiled(function: F) -> F:
    """Compiles a function for its annotated types, or loads what was compiled before.

    An argument is a `float`, `int`, `bool` or `complex`; or `Annotated[np.ndarray, dtype, ndim]`,
    where no dimension stands for one record. What it calls must be a `compiled_part` in its folder,
    and be defined before it.
    """
    import numba
    import numpy as np

    def type_of(annotation: Any) -> Any:
        _, dtype, dimensions = get_args(annotation) or (None, annotation, 0)
        element = numba.from_dtype(np.dtype(dtype))
        return numba.types.Array(element, dimensions, "C") if dimensions else element

    parameters = inspect.signature(function, eval_str=True).parameters.values()
    signature = tuple(type_of(each.annotation) for each in parameters)
    # numba files its work under the function's folder and name. It would neither follow a link
    # to the folder, nor notice a change in another file there.
    file = Path(inspect.getfile(function)).resolve()
    sources = b"".join(each.read_bytes() for each in sorted(file.parent.glob("*.py")))
    function.__code__ = function.__code__.replace(co_filename=str(file))
    function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:16]
    MODULES.add(function.__module__)
    return cast(F, numba.njit(signature, cache=True, error_model="numpy")(function))


def compiled_part(function: F) -> F:
    """Makes a function that compiled ones can call. It is compiled along with them."""
    import numba

    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(F, numba.njit(error_model="numpy", **options)(function))
