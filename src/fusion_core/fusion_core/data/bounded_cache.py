"""A cache of bounded size, which a sender that keeps inventing names cannot grow."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class BoundedCache(dict[K, V]):
    """A dict that empties itself when it is full, so that look-ups need no bookkeeping."""

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self._capacity = capacity
        self._used = 0

    def keep(self, key: K, value: V, weight: int = 1) -> V:
        """Stores and returns a value, which takes up `weight` of the capacity."""
        if self._used + weight > self._capacity:
            self.clear()
            self._used = 0
        self._used += weight
        self[key] = value
        return value
