from fusion_core import Parameter, Plugin, every


class Overspeed(Plugin):
    """Warns while the truck is above a speed limit."""

    limit = Parameter(20.0, unit="m/s", doc="Speed above which the driver is warned.")

    @every(0.05)
    def check(self) -> None:
        speed = self.system.value("wheels", "speed", max_age_s=0.5)
        if speed is not None and speed > self.limit:
            self.system.command("warning", {"level": 1})
