"""The `cruise_control` plugin: adaptive cruise control with stop and go."""

from fusion_core import DataContainer, Input, Parameter, Plugin, on
from fusion_plugins.functions.approach import Approach
from fusion_plugins.functions.near_field import is_somebody_ahead
from fusion_plugins.functions.obstacles import LIKELY, obstacles_of
from fusion_plugins.functions.status import TIMEOUT_S, FunctionStatus

# Within ISO 15622's 3.5 m/s², 2 m/s² and 2.5 m/s³, with some to spare.
MAX_DECELERATION, MAX_ACCELERATION, MAX_JERK = 3.3, 1.0, 2.3
# The demand for each m/s off the set speed, each m/s of closing, and each m off the wanted gap.
SPEED_GAIN, CLOSING_GAIN, GAP_GAIN = 0.4, 0.5, 0.08
# It slows to a lower set speed, or opens a gap after a cut-in, no harder than this.
COMFORT_DECELERATION = 1.2
# From here on it brakes as hard as the approach needs, and a tenth more.
BRAKING_THRESHOLD, BRAKING_FACTOR = 0.8, 1.1
BRAKE_LAG_S = 0.6
STANDSTILL_GAP_M = 5.0
# Behind a lead that stands, it holds the truck with this.
HOLD_DECELERATION, CREEP_SPEED = 1.0, 0.7
# Below this speed it stops for a person just ahead of the cab, within the standard's 5 m/s³ there.
WALKING_SPEED, WALKING_JERK = 2.0, 4.8
# It tells the driver for this long that it has given up.
TAKE_OVER_NS = 2_000_000_000


class CruiseControl(Plugin):
    """Holds the driver's set speed, or a time gap behind a slower lead, down to standstill."""

    rests_in_pauses = True

    lead = Input("lead", max_age_s=0.5, required=False)
    obstacles = Input("obstacles", max_age_s=0.5, required=False)
    tracks = Input("tracks", max_age_s=0.5, required=False)
    speed = Input("wheels", "speed", unit="m/s", max_age_s=0.5, required=False)
    engaged = Input("driver", "cruise_engaged", max_age_s=0.5, required=False, by_period=True)
    set_speed = Input(
        "driver", "set_speed", unit="m/s", max_age_s=0.5, required=False, by_period=True
    )

    time_gap = Parameter(
        2.0, unit="s", minimum=1.0, maximum=5.0, doc="The time by which it follows the lead."
    )

    def init(self) -> None:
        self.status = FunctionStatus(self.system, "cruise_control")
        self.stepped_ns = self.system.now_ns()
        self.demand: float | None = None
        self.gave_up_ns: int | None = None

    @on("lead", timeout_s=TIMEOUT_S)
    def control(self, _: DataContainer | None) -> None:
        lead, speed, engaged, set_speed = self.lead, self.speed, self.engaged, self.set_speed
        now_ns = self.system.now_ns()
        elapsed_s, self.stepped_ns = (now_ns - self.stepped_ns) / 1e9, now_ns
        if engaged is not None and not engaged:
            self.gave_up_ns = None
            self.status.set("off", "the driver has not engaged it", active=False)
        elif self.status.stand_down(
            lead=lead, speed=speed, cruise_engaged=engaged, set_speed=set_speed
        ):
            self.gave_up_ns = now_ns if self.demand is not None else self.gave_up_ns
        elif self.gave_up_ns is not None:
            # Driving off by itself, some time after it had let go, would be a nasty surprise.
            self.status.set("off", "engage it again", active=False)
        else:
            slowing = max(-(self.demand or 0.0), 0.0)
            ahead = [each for each in obstacles_of(lead, self.obstacles) if each.is_in_path]
            # What is beyond the lead is less sure to be in the path.
            ahead[1:] = [each for each in ahead[1:] if each.probability >= LIKELY]
            approaches = [each.approach(speed, slowing, now_ns) for each in ahead]
            self.command_acceleration(speed, set_speed, approaches, elapsed_s)
            return
        self.demand = None
        self.system.release("acceleration")
        if self.gave_up_ns is not None and now_ns < self.gave_up_ns + TAKE_OVER_NS:
            self.system.command("warning", {"level": 1, "cause": "cruise_control_off"})

    def command_acceleration(
        self, speed: float, set_speed: float, approaches: list[Approach], elapsed_s: float
    ) -> None:
        """Commands the lowest of the cruising and following demands, within the jerk limit."""
        cruising_demand = max(SPEED_GAIN * (set_speed - speed), -COMFORT_DECELERATION)
        following_demand = min(map(self.following_demand, approaches), default=cruising_demand)
        reason, jerk = "", MAX_JERK
        if speed < WALKING_SPEED and is_somebody_ahead(self.system, self.tracks):
            following_demand = min(following_demand, -HOLD_DECELERATION - speed)
            reason, jerk = "somebody is just ahead", WALKING_JERK
        wanted = min(
            max(min(cruising_demand, following_demand), -MAX_DECELERATION), MAX_ACCELERATION
        )
        before, step = self.demand or 0.0, jerk * elapsed_s
        self.demand = min(max(wanted, before - step), before + step)
        self.status.set("following" if following_demand < cruising_demand else "cruising", reason)
        self.system.command("acceleration", {"demand": self.demand})

    def following_demand(self, approach: Approach) -> float:
        """Returns the acceleration that keeps the time gap, or stops behind the lead."""
        spare_m = approach.gap - STANDSTILL_GAP_M - self.time_gap * approach.speed
        demand = (
            max(GAP_GAIN * spare_m, -COMFORT_DECELERATION) - CLOSING_GAIN * approach.closing_speed
        )
        soon = approach.after(BRAKE_LAG_S)
        if approach.lead_speed < CREEP_SPEED:
            if approach.speed < CREEP_SPEED and approach.gap < 2 * STANDSTILL_GAP_M:
                return -HOLD_DECELERATION
            # An even stop, where the law above would creep up for ever.
            if demand < 0:
                return (
                    -soon._replace(lead_speed=0.0).needed_deceleration(STANDSTILL_GAP_M)
                    * BRAKING_FACTOR
                )
        needed = soon.needed_deceleration(STANDSTILL_GAP_M)
        return min(demand, -needed * BRAKING_FACTOR) if needed > BRAKING_THRESHOLD else demand
