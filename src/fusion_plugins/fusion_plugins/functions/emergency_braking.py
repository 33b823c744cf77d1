"""The `emergency_braking` plugin: collision warning and automatic braking."""

from fusion_core import DataContainer, Input, Parameter, Plugin, on
from fusion_plugins.functions.approach import Approach
from fusion_plugins.functions.emergency_stop import EmergencyStop
from fusion_plugins.functions.obstacles import LIKELY, MIN_SEEN_S, Obstacle, obstacles_of
from fusion_plugins.functions.status import NO_LEAD, TIMEOUT_S, FunctionStatus, too_slow

# Air brakes need about this long to build pressure, so the decision is taken this much earlier.
BRAKE_LAG_S, MARGIN_M = 0.5, 1.5
# It brakes once avoiding a collision takes this much, which a wet road still gives. Where no
# camera confirms the object and the lane, or the truck already slows by the third, it waits for
# the second, which a dry road gives.
CONFIRMED_DECELERATION, LAST_DECELERATION, ANSWERED_DECELERATION = 4.7, 5.5, 2.5
# Those are for this `deceleration`. With less, it must begin sooner.
USUAL_DECELERATION = 6.0
# For a warning of what is not confirmed, the truck must be this likely to hit it.
WARNED_PROBABILITY = 0.92
# The two warnings come this long before the braking, with some to spare over 1.4 s and 0.8 s.
WARNINGS_AHEAD_S = {1: 1.55, 2: 1.0}
# A warning outlasts its cause by this, so that noise cannot make it flicker.
WARNING_HELD_NS = 600_000_000
# A sensor with no field of view looks ahead if it is turned by less than this, in rad.
FORWARD = 0.3
# The truck's own deceleration is taken over this.
DECELERATION_WINDOW_NS = 400_000_000


class EmergencyBraking(Plugin):
    """Warns of a collision in two stages, and brakes if the driver does nothing."""

    rests_in_pauses = True

    lead = Input("lead", max_age_s=1.0, required=False)
    obstacles = Input("obstacles", max_age_s=1.0, required=False)
    speed = Input("wheels", "speed", unit="m/s", max_age_s=0.8, required=False)

    deceleration = Parameter(
        6.0, unit="m/s^2", minimum=4.0, maximum=10.0, doc="How hard an emergency stop brakes."
    )
    latest_s = Parameter(
        2.8,
        unit="s",
        minimum=0.5,
        maximum=3.0,
        doc="The earliest that it brakes, in time before the collision.",
    )
    least_speed = Parameter(2.0, unit="m/s", minimum=0.0, doc="Below this it starts nothing.")

    def init(self) -> None:
        self.status = FunctionStatus(self.system, "emergency_braking")
        # On a truck without sensors for it, nobody need be told that it is off.
        self.is_fitted = any(
            abs(each.mount.yaw) < (each.field_of_view.angle / 2 if each.field_of_view else FORWARD)
            for role in ("radar", "camera", "objects")
            for each in self.system.sensors(role)
        )
        self.stop_under_way: EmergencyStop | None = None
        self.warning_until_ns = dict.fromkeys(WARNINGS_AHEAD_S, 0)

    @on("lead", timeout_s=TIMEOUT_S)
    def decide(self, scan: DataContainer | None) -> None:
        lead, speed, now_ns = self.lead, self.speed, self.system.now_ns()
        obstacles = obstacles_of(lead, self.obstacles)
        slowing = self.own_deceleration(speed, now_ns) if obstacles else 0.0
        stop, reason = self.stop_under_way, ""
        # A lead that is no number shows nothing, and so no clear path either.
        is_seen = scan is not None and lead is not None and (obstacles or not lead["present"])
        if stop and not stop.goes_on(now_ns, speed, slowing, obstacles if is_seen else None):
            self.stop_under_way = None
        if not self.stop_under_way:
            if self.status.stand_down(lead=lead, speed=speed):
                self.system.release("acceleration")
                is_missed = self.status.has_worked or (self.is_fitted and bool(self.status.state))
                self.warn(1 if is_missed else 0, "emergency_braking_off")
                return
            if speed < self.least_speed:
                reason = too_slow(self.least_speed)
            else:
                reasons = [self.judge(each, speed, slowing, now_ns) for each in obstacles]
                reason = reasons[0] if reasons else NO_LEAD
        if self.stop_under_way:
            self.system.command("acceleration", {"demand": -self.deceleration})
            self.status.set("braking")
            self.warn(2, "collision")
            return
        level = max((n for n, until in self.warning_until_ns.items() if now_ns < until), default=0)
        if level:
            self.status.set("warning", f"no braking, as {reason}")
        else:
            self.status.set("watching", reason, active=speed >= self.least_speed)
        self.system.release("acceleration")
        self.warn(level, "collision")

    def judge(self, obstacle: Obstacle, speed: float, slowing: float, now_ns: int) -> str:
        """Starts a warning or the braking if the obstacle calls for it, or says why not."""
        if obstacle.probability < LIKELY:
            if obstacle.seen_for < MIN_SEEN_S:
                return f"the lead has been seen for under {MIN_SEEN_S:g} s"
            if obstacle.overlap > 0:
                return "it is in the truck's way, but a collision is not yet likely"
            return "the truck may well pass it"
        approach = obstacle.approach(speed, slowing, now_ns)
        is_early = obstacle.is_confirmed and slowing < ANSWERED_DECELERATION
        limit = CONFIRMED_DECELERATION if is_early else LAST_DECELERATION
        limit *= min(self.deceleration / USUAL_DECELERATION, 1.0)
        for level, ahead_s in WARNINGS_AHEAD_S.items():
            # What is less sure gets no early warning, or none before the braking.
            is_sure = obstacle.is_confirmed or (
                level == 2 and obstacle.probability >= WARNED_PROBABILITY
            )
            soon = (approach.after(ahead_s * share) for share in (0.5, 1.0))
            if is_sure and any(not self.why_wait(each, limit) for each in soon):
                self.warning_until_ns[level] = now_ns + WARNING_HELD_NS
        reason = self.why_wait(approach, limit)
        if not (reason or self.stop_under_way):
            self.stop_under_way = EmergencyStop(obstacle, approach, now_ns)
        return reason

    def why_wait(self, approach: Approach, limit: float) -> str:
        """Returns why the last point to brake has not yet come, or nothing if it has."""
        if approach.after(BRAKE_LAG_S).needed_deceleration(MARGIN_M) < limit:
            return f"avoiding the lead takes under {limit:.2g} m/s^2"
        if approach.after(self.latest_s).gap > 0:
            return f"the collision is further off than latest_s ({self.latest_s:g} s)"
        return ""

    def own_deceleration(self, speed: float | None, now_ns: int) -> float:
        before = self.system.at("wheels", "speed", now_ns - DECELERATION_WINDOW_NS)
        lost = 0.0 if before is None or speed is None else before - speed
        return lost / (DECELERATION_WINDOW_NS / 1e9) if lost > 0 else 0.0

    def warn(self, level: int, cause: str) -> None:
        if level:
            self.system.command("warning", {"level": level, "cause": cause})
        else:
            self.system.release("warning")
