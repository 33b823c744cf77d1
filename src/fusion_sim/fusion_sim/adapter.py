"""The `simulation` adapter, through which the framework finds the simulator."""

from pathlib import Path

from fusion_core.adapters import AdapterSetup, Drive, Simulator
from fusion_sim.drive import SimulatedDrive
from fusion_sim.scenario import bundled, is_scenario


class SimulatedTruck(Simulator):
    """Offers the bundled scenarios, and runs any scenario with the profile's truck."""

    def __init__(self, setup: AdapterSetup) -> None:
        super().__init__(setup)
        self._profile = setup.profile

    def scenarios(self) -> list[str]:
        return list(bundled())

    def recognises(self, path: Path) -> bool:
        return is_scenario(path)

    def drive(self, scenario: str, seed: int) -> Drive:
        return SimulatedDrive(scenario, self._profile, seed)
