"""The `moving_off_warning` plugin, modelled on UN R159."""

from fusion_core import DataContainer, Input, Parameter, Plugin, on
from fusion_plugins.functions.near_field import is_somebody_ahead
from fusion_plugins.functions.status import TIMEOUT_S, FunctionStatus, too_fast

HELD_NS = 500_000_000
MOVING_SPEED = 0.2


class MovingOffWarning(Plugin):
    """Tells the driver of a person just ahead of the cab, and warns if the truck moves."""

    rests_in_pauses = True

    tracks = Input("tracks", max_age_s=1.0, required=False)
    speed = Input("wheels", "speed", unit="m/s", max_age_s=0.8, required=False)
    parking_brake = Input("driver", "parking_brake", max_age_s=1.0, required=False, by_period=True)

    greatest_speed = Parameter(2.8, unit="m/s", minimum=0.0, doc="Above this it is silent.")

    def init(self) -> None:
        self.status = FunctionStatus(self.system, "moving_off_warning")
        self.warning_until_ns = 0

    @on("tracks", timeout_s=TIMEOUT_S)
    def check(self, _: DataContainer | None) -> None:
        tracks, speed, now_ns = self.tracks, self.speed, self.system.now_ns()
        if self.status.stand_down(tracks=tracks, speed=speed):
            self.system.release("warning")
            return
        hindrance = self.hindrance(speed)
        if not hindrance and is_somebody_ahead(self.system, tracks):
            self.warning_until_ns = now_ns + HELD_NS
        if now_ns < self.warning_until_ns:
            self.status.set("warning")
            level = 2 if speed > MOVING_SPEED else 1
            self.system.command("warning", {"level": level, "cause": "moving_off"})
        else:
            self.status.set("watching", hindrance or "nobody is just ahead", active=not hindrance)
            self.system.release("warning")

    def hindrance(self, speed: float) -> str:
        """Returns why it would not warn now, or nothing if it would."""
        if speed > self.greatest_speed:
            return too_fast(self.greatest_speed)
        if speed < -MOVING_SPEED:
            return "the truck reverses"
        return "the parking brake is set" if self.parking_brake else ""
