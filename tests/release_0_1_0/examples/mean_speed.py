from fusion_core import Plugin


class MeanSpeed(Plugin):
    """Stores the mean speed of each second."""

    def run(self) -> None:
        while True:
            self.system.sleep(1.0)
            speeds = [report["speed"] for report in self.system.unread("wheels")]
            if speeds:
                self.system.store("mean_speed", {"speed": sum(speeds) / len(speeds)})
