"""The base classes of adapters, which turn device messages into reports, and commands back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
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
    """Raised by an adapter that has no live input here, with the reason. The others carry on."""


@dataclass(frozen=True)
class AdapterSetup:
    """Gives an adapter its part of the profile, checked against the adapter's own models."""

    name: str
    profile: Profile
    findings: Findings

    def settings(self, model: type[Model]) -> Model:
        """Returns the adapter's own keys, validated against `model`."""
        keys = self.profile.adapters[self.name].model_extra
        return self.profile.document.validate(model, keys, ("adapters", self.name))

    def sensors(self, model: type[Model]) -> list[tuple[Sensor, Model]]:
        """Returns the sensors that are `from` this adapter, each with its validated keys."""
        document = self.profile.document
        return [
            (sensor, document.validate(model, sensor.model_extra, ("sensors", name), Sensor))
            for name, sensor in self.profile.sensors.items()
            if sensor.adapter == self.name
        ]

    def unclaimed(self, role: str) -> list[Sensor]:
        """Returns a role's sensors that have no `from`, which any adapter may feed."""
        declared = self.profile.with_role(role)
        if not declared and role not in self.profile.sensors:
            return [Sensor.model_validate({"name": role})]
        return [sensor for sensor in declared if sensor.adapter is None]

    def actuators(self) -> dict[str, Actuator]:
        """Returns the actuators that go `to` this adapter, by name."""
        return {name: a for name, a in self.profile.actuators.items() if a.adapter == self.name}

    def actuator(self, name: str, model: type[Model]) -> Model:
        """Returns the keys that an actuator has for this adapter, validated against `model`."""
        keys = self.profile.actuators[name].model_extra
        return self.profile.document.validate(model, keys, ("actuators", name), Actuator)

    def results(self, model: type[Model]) -> list[tuple[str, Model]]:
        """Returns the results that go `to` this adapter, each with its validated keys."""
        return [
            (name, self.profile.document.validate(model, each.model_extra, ("results", name)))
            for name, each in self.profile.results.items()
            if each.adapter == self.name
        ]

    def error(self, key: Key, problem: object) -> UserError:
        """Makes the error for a mistake at this key of the profile, with its file and line."""
        return self.profile.document.error(key, str(problem))


class Adapter:
    """Connects one device or bus to the framework.

    A subclass is offered as an entry point in `fusion.adapters`. Its constructor checks the profile
    and opens nothing, since it also runs for a replay.
    """

    def __init__(self, setup: AdapterSetup) -> None:
        self.name = setup.name
        self.findings = setup.findings
        self.actuator_outputs: dict[str, Output] = {}
        self.result_outputs: dict[str, Output] = {}

    def check_arming(self) -> None:
        """Raises UserError if commands must not go out here. Called before an armed `start`."""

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
        """Returns a converter for each topic that it wants, given every topic's type."""

    def enter(self, namespace: str, is_remapped: Callable[[str], bool]) -> Collection[str]:
        """Is told the truck's namespace and remaps before it listens. Returns the topics it names.

        Those are offered to it by these names, wherever a remap or the namespace has put them.
        """
        return ()

    def rewind(self) -> None:
        """Forgets what it has seen, since a bag is read from its start."""

    def finish(self) -> Iterable[DataContainer]:
        """Returns the reports that it has held back, once a bag has ended."""
        return ()

    def sensors_on(self, topic: str) -> Collection[str] | None:
        """Returns the sensors that a topic bears on, or None for any.

        A topic is not read for a command that wants none of them.
        """
        return None

    def memory_s(self, topic: str) -> float:
        """Returns for how long a topic's messages bear on later reports, by what it has seen.

        For a stretch of a bag, it is given the bag's first seconds, and then this much of the topic
        before the stretch. If it then asks for more, it is rewound and given that.
        """
        return math.inf


def make_adapters(profile: Profile, findings: Findings) -> list[Adapter]:
    """Constructs the profile's adapters, and checks that each `to` has an output."""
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
