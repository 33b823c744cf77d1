"""Sets Python's garbage collector for a program that makes many reports and few cycles."""

import gc

# Python's 700 has it look through the young objects every few dozen reports.
_YOUNG_OBJECTS = 20_000


def calm_collector() -> None:
    """Call it once the libraries are imported: no later collection pauses to go through those."""
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
