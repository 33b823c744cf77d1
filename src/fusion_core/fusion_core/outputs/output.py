"""The way to one actuator, or for one result, as an adapter offers it."""

from abc import ABC, abstractmethod

from fusion_core.data.container import DataContainer


class Output(ABC):
    """All calls come from one thread, and none may block: other actuators wait meanwhile."""

    period_s: float | None = None
    """If set, the command is sent again this often, and a release three times."""

    def open(self) -> None:  # noqa: B027
        """For an actuator, called only when armed, and after the adapter's `start`."""

    def close(self) -> None:  # noqa: B027
        """Called after the last release."""

    @abstractmethod
    def send(self, report: DataContainer) -> None:
        """A result, or a decision of the gate, which has the actuator's keys."""

    @abstractmethod
    def release(self) -> None:
        """Hands the actuator back to the driver."""
