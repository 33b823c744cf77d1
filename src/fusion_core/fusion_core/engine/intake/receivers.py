"""Turns the messages on the framework's topics into reports of this run."""

import math
from collections.abc import Callable, Collection

from fusion_core.adapters.receiver import CatchUp, Receiver
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.intake.shedding import LoadShedder
from fusion_core.engine.run import Run

Consumer = Callable[[list[DataContainer]], object]
# Takes a batch of a topic's messages.
MessageTaker = Callable[[list[bytes]], None]


class Receivers(dict[str, Receiver]):
    """Each topic's receiver, which drops the messages that belong to another run.

    Sensor reports may be of any run, as from `ros2 bag play`, unless the system is armed.
    """

    def __init__(self, run: Run, *, is_core: Callable[[], bool]) -> None:
        super().__init__()
        self._run = run
        self._is_core = is_core
        self._consumers: dict[str, Consumer] = {}
        self._shedders: list[LoadShedder] = []

    def open(self, topic: str, consume: Consumer, catch_up: CatchUp | None = None) -> None:
        receiver = Receiver(self._run_id_on(topic), is_missed=self._is_missed, catch_up=catch_up)
        self[topic], self._consumers[topic] = receiver, consume

    def take(self, topic: str, batch: list[bytes]) -> None:
        """Passes on the reports in a batch of an open topic's messages."""
        self._consumers[topic](self[topic].receive(batch))

    def shedding(self, topic: str, full_batch: int, spared: Collection[str]) -> MessageTaker:
        """A taker for an open topic that sheds reports under overload."""
        parts = self[topic], self._consumers[topic], spared
        self._shedders.append(LoadShedder(topic, full_batch, *parts, armed=self._run.is_armed))
        return self._shedders[-1].take

    def hand_on(self) -> float:
        """Passes on what the shedders have kept. Gives the seconds until that is due again."""
        return min([each.hand_on() for each in self._shedders], default=math.inf)

    def follow(self, run: Run) -> None:
        """Changes over to a restarted core's run."""
        self._run = run
        for topic, receiver in self.items():
            self._consumers[topic](receiver.follow(self._run_id_on(topic)))

    def _run_id_on(self, topic: str) -> int | None:
        return None if topic == topics.DATA and not self._run.is_armed else self._run.id

    def _is_missed(self, run_id: int) -> bool:
        """What was sent before this process's time is no loss, and only the core is there first."""
        return self._is_core() and run_id in (0, self._run.id)
