"""Defines what a store back end must do, and opens the one that a profile names."""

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
    """What a back end is given when it is made."""

    profile: Profile
    memory: DCDB
    """The run's DCDB. A back end hears of its reports and laps through `listen`."""
    run_id: int

    def settings(self, model: type[Model]) -> Model:
        """Checks the profile's keys under `store` against a pydantic model, and returns them."""
        return self.profile.document.validate(model, self.profile.store.model_extra, ("store",))


class Backend(ABC):
    """The base class of store back ends, from which the query services answer.

    A package offers one as an entry point in the group `fusion.stores`. Its queries answer as the
    DCDB's do. Their `lap` is the number of one of its `laps`, or 0 for the present lap and those
    that lead up to it in time. A query raises ValueError to refuse.
    """

    def __init__(self, setup: BackendSetup) -> None:
        self.memory = setup.memory
        self.run_id = setup.run_id

    @abstractmethod
    def latest(self, sensor: str, count: int, lap: int = 0) -> Answer:
        """Gives a sensor's newest `count` reports, oldest first."""

    @abstractmethod
    def between(self, sensor: str, start_ns: int, end_ns: int, lap: int = 0) -> Answer:
        """Gives a sensor's reports in a range of stamps, both ends included, oldest first."""

    @abstractmethod
    def laps(self) -> list[Lap]:
        """Lists the laps of which it holds reports, oldest first."""

    @abstractmethod
    def check(self) -> Check:
        """States its health, for the health table and `/diagnostics`."""

    @abstractmethod
    def close(self) -> None:
        """Writes out what is pending, and releases its files and threads."""

    def loss(self) -> str:
        """Says, once it is closed, what it failed to keep. Any text fails the run."""
        return ""


def open_backend(profile: Profile, memory: DCDB, run_id: int = 0) -> Backend:
    """Makes the back end that the profile names. Raises UserError if it cannot be used."""
    try:
        cls: type[Backend] = discovery.load(discovery.STORES, profile.store.type)
    except UserError as error:
        raise profile.document.error(("store",), str(error)) from None
    return cls(BackendSetup(profile, memory, run_id))
