"""The base of adapters that simulate a truck, and so obey the gate without being armed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fusion_core import discovery
from fusion_core.adapters.adapter import Adapter, AdapterSetup
from fusion_core.adapters.findings import Findings
from fusion_core.data.container import DataContainer
from fusion_core.profile.profile import Profile

ADAPTER_TYPE = "simulation"
# The bundled profile that a scenario runs with, unless another is given.
SIMULATED_PROFILE = "simulated"
LABEL = "Simulated data."


class Verdict(NamedTuple):
    """One criterion of a scenario, with the value that was measured."""

    measure: str
    value: float | None
    """None if what it measures never happened."""
    bound: float
    is_minimum: bool
    unit: str

    @property
    def margin(self) -> float | None:
        """By how much the value is within its bound; negative if it fails."""
        if self.value is None:
            return None
        return self.value - self.bound if self.is_minimum else self.bound - self.value

    @property
    def passes(self) -> bool:
        return self.margin is not None and self.margin >= 0

    def cells(self) -> tuple[str, ...]:
        """Formats it as a table row under VERDICT_HEADINGS."""
        value, margin = (
            "never" if each is None else f"{each + 0.0:.2f} {self.unit}".rstrip()
            for each in (self.value, self.margin)
        )
        bound = f"at {'least' if self.is_minimum else 'most'} {self.bound:.3g} {self.unit}".rstrip()
        return self.measure, value, bound, margin, "pass" if self.passes else "FAIL"


VERDICT_HEADINGS = ("Criterion", "Measured", "Required", "Margin", "")


class Drive(ABC):
    """One run of a scenario. It is read like a recording, but reacts to the gate's decisions."""

    cut_from = None
    """Unlike a recording, it is never a stretch of a longer run."""

    def __init__(self, path: Path, description: str, needs: str | None) -> None:
        self.name = path.stem
        self.paths = [path]
        self.description = description
        self.needs = needs
        """The plugin without which it must fail."""
        self.labels = [LABEL]
        self.sensors: set[str] = set()
        """Those that it will feed, where that is known beforehand."""
        self.findings = Findings()
        self.progress = 0.0

    @abstractmethod
    def __iter__(self) -> Iterator[tuple[int, DataContainer]]:
        """Yields each report with its arrival time. Each pass starts from the beginning."""

    @abstractmethod
    def obey(self, decision: DataContainer) -> None:
        """Applies a decision of the gate to the simulated truck. Safe from any thread."""

    @abstractmethod
    def verdicts(self) -> list[Verdict]:
        """Judges the last pass by the scenario's criteria."""


class Simulator(Adapter, ABC):
    """An adapter that runs scenarios in place of a real truck."""

    @abstractmethod
    def scenarios(self) -> list[str]:
        """Returns the names of the scenarios that `all` stands for."""

    def recognises(self, path: Path) -> bool:
        """Returns whether a file that is found in a folder is meant as a scenario."""
        return False

    @abstractmethod
    def drive(self, scenario: str, seed: int) -> Drive:
        """Sets up a run of a scenario, given by name or as a file. Raises UserError."""


def make_simulator(profile: Profile) -> Simulator:
    """Constructs the installed simulator for this profile."""
    cls: type[Simulator] = discovery.load(discovery.ADAPTERS, ADAPTER_TYPE)
    return cls(AdapterSetup(ADAPTER_TYPE, profile, Findings()))
