"""Sets Python's garbage collector for a program that makes many reports and few cycles."""

import gc

# Python's 700 has it look through the young objects every few dozen reports.
_YOUNG_OBJECTS_IN_LOCKSTEP = 20_000


def calm_collector(*, is_live: bool = False) -> None:
    """Makes collections cheap. Call it after the imports, whose objects it then leaves alone.

    Live they stay frequent, and so short.
    """
    gc.freeze()
    if not is_live:
        gc.set_threshold(_YOUNG_OBJECTS_IN_LOCKSTEP)
