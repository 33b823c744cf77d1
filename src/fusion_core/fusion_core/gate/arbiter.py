"""One actuator's live requests, and the decision that follows from them. Time is passed in."""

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
_SOONEST_NS = 1_000_000
# A cancelled plugin must be silent this long to start afresh: longer than any hitch.
_CANCELLED_NS = 2 * SECOND_NS


class Situation(NamedTuple):
    now_ns: int
    steady_ns: int
    driver: rules.Driver
    speed: float | None


class Decision(NamedTuple):
    values: dict[str, Any]
    expires_ns: int
    causes: tuple[Cause, ...]


@dataclass
class _Request:
    report: DataContainer
    expires_ns: int
    steady_deadline_ns: int


class Arbiter:
    def __init__(self, name: str, actuator: Actuator, is_armed: bool) -> None:
        self.actuator = actuator
        self._name = name
        self._is_armed = is_armed
        self._requests: dict[str, _Request] = {}
        # Those that the driver's brake has cancelled, and when they were last seen asking.
        self._cancelled: dict[str, int] = {}
        self._was_engaged = False
        self._seen_ns: int | None = None
        self._last: Decision | None = None
        self._last_ns = 0
        self.due_ns: int | None = None
        """When `decide` must be called again. None while nothing is asked."""

    def __len__(self) -> int:
        return len(self._requests)

    def offer(self, request: DataContainer, now_ns: int, steady_ns: int) -> None:
        plugin, expires_ns = request.origin.source, min(request.origin.expires_ns, now_ns + LIFE_NS)
        cancelled = self._cancelled
        self._cancelled = {
            each: at for each, at in cancelled.items() if now_ns - at < _CANCELLED_NS
        }
        self._requests[plugin] = _Request(request, expires_ns, steady_ns + LIFE_NS)

    def withdraw(self, plugin: str) -> None:
        self._requests.pop(plugin, None)
        self._cancelled.pop(plugin, None)

    def clear(self) -> None:
        """The next decision is a release."""
        self._requests.clear()
        self._cancelled.clear()

    def decide(self, situation: Situation) -> Decision | None:
        """None if there is nothing to send yet."""
        now_ns, last = situation.now_ns, self._last
        self._lapse(situation)
        if not self._requests:
            self._last = self.due_ns = None
            return Decision(self._released(""), now_ns, ()) if last else None
        if last and now_ns == self._last_ns:
            self.due_ns = now_ns + _SOONEST_NS
            return None
        decision = self._decision(situation)
        is_due = (
            last is None
            or now_ns >= self._last_ns + REPEAT_NS
            or _gist(decision) != _gist(last)
            or last.expires_ns < min(now_ns + _RENEW_WITHIN_NS, decision.expires_ns)
        )
        if is_due:
            self._last, self._last_ns = decision, now_ns
        self.due_ns = min(
            self._last_ns + REPEAT_NS, *(r.expires_ns for r in self._requests.values())
        )
        return decision if is_due else None

    def _lapse(self, situation: Situation) -> None:
        # A slow playback renews slowly; there, only a clock that has stopped trips the watchdog.
        is_playing = not self._is_armed and situation.now_ns != self._seen_ns
        self._seen_ns = situation.now_ns
        for plugin, request in list(self._requests.items()):
            if is_playing:
                request.steady_deadline_ns = situation.steady_ns + LIFE_NS
            is_overdue = situation.steady_ns >= request.steady_deadline_ns
            if situation.now_ns >= request.expires_ns or is_overdue:
                del self._requests[plugin]

    def _decision(self, situation: Situation) -> Decision:
        key = self.actuator.main_key
        bids = [rules.Bid(plugin, each.report[key]) for plugin, each in self._requests.items()]
        overrides = self._overrides(bids, situation.driver, situation.now_ns)
        standing = [bid for bid in bids if not overrides[bid]]
        # What kept out the request that would otherwise have won.
        override = overrides[rules.winner(bids, self.actuator)]
        if not standing:
            return Decision(self._released(override), situation.now_ns + LIFE_NS, ())
        plugin = rules.winner(standing, self.actuator).plugin
        request = self._requests[plugin]
        values, held_by = self._limited(request.report, situation)
        decided = {"winner": plugin, "value": values[key], "limit": held_by, "override": override}
        if situation.speed is not None:
            decided["truck_speed"] = situation.speed
        stamp_ns, number = request.report.stamp_ns, request.report.origin.sensor_sequence
        cause = Cause(request.report.sensor, stamp_ns, number, stamp_ns, number)
        return Decision(decided | values, request.expires_ns, (cause,))

    def _overrides(
        self, bids: list[rules.Bid], driver: rules.Driver, now_ns: int
    ) -> dict[rules.Bid, str]:
        must_see = self._is_armed and self.actuator.needs_driver
        if self._name == "steer":
            return dict.fromkeys(bids, rules.steer_override(driver, must_see_driver=must_see))
        if self._name != "acceleration":
            return dict.fromkeys(bids, "")
        is_engaged = bool(driver.cruise_engaged)
        is_resumed = is_engaged and not self._was_engaged
        if driver.cruise_engaged is not None:
            self._was_engaged = is_engaged
        overrides = {}
        for bid in bids:
            was_cancelled = self._cancelled.pop(bid.plugin, None) is not None and not is_resumed
            if is_cancelled := bool(driver.brake) or was_cancelled:
                self._cancelled[bid.plugin] = now_ns
            overrides[bid] = rules.acceleration_override(
                bid,
                self.actuator,
                driver,
                is_cancelled=is_cancelled,
                must_see_driver=must_see,
            )
        return overrides

    def _limited(self, request: DataContainer, situation: Situation) -> tuple[dict[str, Any], str]:
        last, values, held = self._last, dict(request), []
        # Never more than a repeat: after a release or a hitch, a value starts from where it was.
        elapsed_s = (
            min(situation.now_ns - self._last_ns, REPEAT_NS) if last else REPEAT_NS
        ) / SECOND_NS
        bid = rules.Bid(request.origin.source, values[self.actuator.main_key])
        # Emergency braking ends the driving before it at once, also that of its own plugin.
        is_takeover = (last is not None and last.values["winner"] != bid.plugin) or (
            self._name == "acceleration"
            and bid.value < 0 < (last.values["value"] if last else 0)
            and rules.is_emergency(bid, self.actuator)
        )
        for key, limit in self.actuator.limits.items():
            if key in values:
                before = last.values.get(key, 0.0) if last else 0.0
                before = rules.handed_over(before, values[key]) if is_takeover else before
                values[key], by = rules.limited(
                    values[key], before, elapsed_s, limit, situation.speed
                )
                held += [f"{key} {by}"] if by else []
        return values, ", ".join(held)

    def _released(self, override: str) -> dict[str, Any]:
        nothing = {"winner": "", "value": 0.0, "limit": "", "override": override}
        return nothing | {self.actuator.main_key: 0.0}


def _gist(decision: Decision) -> dict[str, Any]:
    return {key: value for key, value in decision.values.items() if key != "truck_speed"}
