"""Calls the functions with which users add figures of their own."""

import math
import pickle
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from inspect import Parameter, isfunction, signature
from pathlib import Path

import numpy as np

from fusion_core.analysis.evaluation.job import Figure
from fusion_core.analysis.run_data import Run
from fusion_core.analysis.streams import DamagedStreamError
from fusion_core.engine.loading.source import import_file
from fusion_core.engine.process.places import failure_of
from fusion_core.errors import UserError

Function = Callable[[Run], object]


def load_figures(sources: Sequence[Path | bytes]) -> dict[str, Function]:
    """Gives pickled functions, and those of files that take only `run`. Raises UserError."""
    functions: dict[str, Function] = {}
    for source in sources:
        for name, function in (
            _in_file(source) if isinstance(source, Path) else [pickle.loads(source)]
        ):
            if name in functions:
                raise UserError(f"Two figures are named '{name}'. Rename one.")
            functions[name] = function
    return functions


def own_figures(
    functions: Mapping[str, Function], run: Run, taken: Collection[str]
) -> tuple[dict[str, Figure], list[str]]:
    """Gives the figures, and a sentence for each function that has failed."""
    figures: dict[str, Figure] = {}
    problems = []
    for name, function in functions.items():
        try:
            given = function(run)
            named = (
                {f"{name}.{k}": v for k, v in given.items()}
                if isinstance(given, Mapping)
                else {name: given}
            )
            if clash := next((each for each in named if each in taken), None):
                raise UserError(f"the table has a column '{clash}' already. Rename the function")
            figures |= {key: _as_figure(value) for key, value in named.items()}
        except DamagedStreamError:
            raise
        except (Exception, SystemExit) as error:
            problems.append(f"The figure {name} failed: {failure_of(error)}")
    return figures, problems


def _in_file(path: Path) -> Iterator[tuple[str, Function]]:
    if not path.is_file():
        raise UserError(f"There is no file of figures {path}.")
    module = import_file(path)
    found = [
        (name, each)
        for name, each in vars(module).items()
        if isfunction(each) and each.__module__ == module.__name__ and not name.startswith("_")
        if [n for n, p in signature(each).parameters.items() if p.default is Parameter.empty]
        == ["run"]
    ]
    if not found:
        raise UserError(f"{path} has no figure: a function whose one argument is named 'run'.")
    yield from found


def _as_figure(value: object) -> Figure:
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, bool | int | float | str | None):
        kind = type(value).__name__
        raise TypeError(f"it gives a {kind}, and not a number, a text, None or a dict of those")
    return None if isinstance(plain, float) and math.isnan(plain) else plain
