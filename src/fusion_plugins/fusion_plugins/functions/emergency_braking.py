"""The `emergency_braking` plugin: collision warning and automatic braking."""

from fusion_core import Input, Parameter, Plugin, every
from fusion_plugins.functions.approach import Approach
from fusion_plugins.functions.status import NO_LEAD, FunctionStatus, too_slow

# Air brakes need about this long to build pressure, so the decision is taken this much earlier.
BRAKE_LAG_S = 0.5
MARGIN_M = 1.0
# A driver could still handle less than this without help.
EMERGENCY_DECELERATION = 4.0
# The two warnings come this long before the braking, with some to spare over 1.4 s and 0.8 s.
FIRST_WARNING_S, SECOND_WARNING_S = 1.9, 1.2
# A warning outlasts its cause by this, so that noise cannot make it flicker.
WARNING_HELD_NS = 600_000_000
# Braking goes on for this long without a lead, as when that is too close for the radar.
BLIND_S = 1.0
# A radar's ghost is gone sooner than this.
MIN_SEEN_S = 0.5
# After a stop the brakes stay on, for the driver to take over.
BRAKE_HOLD_NS = 2_000_000_000
STOPPED_SPEED, ROLLING_SPEED = 0.2, 1.0
# The truck's own deceleration is taken over this.
DECELERATION_WINDOW_NS = 400_000_000


class EmergencyBraking(Plugin):
    """Warns of a collision in two stages, and brakes if the driver does nothing."""

    lead = Input("lead", max_age_s=0.4, required=False)
    speed = Input("wheels", "speed", unit="m/s", max_age_s=0.8, required=False)

    deceleration = Parameter(6.0, unit="m/s^2", minimum=4.0, maximum=10.0, doc="It asks for this.")
    latest_s = Parameter(
        2.8,
        unit="s",
        minimum=0.5,
        maximum=3.0,
        doc="It never brakes at a longer time to collision.",
    )
    least_speed = Parameter(4.0, unit="m/s", minimum=0.0, doc="Below this it starts nothing.")

    def init(self) -> None:
        self.status = FunctionStatus(self.system, "emergency_braking")
        self.braking_until_ns = self.blind_ns = 0
        self.warning_until_ns = {1: 0, 2: 0}
        self.is_stopping = False
        self.first_gap = 0.0

    @every(0.05)
    def decide(self) -> None:
        lead, speed, now_ns = self.lead, self.speed, self.system.now_ns()
        if self.status.stand_down(lead=lead, speed=speed):
            self.braking_until_ns, self.warning_until_ns = 0, {1: 0, 2: 0}
            self.command_outputs(now_ns, 0)
            return
        approach, seen_s = None, lead.get("seen_for", BLIND_S)
        if lead["present"] and seen_s >= MIN_SEEN_S:
            self.blind_ns = round(min(seen_s, BLIND_S) * 1e9)
            age_s = (now_ns - lead.stamp_ns) / 1e9
            approach = Approach.to(lead, speed, self.own_deceleration(speed, now_ns), age_s)
        if now_ns < self.braking_until_ns:
            self.continue_braking(approach, speed, now_ns)
        elif approach and speed >= self.least_speed:
            self.assess_threat(approach, now_ns)
        level = max((n for n, until in self.warning_until_ns.items() if now_ns < until), default=0)
        is_braking = now_ns < self.braking_until_ns
        if is_braking:
            self.status.set("braking")
        else:
            reason = self.why_not_braking(lead["present"], approach, speed)
            self.status.set(
                "warning" if level else "watching",
                f"no braking, as {reason}" if level else reason,
                active=bool(level) or speed >= self.least_speed,
            )
        self.command_outputs(now_ns, 2 if is_braking else level)

    def assess_threat(self, approach: Approach, now_ns: int) -> None:
        """Starts a warning, or the braking, if the approach calls for it."""
        for level, ahead_s in ((1, FIRST_WARNING_S), (2, SECOND_WARNING_S)):
            if any(self.must_brake(approach.after(ahead_s * share)) for share in (0.5, 1.0)):
                self.warning_until_ns[level] = now_ns + WARNING_HELD_NS
        if self.must_brake(approach):
            self.braking_until_ns, self.is_stopping = now_ns + self.blind_ns, True
            self.first_gap = approach.gap

    def must_brake(self, approach: Approach) -> bool:
        """Returns whether only emergency braking still avoids the collision."""
        return approach.time_to_collision <= self.latest_s and is_emergency(approach)

    def why_not_braking(self, has_lead: bool, approach: Approach | None, speed: float) -> str:
        if speed < self.least_speed:
            return too_slow(self.least_speed)
        if approach is None:
            return f"the lead has been seen for under {MIN_SEEN_S:g} s" if has_lead else NO_LEAD
        if is_emergency(approach) and approach.time_to_collision > self.latest_s:
            return f"the collision is further off than latest_s ({self.latest_s:g} s)"
        return f"avoiding the lead takes under {EMERGENCY_DECELERATION:g} m/s^2"

    def continue_braking(self, approach: Approach | None, speed: float, now_ns: int) -> None:
        """Keeps braking until the truck stands, or is no faster than a lead that rolls on."""
        if speed < STOPPED_SPEED:
            if self.is_stopping:
                self.braking_until_ns, self.is_stopping = now_ns + BRAKE_HOLD_NS, False
        # One that is further off is the next in line, after the one that it braked for has gone.
        elif approach and approach.gap <= self.first_gap + MARGIN_M:
            is_over = approach.closing_speed <= 0 < approach.lead_speed - ROLLING_SPEED
            is_over &= approach.needed_deceleration(MARGIN_M) < EMERGENCY_DECELERATION / 2
            self.braking_until_ns = 0 if is_over else now_ns + self.blind_ns

    def own_deceleration(self, speed: float, now_ns: int) -> float:
        before = self.system.at("wheels", "speed", now_ns - DECELERATION_WINDOW_NS)
        return (
            0.0 if before is None else max((before - speed) / (DECELERATION_WINDOW_NS / 1e9), 0.0)
        )

    def command_outputs(self, now_ns: int, level: int) -> None:
        """Commands or releases the brakes and the warning."""
        if now_ns < self.braking_until_ns:
            self.system.command("acceleration", {"demand": -self.deceleration})
        else:
            self.system.release("acceleration")
        if level:
            self.system.command("warning", {"level": level, "cause": "collision"})
        else:
            self.system.release("warning")


def is_emergency(approach: Approach) -> bool:
    """Returns whether avoiding the lead takes more braking than a driver can be left with."""
    return approach.after(BRAKE_LAG_S).needed_deceleration(MARGIN_M) >= EMERGENCY_DECELERATION
