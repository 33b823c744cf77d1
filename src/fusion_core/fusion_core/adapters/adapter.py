"""The base of adapters, which make reports of a truck's messages, and messages of commands."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fusion_core import discovery
from fusion_core.adapters.findings import Findings
from fusion_core.adapters.output import Output
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError
from fusion_core.profile.actuators import Actuator
from fusion_core.profile.document import Key, Model
from fusion_core.profile.model import Sensor
from fusion_core.profile.profile import Profile

Feed = Callable[[DataContainer], None]


class UnavailableError(UserError):
    """This adapter has no live input here, and says why. The others carry on."""


@dataclass(frozen=True)
class AdapterSetup:
    """One adapter's part of the profile. Each method checks the keys there against a model."""

    name: str
    profile: Profile
    findings: Findings

    def settings(self, model: type[Model]) -> Model:
        keys = self.profile.adapters[self.name].model_extra
        return self.profile.document.validate(model, keys, ("adapters", self.name))

    def sensors(self, model: type[Model]) -> list[tuple[Sensor, Model]]:
        """Those that are `from` this adapter."""
        document = self.profile.document
        return [
            (sensor, document.validate(model, sensor.model_extra, ("sensors", name), Sensor))
            for name, sensor in self.profile.sensors.items()
            if sensor.adapter == self.name
        ]

    def unclaimed(self, role: str) -> list[Sensor]:
        """A role's sensors to which the profile gives no adapter, so that any may feed them."""
        declared = self.profile.with_role(role)
        if not declared and role not in self.profile.sensors:
            return [Sensor.model_validate({"name": role})]
        return [sensor for sensor in declared if sensor.adapter is None]

    def actuators(self) -> dict[str, Actuator]:
        """Those that go `to` this adapter."""
        return {name: a for name, a in self.profile.actuators.items() if a.adapter == self.name}

    def actuator(self, name: str, model: type[Model]) -> Model:
        keys = self.profile.actuators[name].model_extra
        return self.profile.document.validate(model, keys, ("actuators", name), Actuator)

    def results(self, model: type[Model]) -> list[tuple[str, Model]]:
        """Those that go `to` this adapter."""
        return [
            (name, self.profile.document.validate(model, each.model_extra, ("results", name)))
            for name, each in self.profile.results.items()
            if each.adapter == self.name
        ]

    def error(self, key: Key, problem: object) -> UserError:
        """For a mistake at this key of the profile, with its file and line."""
        return self.profile.document.error(key, str(problem))


class Adapter:
    """Offered as an entry point in `fusion.adapters`. The constructor checks, and opens nothing."""

    def __init__(self, setup: AdapterSetup) -> None:
        self.name = setup.name
        self.findings = setup.findings
        self.actuator_outputs: dict[str, Output] = {}
        self.result_outputs: dict[str, Output] = {}

    def check_arming(self) -> None:
        """Called before an armed `start`. Raises UserError if commands must not go out here."""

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

    def rewind(self) -> None:
        """Forgets what it has seen, since a bag is read from its start."""

    def finish(self) -> Iterable[DataContainer]:
        """The reports that it has kept back, now that a bag has ended."""
        return ()


def make_adapters(profile: Profile, findings: Findings) -> list[Adapter]:
    adapters: dict[str, Adapter] = {}
    for name, entry in profile.adapters.items():
        try:
            cls = discovery.load(discovery.ADAPTERS, entry.type)
        except UserError as error:
            raise profile.document.error(("adapters", name, "type"), str(error)) from None
        adapters[name] = cls(AdapterSetup(name, profile, findings))
    for name, actuator in profile.actuators.items():
        if actuator.adapter and name not in adapters[actuator.adapter].actuator_outputs:
            raise profile.document.error(
                ("actuators", name, "to"), "that adapter sends no commands"
            )
    for name, result in profile.results.items():
        if name not in adapters[result.adapter].result_outputs:
            raise profile.document.error(("results", name, "to"), "that adapter sends no results")
    return list(adapters.values())
