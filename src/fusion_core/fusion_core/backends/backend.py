"""The base of store back ends."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from fusion_core import discovery
from fusion_core.errors import UserError
from fusion_core.health.check import Check
from fusion_core.profile.document import Model
from fusion_core.profile.profile import Profile
from fusion_core.store.answer import Answer
from fusion_core.store.dcdb import DCDB


class Lap(NamedTuple):
    """A stretch of one run in which the clock never went back."""

    number: int
    run_id: int
    first_ns: int
    last_ns: int


@dataclass(frozen=True)
class BackendSetup:
    profile: Profile
    memory: DCDB
    """The run's DCDB. A back end hears of its reports and laps through `listen`."""
    run_id: int

    def settings(self, model: type[Model]) -> Model:
        """The profile's keys under `store`, checked."""
        return self.profile.document.validate(model, self.profile.store.model_extra, ("store",))


class Backend(ABC):
    """Offered as an entry point in `fusion.stores`.

    Its queries answer as the DCDB's do, from one of its `laps` or, for 0, from the present one and
    those that lead up to it in time. They raise ValueError to refuse.
    """

    def __init__(self, setup: BackendSetup) -> None:
        self.memory = setup.memory
        self.run_id = setup.run_id

    @abstractmethod
    def latest(self, sensor: str, count: int, lap: int = 0) -> Answer: ...

    @abstractmethod
    def between(self, sensor: str, start_ns: int, end_ns: int, lap: int = 0) -> Answer: ...

    @abstractmethod
    def laps(self) -> list[Lap]:
        """Those of which it holds reports, oldest first."""

    @abstractmethod
    def check(self) -> Check: ...

    @abstractmethod
    def close(self) -> None: ...

    def loss(self) -> str:
        """What it was to keep and could not, once it is closed. That fails the run."""
        return ""


def open_backend(profile: Profile, memory: DCDB, run_id: int = 0) -> Backend:
    try:
        cls: type[Backend] = discovery.load(discovery.STORES, profile.store.type)
    except UserError as error:
        raise profile.document.error(("store",), str(error)) from None
    return cls(BackendSetup(profile, memory, run_id))
