"""Sets Python's garbage collector for a program that makes many reports and few cycles."""

import gc
import sys

# Python's 700 has it look through the young objects every few dozen reports.
_YOUNG_OBJECTS_IN_LOCKSTEP = 20_000
# A library's modules of this number lengthen a full collection by a millisecond or two.
_MODULES_UNFROZEN = 50


def calm_collector(*, is_live: bool = False) -> None:
    """Makes collections cheap. Call it after the imports, whose objects it then leaves alone.

    Live they stay frequent, and so short, also once a plugin has imported a large library.
    """
    gc.freeze()
    if is_live:
        gc.callbacks.append(_ImportFreezer())
    else:
        gc.set_threshold(_YOUNG_OBJECTS_IN_LOCKSTEP)


class _ImportFreezer:
    """Is called around each collection, and spares it what further imports have made.

    A reload adds no module, so the cycles that reloads leave are still collected.
    """

    def __init__(self) -> None:
        self._frozen = len(sys.modules)

    def __call__(self, phase: str, info: dict[str, int]) -> None:
        if len(sys.modules) > self._frozen + _MODULES_UNFROZEN:
            self._frozen = len(sys.modules)
            gc.freeze()
