"""The base of recording formats."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from fusion_core import discovery
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError
from fusion_core.inputs.adapter import Adapter
from fusion_core.inputs.findings import Findings

# When the report reached the recorder, and the report.
Arrival = tuple[int, DataContainer]


class Recording(ABC):
    """Offered as an entry point in `fusion.recordings`. It feeds the adapters that it knows."""

    description: ClassVar[str]

    def __init__(
        self, path: Path, adapters: Sequence[Adapter], findings: Findings, *, outputs: bool
    ) -> None:
        self.path = path
        self.findings = findings
        self.progress = 0.0
        """The share read so far."""
        self.label = ""
        """What the recording says of itself, such as that it is simulated."""

    @property
    def place(self) -> str:
        """Where reading has got to, for a message."""
        return str(self.path)

    @classmethod
    @abstractmethod
    def recognises(cls, path: Path) -> bool: ...

    @abstractmethod
    def arrivals(self) -> Iterator[Arrival]:
        """Streams the reports from the start, in the order recorded. Raises UserError."""


def open_recording(
    path: Path, adapters: Sequence[Adapter], findings: Findings, *, outputs: bool
) -> Recording:
    if not path.exists():
        raise UserError(f"There is no recording at {path}.")
    descriptions = []
    for name in discovery.installed(discovery.RECORDINGS):
        cls: type[Recording] = discovery.load(discovery.RECORDINGS, name)
        if cls.recognises(path):
            return cls(path, adapters, findings, outputs=outputs)
        descriptions.append(cls.description)
    raise UserError(f"{path} is no recording of a known kind: {'; '.join(descriptions)}.")
