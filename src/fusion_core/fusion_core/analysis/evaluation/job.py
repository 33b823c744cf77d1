"""One run of a batch: what a worker is asked to do, and what comes of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from fusion_core.adapters.simulator import Verdict
from fusion_core.analysis.cache.folder import CacheFolder
from fusion_core.analysis.cache.recall import Trust
from fusion_core.analysis.drives import DriveFile
from fusion_core.analysis.interventions import Intervention
from fusion_core.analysis.record import Record
from fusion_core.engine.loading.plugin_choice import PluginChoice

Figure = bool | int | float | str | None


class Outcome(Record):
    """What a run has given. With a `problem` and no figures, it could not be run at all."""

    profile: str = ""
    problem: str = ""
    labels: list[str] = Field(default_factory=list)
    remarks: list[str] = Field(default_factory=list)
    """On its input, such as that a file is cut off."""
    warnings: list[str] = Field(default_factory=list)
    """Of its plugins and the gate."""
    functions: list[str] = Field(default_factory=list)
    braking_functions: list[str] = Field(default_factory=list)
    """Those that can command `acceleration`."""
    inactive: dict[str, str] = Field(default_factory=dict)
    """The functions that were never active, each with its last state and reason."""
    figures: dict[str, Figure] = Field(default_factory=dict)
    criteria: list[Verdict] = Field(default_factory=list)
    varied: dict[str, float | str] = Field(default_factory=dict)
    """The value that each of a scenario's ranges has got."""
    plain_scenario: str = ""
    """With those, the text of a file that gives this very run."""
    interventions: list[Intervention] = Field(default_factory=list)


class Finished(Record):
    """An outcome, how it came about, and what must be the same for it to hold again."""

    outcome: Outcome
    key: str = ""
    files: dict[str, str] = Field(default_factory=dict)
    ran: list[str] = Field(default_factory=list)
    recalled: list[str] = Field(default_factory=list)
    doubts: dict[str, str] = Field(default_factory=dict)
    is_resumed: bool = False


@dataclass(frozen=True)
class Job:
    """All that a worker needs to know, on this machine or another."""

    drive: DriveFile
    seed: int | None
    """Only for a scenario."""
    choice: PluginChoice
    patience_s: float
    cache: CacheFolder | None
    working_folder: Path
    figures: tuple[Path | bytes, ...] = ()
    """The files of the user's own figures, and pickled functions."""
    bag: Path | None = None
    """Where to write the run's bag and report."""
    framework: str = ""
    """The version that a worker on another machine must have."""
    earlier: Finished | None = None
    """From the same batch, before it was interrupted."""
    trust: Trust = field(default_factory=Trust)


class Ended(NamedTuple):
    """The last answer to a job: how its process has ended. Negative for a signal."""

    status: int


def failed(problem: str) -> Finished:
    # A file's name may not be Unicode.
    return Finished(outcome=Outcome(problem=problem.encode(errors="replace").decode()))
