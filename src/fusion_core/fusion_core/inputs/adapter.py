"""The base of adapters, which turn a truck's messages into reports."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fusion_core import discovery
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError
from fusion_core.inputs.findings import Findings
from fusion_core.profile.document import Model
from fusion_core.profile.model import Sensor
from fusion_core.profile.profile import Profile

Feed = Callable[[DataContainer], None]


class UnavailableError(UserError):
    """This adapter has no live input here, and says why. The others carry on."""


@dataclass(frozen=True)
class AdapterSetup:
    """One adapter's part of the profile."""

    name: str
    profile: Profile
    findings: Findings

    def settings(self, model: type[Model]) -> Model:
        """The adapter's own keys, checked."""
        keys = self.profile.adapters[self.name].model_extra
        return self.profile.document.validate(model, keys, ("adapters", self.name))

    def sensors(self, model: type[Model]) -> list[tuple[Sensor, Model]]:
        """The sensors that are `from` this adapter, each with its keys for the adapter, checked."""
        document = self.profile.document
        return [
            (sensor, document.validate(model, sensor.model_extra, ("sensors", name), Sensor))
            for name, sensor in self.profile.sensors.items()
            if sensor.adapter == self.name
        ]


class Adapter:
    """Offered as an entry point in `fusion.adapters`. The constructor checks, and opens nothing."""

    def __init__(self, setup: AdapterSetup) -> None:
        self.name = setup.name
        self.findings = setup.findings

    def start(self, feed: Feed) -> None:
        """Starts listening on a thread of its own, and hands `feed` each report."""
        raise UnavailableError("it reads recordings only")

    def stop(self) -> None:
        """Ends what `start` began. No call of `feed` follows."""


Converter = Callable[[Any], Iterable[DataContainer]]


class TopicReader(Adapter, ABC):
    """An adapter for ROS messages, which a bag feeds like a live graph."""

    @abstractmethod
    def converters(self, topics: Mapping[str, str]) -> Mapping[str, Converter]:
        """Given each topic's type, a converter for each topic that it wants."""


def make_adapters(profile: Profile, findings: Findings) -> list[Adapter]:
    adapters = []
    for name, entry in profile.adapters.items():
        try:
            cls = discovery.load(discovery.ADAPTERS, entry.type)
        except UserError as error:
            raise profile.document.error(("adapters", name, "type"), str(error)) from None
        adapters.append(cls(AdapterSetup(name, profile, findings)))
    return adapters
