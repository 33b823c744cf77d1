"""A plugin for the bench, whose command shows which report it answers."""

from fusion_core import DataContainer, Plugin, on


class FollowSpeed(Plugin):
    """Holds 12 m/s. At walking pace it just stops asking, with no release."""

    @on("wheels")
    def answer(self, wheels: DataContainer) -> None:
        if wheels["speed"] > 5:
            self.system.command("acceleration", {"demand": (12 - wheels["speed"]) / 4})
