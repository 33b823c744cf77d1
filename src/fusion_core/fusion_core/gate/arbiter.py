"""Decides one actuator's command from the plugins' live requests. Time is passed in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.origin import Cause
from fusion_core.gate import rules
from fusion_core.gate.timing import LIFE_NS, REPEAT_NS
from fusion_core.profile.actuators import Actuator

# A renewal that changes nothing waits for the next repeat, unless the command is about to expire.
_RENEW_WITHIN_NS = 2 * REPEAT_NS
# Between two decisions at one instant of a replay, which a plugin could otherwise prolong for ever.
_MIN_INTERVAL_NS = 1_000_000


class Situation(NamedTuple):
    """All that a decision depends on besides the requests: the time, the driver and the truck."""

    now_ns: int
    steady_ns: int
    driver: rules.Driver
    truck: rules.Truck


class Decision(NamedTuple):
    """A command or a release for one actuator, with its expiry and the request that caused it."""

    values: dict[str, Any]
    expires_ns: int
    causes: tuple[Cause, ...]


@dataclass
class _Request:
    """A plugin's live request, and when it lapses on the run's clock and on the steady one."""

    report: DataContainer
    expires_ns: int
    steady_deadline_ns: int


class Arbiter:
    """Picks the winning request for one actuator, limits it, and repeats it until it lapses.

    This class serves an actuator that the driver cannot override. Subclasses add the driver's
    rules.
    """

    def __init__(self, actuator: Actuator, is_armed: bool) -> None:
        self.actuator = actuator
        self.due_ns: int | None = None
        """When `decide` must be called again. None while nothing is asked."""
        self._is_armed = is_armed
        self._must_see_driver = is_armed and actuator.needs_driver
        self.requests: dict[str, _Request] = {}
        """By plugin."""
        self._seen_ns: int | None = None
        # The last decision that was sent, and when.
        self._last: tuple[Decision, int] | None = None

    def offer(self, request: DataContainer, now_ns: int, steady_ns: int) -> None:
        """Takes a plugin's request in place of its last one. It lives for LIFE_NS at most."""
        expires_ns = min(request.origin.expires_ns, now_ns + LIFE_NS)
        self.requests[request.source] = _Request(request, expires_ns, steady_ns + LIFE_NS)

    def withdraw(self, plugin: str) -> None:
        self.requests.pop(plugin, None)

    def clear(self) -> None:
        """Drops all requests, so that the next decision is a release."""
        self.requests.clear()

    def decide(self, situation: Situation) -> Decision | None:
        """Gives the decision that is to be sent now, or None if none is due yet."""
        now_ns, last = situation.now_ns, self._last
        self._drop_expired(situation)
        if not self.requests:
            self._last = self.due_ns = None
            return self._release("", now_ns) if last else None
        if last and now_ns == last[1]:
            self.due_ns = now_ns + _MIN_INTERVAL_NS
            return None
        decision = self._decision(situation)
        if last is None or _must_send(decision, now_ns, *last):
            last = self._last = decision, now_ns
        sent, sent_ns = last
        expiries_ns = (each.expires_ns for each in self.requests.values())
        self.due_ns = min(sent_ns + REPEAT_NS, *expiries_ns)
        return decision if sent is decision else None

    def _override(self, bid: rules.Bid, situation: Situation) -> str:
        """What keeps this request out; empty if nothing does."""
        return ""

    def _winner(self, bids: Sequence[rules.Bid]) -> rules.Bid:
        return rules.winner(bids, self.actuator)

    def _resets_rate_limit(self, bid: rules.Bid, last: rules.Bid, situation: Situation) -> bool:
        """Whether the rate limit lets go of what the last command asked beyond this request."""
        return bid.plugin != last.plugin

    def _command(
        self, standing: Sequence[rules.Bid], override: str, situation: Situation
    ) -> Decision:
        bid = self._winner(standing)
        request, speed = self.requests[bid.plugin], situation.truck.speed
        values, held_by = self._limited(bid, situation)
        value = values[self.actuator.main_key]
        decided = {"winner": bid.plugin, "value": value, "limit": held_by, "override": override}
        if speed is not None:
            decided["truck_speed"] = speed
        stamp_ns, number = request.report.stamp_ns, request.report.origin.sensor_sequence
        cause = Cause(request.report.sensor, stamp_ns, number, stamp_ns, number)
        return Decision(decided | values, request.expires_ns, (cause,))

    def _release(self, override: str, now_ns: int) -> Decision:
        """Makes a release. One with an override stands for as long as a command would."""
        values = {"winner": "", "value": 0.0, "limit": "", "override": override}
        expires_ns = now_ns + LIFE_NS if override else now_ns
        return Decision(values | {self.actuator.main_key: 0.0}, expires_ns, ())

    def _drop_expired(self, situation: Situation) -> None:
        # A slow playback renews slowly; there, only a clock that has stopped trips the watchdog.
        is_playing = not self._is_armed and situation.now_ns != self._seen_ns
        self._seen_ns = situation.now_ns
        for plugin, request in list(self.requests.items()):
            if is_playing:
                request.steady_deadline_ns = situation.steady_ns + LIFE_NS
            is_overdue = situation.steady_ns >= request.steady_deadline_ns
            if situation.now_ns >= request.expires_ns or is_overdue:
                del self.requests[plugin]

    def _decision(self, situation: Situation) -> Decision:
        key = self.actuator.main_key
        bids = [rules.Bid(plugin, each.report[key]) for plugin, each in self.requests.items()]
        overrides = {bid: self._override(bid, situation) for bid in bids}
        standing = [bid for bid in bids if not overrides[bid]]
        # What kept out the request that would otherwise have won.
        override = overrides[self._winner(bids)]
        if not standing:
            return self._release(override, situation.now_ns)
        return self._command(standing, override, situation)

    def _limited(self, bid: rules.Bid, situation: Situation) -> tuple[dict[str, Any], str]:
        values, held = dict(self.requests[bid.plugin].report), []
        now_ns, speed = situation.now_ns, situation.truck.speed
        last, last_ns = self._last or (self._release("", now_ns), now_ns - REPEAT_NS)
        before = last.values
        is_reset = self._resets_rate_limit(
            bid, rules.Bid(before["winner"], before["value"]), situation
        )
        # Never more than a repeat: after a hitch, a value starts from where it was.
        elapsed_s = min(now_ns - last_ns, REPEAT_NS) / SECOND_NS
        for key, limit in self.actuator.limits.items():
            if key in values:
                start = before.get(key, 0.0)
                start = rules.handed_over(start, values[key]) if is_reset else start
                values[key], by = rules.limited(values[key], start, elapsed_s, limit, speed)
                held += [f"{key} {by}"] if by else []
        return values, ", ".join(held)


class SteerArbiter(Arbiter):
    """The arbiter of `steer`, which gives way to the driver's torque on the wheel."""

    def _override(self, bid: rules.Bid, situation: Situation) -> str:
        return rules.steer_override(situation.driver, must_see=self._must_see_driver)


def _must_send(decision: Decision, now_ns: int, last: Decision, last_ns: int) -> bool:
    return (
        now_ns >= last_ns + REPEAT_NS
        or _without_speed(decision) != _without_speed(last)
        or last.expires_ns < min(now_ns + _RENEW_WITHIN_NS, decision.expires_ns)
    )


def _without_speed(decision: Decision) -> dict[str, Any]:
    return {key: value for key, value in decision.values.items() if key != "truck_speed"}
