"""Sets Python's garbage collector for a program that makes many reports and few cycles."""

import gc

# Python's 700 has it look through the young objects every few dozen reports.
_YOUNG_OBJECTS = 20_000


def calm_collector() -> None:
    """Makes collections rare. Call it after the imports, whose objects it then leaves alone."""
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
