"""The interfaces through which an adapter sends commands and results."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from fusion_core.data.container import DataContainer
from fusion_core.data.topics import ACTUATOR_PREFIX

# How often a release is sent: a bus may lose a frame, and a release matters most.
RELEASE_REPEATS = 3


class Output(ABC):
    """Sends one actuator's commands, or one result, to a device.

    All calls but `faults` come from one thread, and none may block: other actuators wait.

    A call that cannot get its message out raises. A release is then made again.
    """

    period_s: float | None = None
    """If set, the command is sent again this often, and a release three times."""
    keeps_period = False
    """If true, a changed command waits for the next period, and else it goes out at once."""
    heartbeat_s: float | None = None
    """If set, `release` is called this often for as long as nothing is commanded."""

    def open(self) -> None:  # noqa: B027
        """Prepares to send. For an actuator, called only when armed, after `Adapter.start`."""

    def close(self) -> None:  # noqa: B027
        """Frees what `open` took. Called after the last release."""

    @abstractmethod
    def send(self, report: DataContainer) -> None:
        """Sends a result, or a decision of the gate, which has the actuator's keys."""

    @abstractmethod
    def release(self) -> None:
        """Hands the actuator back to the driver."""

    def faults(self) -> list[str]:
        """Returns what is wrong at present, as texts for the health."""
        return []


class SharedOutput(Output):
    """Sends one message for several actuators. The adapter offers it under each one's name."""

    @abstractmethod
    def send_together(self, commands: Mapping[str, DataContainer]) -> None:
        """Sends the decisions in force, by actuator, and releases the actuators without one."""

    def send(self, report: DataContainer) -> None:
        self.send_together({report.sensor.removeprefix(ACTUATOR_PREFIX): report})

    def release(self) -> None:
        self.send_together({})
