"""A cache that a sender who invents names without end cannot grow."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class BoundedCache(dict[K, V]):
    """A dict that starts afresh when full. Look-ups are a plain dict's, with no bookkeeping."""

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self._capacity = capacity
        self._used = 0

    def keep(self, key: K, value: V, weight: int = 1) -> V:
        if self._used + weight > self._capacity:
            self.clear()
            self._used = 0
        self._used += weight
        self[key] = value
        return value
