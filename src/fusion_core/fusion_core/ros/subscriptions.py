"""A node's subscriptions to the framework's topics, and the loop that empties them."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any

from fusion_msgs.msg import DataContainer as Message
from fusion_msgs.srv import Ready
from rclpy.qos import QoSProfile

from fusion_core.adapters.receiver import CatchUp, Receiver
from fusion_core.clock import Clock, TopicClock
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.intake.shedding import LoadShedder
from fusion_core.engine.process.collector import calm_collector
from fusion_core.health.check import LOOK_EVERY_S
from fusion_core.observers import Observers
from fusion_core.ros.batch_reader import BATCH, BatchReader
from fusion_core.ros.matching import heard_publishers
from fusion_core.ros.process import Process
from fusion_core.ros.ros_clock import follow_clock_topic
from fusion_core.ros.run_follower import Run, RunFollower

# Python handles Ctrl-C only when the wait set returns.
LONGEST_WAIT_S = 0.25

Consumer = Callable[[list[DataContainer]], object]


class Subscriptions:
    """All is of this run, except that sensor reports may be of any unless the system is armed."""

    def __init__(self, process: Process, run: Run | RunFollower) -> None:
        self.clock = TopicClock() if process.use_sim_time else Clock()
        self.reader = BatchReader(process.node)
        self.receivers: dict[str, Receiver] = {}
        self.on_new_run: Callable[[Run], object] = lambda run: None
        self._process = process
        self._consumers: dict[str, Consumer] = {}
        self._subscriptions: dict[str, Any] = {}
        self._shedders: list[LoadShedder] = []
        self._follower = run if isinstance(run, RunFollower) else None
        self.run = run.run if isinstance(run, RunFollower) else run
        if self._follower:
            self._follower.on_change = self.reader.wake

    def take(
        self,
        topic: str,
        quality: QoSProfile,
        consume: Consumer,
        catch_up: CatchUp | None = None,
        *,
        can_wait: bool = False,
        spared: Collection[str] | None = None,
    ) -> None:
        """Given the sensors to be `spared`, it sheds the others' reports under overload."""
        receiver = Receiver(self._run_id_on(topic), is_missed=self._is_missed, catch_up=catch_up)
        self.receivers[topic], self._consumers[topic] = receiver, consume

        def receive(batch: list[bytes]) -> None:
            consume(receiver.receive(batch))

        take: Callable[[list[bytes]], None] = receive
        if spared is not None:
            shedder = LoadShedder(topic, BATCH, receiver, consume, spared, armed=self.run.is_armed)
            self._shedders.append(shedder)
            take = shedder.take
        self._subscriptions[topic] = self.reader.subscribe(
            Message, topic, quality, take, can_wait=can_wait
        )

    def drop(self, topic: str) -> None:
        self.reader.unsubscribe(self._subscriptions.pop(topic))
        del self.receivers[topic], self._consumers[topic]

    def take_clock(self) -> None:
        """Last, so that a tick comes after the reports that were sent before it."""
        if isinstance(self.clock, TopicClock):
            follow_clock_topic(self.reader, self.clock)

    def say_ready(self, is_idle: Callable[[], bool] = lambda: True) -> None:
        node, folder = self._process.node, self._process.state_folder
        node.create_service(Ready, "~/ready", partial(self._ready, is_idle))
        if folder:
            with suppress(OSError):
                (folder / f"{node.get_name()}{topics.READY_SUFFIX}").touch()

    def serve(
        self, look: Callable[[], object], wait_s: Callable[[], float] = lambda: LONGEST_WAIT_S
    ) -> None:
        """Takes reports until the node is to stop. Calls `look` once a second, and at the end."""
        calm_collector()
        look_at, observers = time.monotonic() + LOOK_EVERY_S, Observers()
        while not self._process.stop.is_set():
            self.spin_once(wait_s())
            if time.monotonic() >= look_at:
                look_at = time.monotonic() + LOOK_EVERY_S
                observers.call("the health", look)
        observers.call("the health", look)

    def spin_once(self, timeout_s: float) -> None:
        self.reader.spin_once(min([timeout_s, *(each.hand_on() for each in self._shedders)]))
        if self._follower and self._follower.run is not self.run:
            self.run = self._follower.run
            self.on_new_run(self.run)
            for topic, receiver in self.receivers.items():
                self._consumers[topic](receiver.follow(self._run_id_on(topic)))

    def close(self) -> None:
        self._process.end_threads()
        self.reader.close()

    def _run_id_on(self, topic: str) -> int | None:
        return None if topic == topics.DATA and not self.run.is_armed else self.run.id

    def _is_missed(self, run_id: int) -> bool:
        """What was sent before this node's time is no loss."""
        return not self._follower and run_id in (0, self.run.id)

    def _ready(self, is_idle: Callable[[], bool], request: Any, response: Any) -> Any:
        heard = heard_publishers(self._process.node, self.reader.subscriptions)
        response.ready = heard.issuperset(request.publishers)
        response.idle = is_idle()
        return response
