"""The `lane_departure_warning` plugin, which works on a camera's lane markings."""

import math
from collections.abc import Mapping
from typing import Any

from fusion_core import DataContainer, Input, Parameter, Plugin, on
from fusion_plugins.functions.status import TIMEOUT_S, FunctionStatus, too_slow

SIDES = {"left": 1, "right": -1}
# Slower than this towards a marking, in m/s, is the camera's noise.
MIN_DRIFT = 0.03
# One camera frame can mistake a seam in the road for a marking; this many in a row do not.
CONFIRMING_FRAMES = 3
HELD_NS = 1_000_000_000
# A driver lets go of the stalk before the lane change is over.
AFTER_SIGNAL_NS = 3_000_000_000
SIGNALS, STEERS = "the driver signals", "a plugin steers"
AFTERWARDS = {SIGNALS: "the driver has just signalled", STEERS: "a plugin has just steered"}


class LaneDepartureWarning(Plugin):
    """Warns when a front tyre is about to cross a marking, unless the driver means it."""

    rests_in_pauses = True

    lane = Input("lane", max_age_s=0.4, required=False)
    speed = Input("wheels", "speed", unit="m/s", max_age_s=0.8, required=False)
    turn_signal = Input("driver", "turn_signal", max_age_s=1.0, required=False, by_period=True)

    least_speed = Parameter(16.0, unit="m/s", minimum=0.0, doc="Below this it is silent.")
    look_ahead_s = Parameter(
        0.3, unit="s", minimum=0.0, maximum=2.0, doc="It warns this long before the crossing."
    )

    def init(self) -> None:
        self.status = FunctionStatus(self.system, "lane_departure_warning")
        self.side = self.why_suppressed = ""
        self.warning_until_ns = self.suppressed_until_ns = 0

    @on("lane", timeout_s=TIMEOUT_S)
    def check(self, _: DataContainer | None) -> None:
        speed, now_ns = self.speed, self.system.now_ns()
        signals = self.turn_signal
        if signals or self.system.value("actuator.steer", "winner", 0.2):
            self.suppressed_until_ns, self.warning_until_ns = now_ns + AFTER_SIGNAL_NS, 0
            self.why_suppressed = SIGNALS if signals else STEERS
        else:
            self.why_suppressed = AFTERWARDS.get(self.why_suppressed, self.why_suppressed)
        lane = self.lane
        if self.status.stand_down(lane=lane, speed=speed):
            self.system.release("warning")
            return
        if speed >= self.least_speed and now_ns >= self.suppressed_until_ns:
            frames = self.system.latest("lane", CONFIRMING_FRAMES)
            for side in SIDES:
                if len(frames) == CONFIRMING_FRAMES and all(
                    self.is_departing(e, side, speed) for e in frames
                ):
                    self.side, self.warning_until_ns = side, now_ns + HELD_NS
        if now_ns < self.warning_until_ns:
            self.status.set("warning", self.side)
            self.system.command("warning", {"level": 1, "cause": f"lane_departure_{self.side}"})
        else:
            hindrance = self.hindrance(lane, speed, now_ns)
            self.status.set(
                "watching", hindrance or "no marking is being crossed", active=not hindrance
            )
            self.system.release("warning")

    def hindrance(self, lane: Mapping[str, Any], speed: float, now_ns: int) -> str:
        """Returns why it would not warn of a departure now, or nothing if it would."""
        if speed < self.least_speed:
            return too_slow(self.least_speed)
        if now_ns < self.suppressed_until_ns:
            return self.why_suppressed
        is_marked = any(math.isfinite(lane.get(side, math.nan)) for side in SIDES)
        return "" if is_marked else "no marking is seen"

    def is_departing(self, lane: Mapping[str, Any], side: str, speed: float) -> bool:
        """Returns whether the front tyre crosses this side's marking within the look-ahead."""
        vehicle, sign, heading = self.system.vehicle, SIDES[side], lane.get("heading", math.nan)
        room = sign * lane.get(side, math.nan) - vehicle.width / 2
        if not math.isfinite(heading):
            return bool(room < 0)
        room += sign * heading * vehicle.wheelbase
        drift = -sign * heading * speed
        return bool(drift > MIN_DRIFT and room < drift * self.look_ahead_s)
