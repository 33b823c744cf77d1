"""Tells a damaged stamp from a pause, by whether the file's time carries on from it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Generic, TypeVar

from fusion_core.adapters import SECOND_NS

# Recorders write a little out of order, and a step no longer than this needs no second look.
_JUMP_NS = SECOND_NS
# A lone first or last entry this far from all others is not of the drive.
_APART_NS = 3600 * SECOND_NS
# The entries after a jump that judge it. Over two thirds must be against it, so up to three
# damaged stamps in a row are found.
_LOOK_AHEAD = 8

Stamped = TypeVar("Stamped", bound=tuple[Any, ...])


class StampOutlierFilter(Generic[Stamped]):
    """Drops the entries of a file whose stamps are outliers.

    An entry is a tuple that starts with its stamp. `position` gives the line or number of the entry
    read last, and `on_outlier` is called with that of each outlier.
    """

    def __init__(
        self,
        entries: Iterable[Stamped],
        position: Callable[[], int],
        on_outlier: Callable[[int], None],
    ) -> None:
        self._entries = entries
        self._position = position
        self._on_outlier = on_outlier
        self._held_position: int | None = None

    @property
    def position(self) -> int:
        """The position of the entry that was passed on last. Reading may be ahead of it."""
        return self._position() if self._held_position is None else self._held_position

    def __iter__(self) -> Iterator[Stamped]:
        entries, position = iter(self._entries), self._position
        last_ns: int | None = None
        confirmed = 0
        for entry in entries:
            if last_ns is not None and abs(entry[0] - last_ns) <= _JUMP_NS:
                last_ns = entry[0]
                yield entry
                continue
            held = deque([(entry, position())])
            while held:
                entry, self._held_position = held.popleft()
                if last_ns is None or abs(entry[0] - last_ns) > _JUMP_NS:
                    more = islice(entries, _LOOK_AHEAD - len(held))
                    held.extend((each, position()) for each in more)
                    later = [each[0] for each, _ in held]
                    if (later or confirmed > 1) and _is_outlier(last_ns, entry[0], later):
                        self._on_outlier(self._held_position)
                        continue
                last_ns, confirmed = entry[0], confirmed + 1
                yield entry
            self._held_position = None


def _is_outlier(last_ns: int | None, stamp_ns: int, later: list[int]) -> bool:
    if last_ns is None:
        against = [each for each in later if not -_JUMP_NS <= each - stamp_ns <= _APART_NS]
        # Only a run that is sound in itself speaks against the first; one that falls does not.
        if len(against) < 2 or not 0 <= against[-1] - against[0] <= _APART_NS:
            return False
    elif not later:
        return not 0 < stamp_ns - last_ns <= _APART_NS
    elif stamp_ns > last_ns:
        against = [each for each in later if last_ns - _JUMP_NS <= each < stamp_ns - _JUMP_NS]
    else:
        against = [each for each in later if each >= last_ns - _JUMP_NS]
    return 3 * len(against) > 2 * len(later)
