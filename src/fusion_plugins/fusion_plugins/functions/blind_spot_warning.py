"""The `blind_spot_warning` plugin, modelled on UN R151."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fusion_core import DataContainer, Input, Kind, Parameter, Plugin, on
from fusion_plugins.functions.status import TIMEOUT_S, FunctionStatus, too_fast

# A turn would hit a cyclist who is up to this far beside the truck and, now or within this time,
# between these distances ahead of its front corner.
BESIDE_M, SOON_S, BEHIND_M, AHEAD_M = 4.6, 3.0, -8.0, 2.0
# A cyclist rides at 5 to 20 km/h, or a little more. What a radar alone sees reflects less than a
# car.
LEAST_SPEED, GREATEST_SPEED, GREATEST_RCS = 1.0, 8.0, 4.0
SIDEWAYS_SHARE = 0.3
# The truck turns from this curvature on, in 1/m.
TURNING = 0.02
# A radar's ghost is gone sooner than the first. A warning outlasts its cause by the second.
CONFIRMED_NS, HELD_NS = 400_000_000, 1_000_000_000


class BlindSpotWarning(Plugin):
    """Tells the driver of a cyclist on the near side, and warns if the truck turns that way."""

    rests_in_pauses = True

    tracks = Input("tracks", max_age_s=1.0, required=False)
    speed = Input("wheels", "speed", unit="m/s", max_age_s=0.8, required=False)
    yaw_rate = Input("imu", "yaw_rate", unit="rad/s", max_age_s=0.5, required=False)
    turn_signal = Input("driver", "turn_signal", max_age_s=1.0, required=False, by_period=True)

    greatest_speed = Parameter(8.5, unit="m/s", minimum=0.0, doc="Above this it is silent.")
    left_hand_traffic = Parameter(False, doc="Whether the near side is the left.")

    def init(self) -> None:
        self.status = FunctionStatus(self.system, "blind_spot_warning")
        self.first_seen_ns: dict[float, int] = {}
        self.warning_until_ns = 0

    @on("tracks", timeout_s=TIMEOUT_S)
    def check(self, _: DataContainer | None) -> None:
        tracks, speed, now_ns = self.tracks, self.speed, self.system.now_ns()
        if self.status.stand_down(tracks=tracks, speed=speed):
            self.system.release("warning")
            return
        side, is_active = 1 if self.left_hand_traffic else -1, speed <= self.greatest_speed
        cyclists = self.cyclists(tracks, speed, side) if is_active else []
        self.first_seen_ns = {each: self.first_seen_ns.get(each, now_ns) for each in cyclists}
        if cyclists and now_ns - min(self.first_seen_ns.values()) >= CONFIRMED_NS:
            self.warning_until_ns = now_ns + HELD_NS
        if now_ns < self.warning_until_ns:
            turns = self.turn_signal == side or side * (self.yaw_rate or 0) > TURNING * max(
                speed, 1
            )
            self.status.set("warning")
            self.system.command("warning", {"level": 2 if turns else 1, "cause": "blind_spot"})
        else:
            reason = (
                "no cyclist is beside the truck" if is_active else too_fast(self.greatest_speed)
            )
            self.status.set("watching", reason, active=is_active)
            self.system.release("warning")

    def cyclists(self, tracks: Mapping[str, Any], speed: float, side: int) -> list[float]:
        """Returns the ids of those that a turn would endanger."""
        vehicle, found = self.system.vehicle, []
        beside = side * tracks["y"] - vehicle.width / 2
        rides = (tracks["vx"] > LEAST_SPEED - speed) & (beside > 0) & (beside < BESIDE_M)
        for row in np.flatnonzero(rides):
            x, vx, kind = tracks["x"][row] - vehicle.bumper, tracks["vx"][row], tracks["kind"][row]
            is_large = "rcs" in tracks and tracks["rcs"][row] > GREATEST_RCS
            may_be = kind == Kind.UNKNOWN and vx + speed < GREATEST_SPEED and not is_large
            may_be &= abs(tracks["vy"][row]) < SIDEWAYS_SHARE * (vx + speed) + LEAST_SPEED
            is_near = max(x, x + vx * SOON_S) > BEHIND_M and min(x, x + vx * SOON_S) < AHEAD_M
            if is_near and (kind == Kind.BICYCLE or may_be):
                found.append(tracks["id"][row])
        return found
