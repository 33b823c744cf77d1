"""Takes messages off busy topics with a wait set of its own, many at a wake-up.

rclpy's executor costs far more for each message than the message does. This is the only module
that uses rclpy's undocumented interfaces: `WaitSet` and `take_message`.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.guard_condition import GuardCondition
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription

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
class _Tap:
    subscription: Subscription
    handle: Any
    consume: Callable[[list[Any]], object]
    raw: bool
    depth: int
    can_wait: bool


class BatchReader:
    """All but `wake` belongs to one thread."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._group = _LeftToTheReader()
        self._guard = GuardCondition(None, None, node.context)
        self._taps: list[_Tap] = []
        self._wait_set: Any = None
        self._can_gather = False
        self._events_due = self._gathering_until = 0.0

    @property
    def subscriptions(self) -> list[Subscription]:
        return [tap.subscription for tap in self._taps]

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
        self._taps = [
            *self._taps,
            _Tap(subscription, subscription.handle, consume, raw, qos.depth, can_wait),
        ]
        self._can_gather |= can_wait
        self._drop_wait_set()
        return subscription

    def unsubscribe(self, subscription: Subscription) -> None:
        self._taps = [tap for tap in self._taps if tap.subscription is not subscription]
        self._drop_wait_set()
        self._node.destroy_subscription(subscription)

    def wake(self) -> None:
        self._guard.trigger()

    def spin_once(self, timeout_s: float) -> None:
        if self._wait_set is None:
            context = self._node.context.handle
            self._wait_set = rclpy_implementation.WaitSet(len(self._taps), 1, 0, 0, 0, 0, context)
        wait_set, taps, now = self._wait_set, self._taps, time.monotonic()
        wait_set.clear_entities()
        wait_set.add_guard_condition(self._guard.handle)
        is_gathering = now < self._gathering_until
        if is_gathering:
            timeout_s = min(timeout_s, self._gathering_until - now)
        watched = [tap for tap in taps if not tap.can_wait] if is_gathering else taps
        for tap in watched:
            wait_set.add_subscription(tap.handle)
        wait_set.wait(int(timeout_s * 1e9) if timeout_s > 0 else 0)
        ready = [tap for at, tap in enumerate(watched) if wait_set.is_ready("subscription", at)]
        if is_gathering and ready:
            # What was subscribed earlier still comes first.
            ready = [
                tap for tap in taps[: taps.index(ready[-1]) + 1] if tap.can_wait or tap in ready
            ]
        are_light = [self._drain(tap) for tap in ready]
        if self._can_gather and all(are_light) and any(tap.can_wait for tap in ready):
            self._gathering_until = time.monotonic() + _GATHER_S
        if now > self._events_due:
            self._events_due = now + _EVENTS_EVERY_S
            self._handle_events()

    def close(self) -> None:
        self._drop_wait_set()
        self._guard.destroy()

    def _drain(self, tap: _Tap) -> bool:
        """False if there was so much that a pause would only let the queue fill."""
        take, message_type, raw = tap.handle.take_message, tap.subscription.msg_type, tap.raw
        batch, handed_on = [], 0
        while (taken := take(message_type, raw)) is not None:
            batch.append(taken[0])
            if len(batch) == BATCH:
                tap.consume(batch)
                batch, handed_on = [], handed_on + BATCH
                # About one queue's worth, so that a flood on one topic cannot starve the others.
                if handed_on > tap.depth:
                    return False
                # A request would lapse behind a whole queue of reports.
                for earlier in self._taps[: self._taps.index(tap)] if tap.can_wait else ():
                    if not earlier.can_wait:
                        self._drain(earlier)
        if batch or handed_on:
            tap.consume(batch)
        return handed_on < tap.depth // 2

    def _handle_events(self) -> None:
        handlers = [each for tap in self._taps for each in tap.subscription.event_handlers]
        if not handlers:
            return
        context = self._node.context.handle
        wait_set = rclpy_implementation.WaitSet(0, 0, 0, 0, 0, len(handlers), context)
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
