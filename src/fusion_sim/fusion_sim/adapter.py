"""The `simulation` adapter, through which the framework finds the simulator."""

from pathlib import Path

from fusion_core.adapters import AdapterSetup, Case, Drive, Simulator
from fusion_sim.drive import SimulatedDrive
from fusion_sim.openscenario.esmini import library_path
from fusion_sim.scenario.concrete import ScenarioFile
from fusion_sim.scenario.files import bundled, is_scenario


class SimulatedTruck(Simulator):
    """Offers the bundled scenarios, and runs any scenario with the profile's truck."""

    def __init__(self, setup: AdapterSetup) -> None:
        super().__init__(setup)
        self._profile, self._findings = setup.profile, setup.findings

    def scenarios(self) -> list[str]:
        return list(bundled())

    def recognises(self, path: Path) -> bool:
        return is_scenario(path)

    def cases(self, scenario: str) -> list[Case]:
        file = ScenarioFile(scenario)
        engine = library_path() if file.is_openscenario else ""
        allowed, count = list(file.allowed()), len(file.permutations)
        if len(allowed) < count:
            self._findings.note(
                f"{file.path.name}: {count - len(allowed):,} of {count:,} permutations break the "
                "constraints on its parameters, and are left out."
            )
        return [Case(file.path, file.suffix(each), engine) for each in allowed]

    def drive(self, scenario: str, seed: int) -> Drive:
        return SimulatedDrive(scenario, self._profile, seed)
