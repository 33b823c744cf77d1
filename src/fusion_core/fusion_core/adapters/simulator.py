"""The base of adapters that simulate a truck, and so obey the gate without being armed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from fusion_core import discovery
from fusion_core.adapters.adapter import Adapter, AdapterSetup
from fusion_core.adapters.findings import Findings
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError, choices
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
    remark: str = ""
    """When it was broken, or why it could not be judged."""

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
        word = "pass" if self.passes else f"FAIL {self.remark}".rstrip()
        return self.measure, value, bound, margin, word

    def sentence(self) -> str:
        measure, value, bound, *_ = self.cells()
        if self.value is None and self.remark:
            return f"{measure} cannot be judged. {self.remark}"
        return f"{measure} is {value}, and must be {bound}. {self.remark}".rstrip()


VERDICT_HEADINGS = ("Criterion", "Measured", "Required", "Margin", "")


class Case(NamedTuple):
    """One of the scenarios that a file stands for, as a distribution does for many."""

    path: Path
    suffix: str = ""
    """After the path, it names this case alone."""
    engine: str = ""
    """Another program on which its result depends."""

    def __str__(self) -> str:
        return f"{self.path}{self.suffix}"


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
        self.varied: dict[str, float | str] = {}
        """By name, the value that each of its ranges has got in this run."""
        self.is_observing = False
        """Whether it is to be given all reports of the run, through `observe`."""
        self.on_truth: Callable[[DataContainer], object] | None = None
        """If it is set, it is given the ground truth during a pass."""

    @abstractmethod
    def __iter__(self) -> Iterator[tuple[int, DataContainer]]:
        """Yields each report with its arrival time. Each pass starts from the beginning."""

    @abstractmethod
    def obey(self, decision: DataContainer) -> None:
        """Applies a decision of the gate to the simulated truck. Safe from any thread."""

    @abstractmethod
    def verdicts(self) -> list[Verdict]:
        """Judges the last pass by the scenario's criteria."""

    def observe(self, topic: str, report: DataContainer) -> None:  # noqa: B027
        """Takes a report of the run, for the criteria. Safe from any thread."""

    def impact_speed(self) -> float | None:
        """Returns that of the last pass's first collision, or zero. None if it cannot tell."""
        return None

    def as_plain_scenario(self) -> str:
        """Returns the text of a file that gives this very run, if anything is `varied`."""
        return ""

    def check_needs(self, plugins: Collection[str]) -> None:
        """Raises UserError unless `needs` is among the plugins that run, or were left out by name.

        A run without it would say nothing of that plugin, whether it passed or failed.
        """
        if self.needs and self.needs not in plugins:
            raise UserError(
                f"{self.name} needs the plugin '{self.needs}', which is not loaded. "
                f"{choices(self.needs, plugins)}"
            )


class Simulator(Adapter, ABC):
    """An adapter that runs scenarios in place of a real truck."""

    @abstractmethod
    def scenarios(self) -> list[str]:
        """Returns the names of the scenarios that `all` stands for."""

    def recognises(self, path: Path) -> bool:
        """Returns whether a file that is found in a folder is meant as a scenario."""
        return False

    def cases(self, scenario: str) -> list[Case]:
        """Lists what a name or a file stands for. Raises UserError."""
        return [Case(self.drive(scenario, 1).paths[0])]

    def one_drive(self, scenario: str, seed: int) -> Drive:
        """As `drive`, but it refuses a file that stands for several."""
        first, *others = self.cases(scenario)
        if others:
            raise UserError(
                f"{scenario} stands for {len(others) + 1:,} scenarios. Name one, as {first}."
            )
        return self.drive(scenario, seed)

    @abstractmethod
    def drive(self, scenario: str, seed: int) -> Drive:
        """Sets up a run of a scenario, given by name or as a file. Raises UserError."""


def make_simulator(profile: Profile) -> Simulator:
    """Constructs the installed simulator for this profile."""
    cls: type[Simulator] = discovery.load(discovery.ADAPTERS, ADAPTER_TYPE)
    return cls(AdapterSetup(ADAPTER_TYPE, profile, Findings()))
