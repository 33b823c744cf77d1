"""Arbitrates `acceleration`: what the pedals, the gear and emergency braking do to requests."""

import math
from collections.abc import Sequence

from fusion_core.data.container import DataContainer
from fusion_core.gate import rules
from fusion_core.gate.arbiter import Arbiter, Decision, Situation
from fusion_core.gate.cancellation import Cancellation
from fusion_core.gate.hazards import Hazards
from fusion_core.gate.monitor import Event
from fusion_core.profile.actuators import Actuator


class AccelerationArbiter(Arbiter):
    """The arbiter of `acceleration`, which adds the driver's overrides and cancellations.

    A request is emergency braking, gentle braking or driving, and each has its own rules.
    """

    def __init__(self, actuator: Actuator, is_armed: bool) -> None:
        super().__init__(actuator, is_armed)
        self._is_emergency_braking = False
        self._hazards, self._cancellation = Hazards(), Cancellation()
        # The driver may have braked before this gate's time.
        self.note_event(Event.UNSEEN, -math.inf)

    def note_event(self, event: Event, at_ns: float) -> None:
        """Engages or cancels the plugins' requests, after what the monitor saw of the driver."""
        cancellation = self._cancellation
        if event is Event.ENGAGED:
            cancellation.engage(at_ns)
        elif event is Event.BRAKED:
            cancellation.cancel_driving(rules.BRAKE, at_ns)
            cancellation.cancel_braking(self.requests)
        elif self._must_see_driver:
            cancellation.cancel_driving(rules.NOT_ENGAGED, at_ns)

    def note_warning(self, request: DataContainer, now_ns: int) -> None:
        """Takes a request for a warning as the start of a hazard that a kick-down can answer."""
        if request["level"] > 0:
            self._hazards.note_warning(request.origin.source, request.get("cause"), now_ns)

    def note_clock_jump(self) -> None:
        """Starts a new lap like the first. When armed, what was cancelled stays so."""
        self._is_emergency_braking, self._hazards = False, Hazards()
        if self._is_armed:
            self._cancellation.forget_times()
        else:
            self._cancellation = Cancellation()

    def resume(self, plugin: str, at_ns: int) -> None:
        """Lifts the cancellation for one plugin, which the driver has engaged anew."""
        self._cancellation.resume(plugin, at_ns)

    def offer(self, request: DataContainer, now_ns: int, steady_ns: int) -> None:
        super().offer(request, now_ns, steady_ns)
        bid = rules.Bid(request.origin.source, request["demand"])
        self._cancellation.note_request(bid.plugin, now_ns)
        if rules.is_emergency(bid, self.actuator):
            self._hazards.note_braking(bid.plugin, now_ns)

    def withdraw(self, plugin: str) -> None:
        super().withdraw(plugin)
        self._cancellation.note_withdrawal(plugin)

    def decide(self, situation: Situation) -> Decision | None:
        # Before the decision, so that no driving follows on the end of emergency braking.
        if self._is_emergency_braking:
            self._cancellation.cancel_driving(rules.EMERGENCY_BRAKING, situation.now_ns)
        if situation.driver.is_braking:
            self._cancellation.cancel_braking(self.requests)
        if decision := super().decide(situation):
            self._is_emergency_braking = "emergency" in decision.values
        return decision

    def _override(self, bid: rules.Bid, situation: Situation) -> str:
        if rules.is_emergency(bid, self.actuator):
            return rules.emergency_override(situation.driver, self._hazards.since_ns(bid.plugin))
        return self._ordinary_override(bid, situation)

    def _ordinary_override(self, bid: rules.Bid, situation: Situation) -> str:
        driver, cancellation = situation.driver, self._cancellation
        if bid.value < 0:
            is_cancelled = cancellation.is_braking_cancelled(bid.plugin)
            return rules.braking_override(driver, is_cancelled=is_cancelled)
        cause = cancellation.cause_for(bid.plugin)
        return rules.driving_override(
            driver, situation.truck, cause, must_see=self._must_see_driver
        )

    def _resets_rate_limit(self, bid: rules.Bid, last: rules.Bid, situation: Situation) -> bool:
        """A rate limit must not draw out driving into an emergency, or what is now overridden."""
        if super()._resets_rate_limit(bid, last, situation):
            return True
        if rules.is_emergency(bid, self.actuator):
            return last.value > 0
        return bool(self._ordinary_override(last, situation))

    def _winner(self, bids: Sequence[rules.Bid]) -> rules.Bid:
        return super()._winner(rules.contenders(bids, self.actuator))

    def _command(
        self, standing: Sequence[rules.Bid], override: str, situation: Situation
    ) -> Decision:
        decision = super()._command(standing, override, situation)
        values, demand, driver = decision.values, decision.values["demand"], situation.driver
        if demand >= 0:
            # A limit can have made driving of a request to brake.
            if barred := self._ordinary_override(rules.Bid(values["winner"], demand), situation):
                return self._release(barred, situation.now_ns)
            if driver.accelerator is not None:
                values["accelerator"] = driver.accelerator if rules.is_accelerating(driver) else 0.0
        elif any(rules.is_emergency(bid, self.actuator) for bid in standing):
            values["emergency"] = True
        answer = rules.answer_of_brakes(demand, situation.truck, is_emergency="emergency" in values)
        values["limit"] = ", ".join(filter(None, [values["limit"], answer]))
        return decision
