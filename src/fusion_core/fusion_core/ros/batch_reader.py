"""Takes messages off busy topics with a wait set of its own, many at a wake-up.

rclpy's executor costs far more for each message than the message does. This is the only module
that uses rclpy's undocumented interfaces: `WaitSet` and `take_message`.
`private_rclpy` lists them.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.guard_condition import GuardCondition
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription

from fusion_core.ros import private_rclpy

# Messages are handed on in batches of this many, so the store's lock is never held for long.
BATCH = 32
# A wake-up costs as much as ten messages, so those that can wait are gathered for this long.
_GATHER_S = 0.004
# Events warn of a publisher that cannot be heard, since its QoS or type differs.
_EVENTS_EVERY_S = 2.0


class _LeftToTheReader(ReentrantCallbackGroup):
    """Keeps the executor off a subscription, and off its events, which would wake it as often."""

    def can_execute(self, entity: Any) -> bool:
        return False


@dataclass(frozen=True, eq=False)
class _Source:
    """One subscription, and who takes its messages."""

    subscription: Subscription
    handle: Any
    consume: Callable[[list[Any]], object]
    raw: bool
    depth: int
    can_wait: bool


class BatchReader:
    """Empties subscriptions in batches. All but `wake` belongs to one thread."""

    def __init__(self, node: Node) -> None:
        self._new_wait_set = private_rclpy.wait_set_class(node.context)
        self._node = node
        self._group = _LeftToTheReader()
        self._guard = GuardCondition(None, None, node.context)
        self._sources: list[_Source] = []
        self._wait_set: Any = None
        self._can_gather = False
        self._events_due = self._gathering_until = 0.0

    @property
    def subscriptions(self) -> list[Subscription]:
        return [source.subscription for source in self._sources]

    def subscribe(
        self,
        message_type: type,
        topic: str,
        qos: QoSProfile,
        consume: Callable[[list[Any]], object],
        *,
        raw: bool = True,
        can_wait: bool = False,
    ) -> Subscription:
        """Topics are emptied in the order in which they were subscribed.

        A batch of fewer than BATCH, which may be none, says that the queue is empty.
        """
        subscription = self._node.create_subscription(
            message_type, topic, lambda message: None, qos, callback_group=self._group, raw=raw
        )
        if not hasattr(subscription, "event_handlers"):
            private_rclpy.refuse("lacks Subscription.event_handlers")
        self._sources = [
            *self._sources,
            _Source(subscription, subscription.handle, consume, raw, qos.depth, can_wait),
        ]
        self._can_gather |= can_wait
        self._drop_wait_set()
        return subscription

    def unsubscribe(self, subscription: Subscription) -> None:
        self._sources = [
            source for source in self._sources if source.subscription is not subscription
        ]
        self._drop_wait_set()
        self._node.destroy_subscription(subscription)

    def wake(self) -> None:
        self._guard.trigger()

    def spin_once(self, timeout_s: float) -> None:
        if self._wait_set is None:
            context = self._node.context.handle
            self._wait_set = self._new_wait_set(len(self._sources), 1, 0, 0, 0, 0, context)
        wait_set, sources, now = self._wait_set, self._sources, time.monotonic()
        wait_set.clear_entities()
        wait_set.add_guard_condition(self._guard.handle)
        is_gathering = now < self._gathering_until
        if is_gathering:
            timeout_s = min(timeout_s, self._gathering_until - now)
        watched = [source for source in sources if not source.can_wait] if is_gathering else sources
        for source in watched:
            wait_set.add_subscription(source.handle)
        wait_set.wait(int(timeout_s * 1e9) if timeout_s > 0 else 0)
        ready = [
            source for at, source in enumerate(watched) if wait_set.is_ready("subscription", at)
        ]
        if is_gathering and ready:
            # What was subscribed earlier still comes first.
            ready = [
                source
                for source in sources[: sources.index(ready[-1]) + 1]
                if source.can_wait or source in ready
            ]
        are_light = [self._drain(source) for source in ready]
        if self._can_gather and all(are_light) and any(source.can_wait for source in ready):
            self._gathering_until = time.monotonic() + _GATHER_S
        if now > self._events_due:
            self._events_due = now + _EVENTS_EVERY_S
            self._handle_events()

    def close(self) -> None:
        self._drop_wait_set()
        self._guard.destroy()

    def _drain(self, source: _Source) -> bool:
        """False if there was so much that a pause would only let the queue fill."""
        take, message_type, raw = (
            source.handle.take_message,
            source.subscription.msg_type,
            source.raw,
        )
        batch, handed_on = [], 0
        while (taken := take(message_type, raw)) is not None:
            batch.append(taken[0])
            if len(batch) == BATCH:
                source.consume(batch)
                batch, handed_on = [], handed_on + BATCH
                # About one queue's worth, so that a flood on one topic cannot starve the others.
                if handed_on > source.depth:
                    return False
                # A request would lapse behind a whole queue of reports.
                for earlier in (
                    self._sources[: self._sources.index(source)] if source.can_wait else ()
                ):
                    if not earlier.can_wait:
                        self._drain(earlier)
        if batch or handed_on:
            source.consume(batch)
        return handed_on < source.depth // 2

    def _handle_events(self) -> None:
        handlers = [each for source in self._sources for each in source.subscription.event_handlers]
        if not handlers:
            return
        context = self._node.context.handle
        wait_set = self._new_wait_set(0, 0, 0, 0, 0, len(handlers), context)
        for handler in handlers:
            handler.add_to_wait_set(wait_set)
        wait_set.wait(0)
        for handler in handlers:
            if handler.is_ready(wait_set) and (event := handler.take_data()):
                handler.callback(event)
        wait_set.destroy_when_not_in_use()

    def _drop_wait_set(self) -> None:
        if self._wait_set is not None:
            self._wait_set.destroy_when_not_in_use()
            self._wait_set = None
