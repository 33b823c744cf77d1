"""Takes messages off busy topics with a wait set of its own, many at a wake-up.

rclpy's executor costs far more for each message than the message does. This is the only module
that uses rclpy's undocumented interfaces: `WaitSet` and `take_message`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.guard_condition import GuardCondition
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription

from fusion_core.clock import to_ns

# Messages are handed on in batches of this many, so the store's lock is never held for long.
_BATCH = 128


class _LeftToThePump(ReentrantCallbackGroup):
    """Keeps the executor off a subscription, but not off its warnings about incompatible QoS."""

    def can_execute(self, entity: Any) -> bool:
        return not isinstance(entity, Subscription)


@dataclass(frozen=True)
class _Tap:
    subscription: Subscription
    consume: Callable[[list[Any]], object]
    raw: bool
    depth: int


class Pump:
    """All but `wake` belongs to one thread."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._group = _LeftToThePump()
        self._guard = GuardCondition(None, None, node.context)
        self._taps: list[_Tap] = []
        self._wait_set: Any = None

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
    ) -> Subscription:
        """Topics are emptied in the order in which they were subscribed."""
        subscription = self._node.create_subscription(
            message_type, topic, lambda message: None, qos, callback_group=self._group, raw=raw
        )
        self._taps = [*self._taps, _Tap(subscription, consume, raw, qos.depth)]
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
        wait_set = self._wait_set
        wait_set.clear_entities()
        wait_set.add_guard_condition(self._guard.handle)
        for tap in self._taps:
            wait_set.add_subscription(tap.subscription.handle)
        wait_set.wait(to_ns(max(timeout_s, 0.0)))
        for position, tap in enumerate(self._taps):
            if wait_set.is_ready("subscription", position):
                _drain(tap)

    def close(self) -> None:
        self._drop_wait_set()
        self._guard.destroy()

    def _drop_wait_set(self) -> None:
        if self._wait_set is not None:
            self._wait_set.destroy_when_not_in_use()
            self._wait_set = None


def _drain(tap: _Tap) -> None:
    take, message_type, raw = (
        tap.subscription.handle.take_message,
        tap.subscription.msg_type,
        tap.raw,
    )
    # One queue's worth at most, so that a flood on one topic cannot starve the others.
    for _ in range(0, tap.depth, _BATCH):
        batch = []
        for _ in range(_BATCH):
            taken = take(message_type, raw)
            if taken is None:
                break
            batch.append(taken[0])
        if batch:
            tap.consume(batch)
        if len(batch) < _BATCH:
            return
