"""The class that plugins derive from, and the decorators that say when their methods run."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction, signature
from typing import Any, ClassVar, TypeVar

from fusion_core.plugin.input import Input
from fusion_core.plugin.parameter import Parameter
from fusion_core.plugin.system import SystemFunctions

Method = TypeVar("Method", bound=Callable[..., Any])

# Python cannot keep a shorter period, and a replay would crawl.
MIN_PERIOD_S = 0.001


class Plugin:
    """A fusion plugin or user function.

    Mark methods with `@every` and `@on`, or write `run()` as a loop; not both. All else is
    optional. A plugin's code never runs concurrently with itself, so it needs no locks. When the
    clock jumps back, or it raises, the plugin is stopped and a new one is made.
    """

    system: SystemFunctions
    rests_in_pauses: ClassVar[bool] = False
    """Whether a replay may skip its timers once all input has been silent for 10 s, which makes
    a long stop in a recording cheap. Its requests lapse meanwhile."""

    def init(self) -> None:
        """Runs first, once the clock has started and the parameters are set."""

    def run(self) -> None:
        """A loop around `self.system.wait_for` or `sleep`. Stopping raises out of these calls."""

    def stop(self) -> None:
        """Runs when the plugin ends, also after a failure, if `init()` had finished."""

    def destroy(self) -> None:
        """Runs last, even if `init()` failed."""


@dataclass(frozen=True)
class Trigger:
    """When a method runs: each period, or for each report of a sensor or role.

    With both, the period is a timeout that each report starts anew.
    """

    period_s: float | Parameter[float] | None = None
    sensor: str | None = None


def every(period_s: float | Parameter[float]) -> Callable[[Method], Method]:
    """Runs the method on the run's clock. Periods missed while the plugin is busy are skipped."""
    if not _is_period(period_s.default if isinstance(period_s, Parameter) else period_s):
        raise ValueError(f"@every needs a period of {MIN_PERIOD_S} s or more, like @every(0.05)")
    return _marker(Trigger(period_s=period_s))


def on(sensor_or_role: str, *, timeout_s: float | None = None) -> Callable[[Method], Method]:
    """Gives the method each report of a sensor, or of all with a role, once, in arrival order.

    With `timeout_s`, the method is also given None whenever it has not run for that long.
    """
    if not isinstance(sensor_or_role, str):
        raise TypeError('@on needs the name of a sensor or role, like @on("wheels")')
    if timeout_s is not None and not _is_period(timeout_s):
        raise ValueError(f"@on needs a timeout_s of {MIN_PERIOD_S} s or more, like 0.07")
    return _marker(Trigger(period_s=timeout_s, sensor=sensor_or_role))


def _is_period(seconds: object) -> bool:
    return isinstance(seconds, int | float) and MIN_PERIOD_S <= seconds < math.inf


def _marker(trigger: Trigger) -> Callable[[Method], Method]:
    def mark(method: Method) -> Method:
        method.__dict__["_triggers"] = (trigger, *getattr(method, "_triggers", ()))
        return method

    return mark


def _members(cls: type) -> list[tuple[str, Any]]:
    return [item for base in reversed(cls.__mro__) for item in vars(base).items()]


def default_name(cls: type) -> str:
    """`CruiseControl` is named `cruise_control`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()


def parameters_of(cls: type[Plugin]) -> dict[str, Parameter[Any]]:
    return {name: each for name, each in dict(_members(cls)).items() if isinstance(each, Parameter)}


def inputs_of(cls: type[Plugin]) -> dict[str, Input]:
    return {name: each for name, each in dict(_members(cls)).items() if isinstance(each, Input)}


def triggers_of(cls: type[Plugin]) -> list[tuple[str, Trigger]]:
    """Method names and their triggers, in the source's order. An unmarked override keeps them."""
    marked = {name: each._triggers for name, each in _members(cls) if hasattr(each, "_triggers")}
    return [(name, trigger) for name, triggers in marked.items() for trigger in triggers]


def period_parameters(cls: type[Plugin]) -> set[str]:
    """The names of the parameters that an `@every` takes its period from."""
    periods = [vars(trigger)["period_s"] for _, trigger in triggers_of(cls)]
    return {each.name for each in periods if isinstance(each, Parameter)}


def has_loop(cls: type[Plugin]) -> bool:
    """Whether `run` is a loop, rather than absent or one more `@every` or `@on` method."""
    return cls.run is not Plugin.run and not hasattr(cls.run, "_triggers")


def check_class(cls: type[Plugin]) -> None:
    """Refuses a class of which some part would silently never run."""
    names = [name for name, _ in triggers_of(cls)]
    if names and has_loop(cls):
        raise ValueError(
            f"{cls.__name__} has both run() and @every or @on methods; choose one style"
        )
    for name in (*names, "init", "run", "stop", "destroy"):
        method = getattr(cls, name)
        if iscoroutinefunction(method) or isgeneratorfunction(method) or isasyncgenfunction(method):
            raise ValueError(
                f"{cls.__name__}.{name} must be a plain method, with no async or yield"
            )
    for name, trigger in triggers_of(cls):
        wanted = ("self", "report") if trigger.sensor else ("self",)
        try:
            signature(getattr(cls, name)).bind(*wanted)
        except TypeError:
            raise ValueError(f"{cls.__name__}.{name} must take ({', '.join(wanted)})") from None
