"""The base of the rig's adapters."""

import sys
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator

from fusion_core.adapters import Adapter, Feed


def say(word: str, *numbers: float) -> None:
    sys.stdout.write(" ".join([word, *map(str, numbers)]) + "\n")


class Threaded(Adapter):
    @abstractmethod
    def bodies(self) -> list[Callable[[Feed], None]]: ...

    def start(self, feed: Feed) -> None:
        self.stopping = threading.Event()
        self._threads = [threading.Thread(target=body, args=(feed,)) for body in self.bodies()]
        for each in self._threads:
            each.start()

    def stop(self) -> None:
        self.stopping.set()
        for each in self._threads:
            each.join()

    def ticks(self, period_s: float) -> Iterator[int]:
        """The time at which each was due. One that is late is made up for."""
        due_ns = time.time_ns()
        while not self.stopping.is_set():
            if (early_ns := due_ns - time.time_ns()) > 0:
                time.sleep(early_ns / 1e9)
            yield due_ns
            due_ns += round(period_s * 1e9)
