"""A plugin that brakes as an emergency function does: for as long as its input is fresh."""

from fusion_core import Input, Plugin, every


class HoldBrake(Plugin):
    """Its input is an ordinary sensor, which an overloaded node may shed."""

    probe = Input("probe", max_age_s=0.4, required=False)

    @every(0.05)
    def ask(self) -> None:
        if self.probe:
            self.system.command("acceleration", {"demand": -6.0})
        else:
            self.system.release("acceleration")
