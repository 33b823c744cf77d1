"""Connects an engine to ROS 2."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fusion_msgs.msg import DataContainer as Message
from fusion_msgs.srv import Ready
from rclpy.qos import QoSProfile

from fusion_core.clock import Clock, TopicClock
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.data.numbering import Outlet
from fusion_core.engine.engine import Engine
from fusion_core.engine.process.collector import calm_collector
from fusion_core.engine.run import Run
from fusion_core.engine.scheduling.scheduler import Scheduler
from fusion_core.health.check import LOOK_EVERY_S
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.ros import qos
from fusion_core.ros.diagnostics import Diagnostics
from fusion_core.ros.matching import heard_publishers
from fusion_core.ros.names import relative
from fusion_core.ros.process import Process
from fusion_core.ros.run_follower import RunFollower
from fusion_core.ros.subscriptions import Subscriptions
from fusion_core.wire.codec import Codec

# Python handles Ctrl-C only when the wait set returns.
LONGEST_WAIT_S = 0.25


class EngineNode:
    """Moves messages between the topics and an engine on ROS time, and publishes its health.

    The core gives it the run. Any other node waits for the core's, and follows it through restarts.
    """

    def __init__(
        self,
        process: Process,
        run: Run | None = None,
        *,
        profile: Profile | None = None,
        stores: bool = True,
    ) -> None:
        self.process = process
        # Before the profile is read, so that only the core tells of a wrong one.
        self._follower = None if run else RunFollower(process)
        profile = profile or Profile(process.parameter("vehicle", DEFAULT_PROFILE))
        scheduler = Scheduler(TopicClock() if process.use_sim_time else Clock())
        run = self._follower.run if self._follower else run
        self.engine = Engine(profile, scheduler, run, stores=stores)
        self.subscriptions = Subscriptions(process.node, self.engine)
        self._diagnostics = Diagnostics(process, self.engine.clock)
        if self._follower:
            self._follower.on_change = self.subscriptions.reader.wake

    def publisher(self, topic: str, quality: QoSProfile) -> Outlet:
        publish = self.process.node.create_publisher(Message, relative(topic), quality).publish
        encode = Codec().encode

        def outlet(topic: str, report: DataContainer) -> None:
            publish(encode(report))

        return outlet

    def publish(self, topic: str, quality: QoSProfile) -> None:
        """Publishes all that the engine makes for this topic."""
        self.engine.send_to(self.publisher(topic, quality), [topic])

    def publish_steps(self) -> bool:
        """If the run is recorded, has the engine note its steps, and gives True."""
        process = self.process
        is_recorded: bool = process.parameter("is_recorded", False)
        if is_recorded:
            self.publish(topics.STEPS, qos.STEPS)
            self.engine.add_step_notes(process.node.get_name(), process.state_folder)
        return is_recorded

    def say_ready(self) -> None:
        node, folder = self.process.node, self.process.state_folder
        node.create_service(Ready, "~/ready", self._ready)
        if folder:
            with suppress(OSError):
                (folder / f"{node.get_name()}{topics.READY_SUFFIX}").touch()

    def serve(
        self, look: Callable[[], object] | None = None, wait_s: float = LONGEST_WAIT_S
    ) -> None:
        """Takes messages until the node is to stop.

        Once a second, and at the end, it calls `look`, which by default publishes the health.
        """
        calm_collector(is_live=True)
        look, look_at = look or self.publish_health, time.monotonic() + LOOK_EVERY_S
        while not self.process.stop.is_set():
            self.spin_once(wait_s)
            if time.monotonic() >= look_at:
                look_at = time.monotonic() + LOOK_EVERY_S
                self.engine.observers.call("the health", look)
        self.engine.observers.call("the health", look)

    def spin_once(self, timeout_s: float = LONGEST_WAIT_S) -> None:
        self.subscriptions.reader.spin_once(min(timeout_s, self.engine.attend()))
        if self._follower and self._follower.run is not self.engine.run:
            self.engine.join(self._follower.run)

    def publish_health(self) -> None:
        checks = self.engine.health(self.process.restarts)
        self._diagnostics.publish(checks, self._follower.problems() if self._follower else ())

    def close(self) -> None:
        """Ends the engine and the node's threads, and notes any loss in the exit status."""
        try:
            self.engine.stop()
            # A service may be using the back end.
            self.process.end_threads()
        finally:
            self.engine.close()
        self.subscriptions.reader.close()
        for loss in self.engine.losses().values():
            self.process.note_loss(loss)

    def _ready(self, request: Any, response: Any) -> Any:
        heard = heard_publishers(self.process.node, self.subscriptions.reader.subscriptions)
        response.ready = heard.issuperset(request.publishers)
        response.idle = not self.engine.host or self.engine.host.is_idle()
        return response
