from fusion_core import DataContainer, Parameter, Plugin, on


class Cornering(Plugin):
    """Stores the lateral acceleration, and warns when a high load might tip."""

    limit = Parameter(1.5, unit="m/s^2", minimum=0.0, doc="Warn above this.")

    @on("imu")
    def update(self, imu: DataContainer) -> None:
        speed = self.system.value("wheels", "speed", max_age_s=0.5)
        if speed is None:
            return
        lateral = speed * imu["yaw_rate"]
        self.system.store("cornering", {"lateral": lateral}, units={"lateral": "m/s^2"})
        if abs(lateral) > self.limit:
            self.system.command("warning", {"level": 1, "cause": "rollover"})
