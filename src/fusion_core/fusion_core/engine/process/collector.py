"""Sets Python's garbage collector for a program that makes many reports and few cycles."""

import atexit
import gc
import sys

# Python's default has it look through the young objects every few dozen reports.
_YOUNG_OBJECTS_IN_LOCKSTEP = 20_000
# A library's modules of this number lengthen a full collection by a millisecond or two.
_MAX_UNFROZEN_MODULES = 50


def calm_collector(*, is_live: bool = False) -> None:
    """Makes collections cheap. Call it after the imports, whose objects it then leaves alone.

    Live they stay frequent, and so short, also once a plugin has imported a large library.
    """
    gc.freeze()
    # Frozen objects are never finalised, so a file that a plugin leaves open would lose its end.
    atexit.register(gc.unfreeze)
    if is_live:
        sys.meta_path.insert(0, _ImportFreezer())
    else:
        gc.set_threshold(_YOUNG_OBJECTS_IN_LOCKSTEP)


class _ImportFreezer:
    """Spares the collector what further imports make. Each import asks it, and it finds nothing.

    A reload adds no module, so the cycles that reloads leave are still collected.
    """

    def __init__(self) -> None:
        self._frozen_modules = len(sys.modules)

    def find_spec(self, fullname: str, path: object, target: object = None) -> None:
        if len(sys.modules) > self._frozen_modules + _MAX_UNFROZEN_MODULES:
            self._frozen_modules = len(sys.modules)
            gc.freeze()
