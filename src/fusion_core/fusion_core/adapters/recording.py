"""The base of recording formats."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from fusion_core import discovery
from fusion_core.adapters.adapter import Adapter
from fusion_core.adapters.findings import Findings
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError
from fusion_core.profile.profile import Profile

# When the report reached the recorder, and the report.
Arrival = tuple[int, DataContainer]


@dataclass(frozen=True)
class RecordingSetup:
    """What a recording needs to make reports: the profile, its adapters and the findings."""

    profile: Profile
    adapters: Sequence[Adapter]
    findings: Findings
    outputs: bool
    """Whether what an earlier run made is wanted too. A new run must not see it."""
    shared: dict[type, Any] = field(default_factory=dict)
    """For recordings of one format and clock to share state in. It is emptied for each pass."""


class Recording(ABC):
    """Reads one file format into reports, through the adapters that it knows.

    A subclass is offered as an entry point in `fusion.recordings`.
    """

    description: ClassVar[str]
    local_clock = ""
    """Set by the first arrival if its dates have no time zone, to a name for what wrote them.

    Only recordings with the same name are merged without a shift.
    """

    def __init__(self, path: Path, setup: RecordingSetup) -> None:
        self.path = path
        self.findings = setup.findings
        self.progress = 0.0
        """The share read so far."""
        self.label = ""
        """What the recording says of itself, such as that it is simulated."""
        self.cut_from: tuple[int, int] | None = None
        """For a stretch of a longer run: when that run began, and when the stretch does."""

    @property
    def location(self) -> str:
        """How far reading has got, such as a file and line, for error messages."""
        return str(self.path)

    @classmethod
    @abstractmethod
    def recognises(cls, path: Path) -> bool:
        """Returns whether the file or folder is of this format."""

    @abstractmethod
    def arrivals(self) -> Iterator[tuple[int, DataContainer | None]]:
        """Streams the reports from the start, in the order recorded. Raises UserError.

        With None for a report, it waits until the other recordings have come to that time.
        """

    def narrow(self, sensors: Collection[str]) -> None:  # noqa: B027
        """Is told during a pass that from now on, it may leave out the reports of other sensors."""


def open_recording(path: Path, setup: RecordingSetup) -> Recording:
    """Opens a path with the first installed format that recognises it. Raises UserError."""
    if not path.exists():
        raise UserError(f"There is no recording at {path}.")
    names = discovery.installed(discovery.RECORDINGS)
    kinds: list[type[Recording]] = []
    for name in names:
        kinds.append(discovery.load(discovery.RECORDINGS, name))
        if kinds[-1].recognises(path):
            return kinds[-1](path, setup)
    # Folders first, since a table beside a bag is more often its truth.
    inside = (
        sorted(path.iterdir(), key=lambda each: (each.is_file(), each)) if path.is_dir() else []
    )
    if meant := next((each for each in inside if any(k.recognises(each) for k in kinds)), None):
        raise UserError(f"{path} is no recording. Did you mean {meant}?")
    descriptions = "; ".join(each.description for each in kinds)
    raise UserError(f"{path} is no recording of a known kind: {descriptions}.")
