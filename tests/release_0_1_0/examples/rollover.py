from fusion_core import Input, Parameter, Plugin, every


class Rollover(Plugin):
    """Warns when a high load might tip in a bend."""

    speed = Input("wheels", "speed", unit="m/s", max_age_s=0.5)
    yaw_rate = Input("imu", "yaw_rate", unit="rad/s", max_age_s=0.2)
    limit = Parameter(1.5, unit="m/s^2", minimum=0.0, doc="Warn above this.")

    @every(0.05)
    def check(self) -> None:
        speed, yaw_rate = self.speed, self.yaw_rate
        if speed is None or yaw_rate is None:
            return
        lateral = speed * yaw_rate
        self.system.store("rollover", {"lateral": lateral}, units={"lateral": "m/s^2"})
        if abs(lateral) > self.limit:
            self.system.command("warning", {"level": 1, "cause": "rollover"})
