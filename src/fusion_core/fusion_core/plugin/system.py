"""`self.system`: all that a plugin can do."""

import logging
import math
from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from fusion_core.clock import to_ns
from fusion_core.data import topics
from fusion_core.data.container import DataContainer, Values, checked_stamp, with_origin
from fusion_core.data.numbering import Numbering
from fusion_core.data.origin import Cause
from fusion_core.errors import choices
from fusion_core.gate.timing import LIFE_NS
from fusion_core.plugin.drawing import DRAWING_PREFIX, LIFETIME_S, packed
from fusion_core.plugin.input import Input
from fusion_core.plugin.input_checks import PRESENT, is_withdrawn
from fusion_core.plugin.shapes import Drawable
from fusion_core.profile.model import Sensor, Vehicle
from fusion_core.store.answer import Answer
from fusion_core.store.interpolation import interpolated
from fusion_core.store.stamp_screen import AHEAD_NS
from fusion_core.store.view import checked_count
from fusion_core.wire.codec import fits_header

if TYPE_CHECKING:
    from fusion_core.plugin.instance import PluginInstance

# What sleep(0) waits, so that a loop around it still lets a replay's clock move on.
YIELD_S = 0.001


class Output(NamedTuple):
    """A result or request as a plugin makes it, before it is numbered."""

    topic: str
    report: DataContainer
    causes: tuple[Cause, ...]
    expires_ns: int = 0
    actuator: str = ""
    """The one that it asks for or resumes. Empty for a result or a withdrawal."""

    @property
    def is_request(self) -> bool:
        """Whether it is for the gate, and lapses."""
        return bool(self.actuator and self.expires_ns)

    def delayed(self, delay_ns: int) -> "Output":
        topic, report, causes, expires_ns, actuator = self
        return Output(topic, report, causes, expires_ns + delay_ns, actuator)

    def numbered(self, numbering: Numbering) -> DataContainer:
        origin = numbering.next(self.report.sensor, self.expires_ns, self.causes)
        return with_origin(self.report, origin)


class Until(NamedTuple):
    """What ends a wait: its duration or, sooner, so many reports stamped after `after_ns`."""

    duration_s: float
    sensor: str | None = None
    reports: int = 0
    after_ns: int = 0


class SystemFunctions:
    """A plugin's way to the store, the clock and the actuators.

    Within a step the time and the store stand still, but for the plugin's own results. Call these
    from the plugin's own methods, not from threads that it starts.
    """

    vehicle: Vehicle
    """The truck's dimensions."""
    log: logging.Logger

    def __init__(self, instance: "PluginInstance") -> None:
        binding = instance.binding
        self.vehicle = binding.profile.vehicle
        self.log = binding.log
        self._instance = instance
        self._profile = binding.profile
        self._names = binding.names
        self._typos = binding.typos
        self._inputs = binding.inputs

    def latest(self, sensor: str, count: int = 1) -> Answer:
        """The newest `count` reports, oldest first."""
        return self._noted(sensor, self._instance.view.latest(self._names.sensor(sensor), count))

    def between(self, sensor: str, start_ns: int, end_ns: int) -> Answer:
        """All reports stamped from `start_ns` to `end_ns`, both included."""
        view = self._instance.view
        return self._noted(sensor, view.between(self._names.sensor(sensor), start_ns, end_ns))

    def wait_for(self, sensor: str, count: int, after_ns: int, timeout_s: float) -> Answer:
        """The newest `count` reports stamped after `after_ns`; after `timeout_s`, what there is."""
        if not timeout_s >= 0:
            raise ValueError(f"timeout_s must be zero or more, not {timeout_s}")
        name, count = self._names.sensor(sensor), checked_count(count)
        after_ns = checked_stamp(after_ns, "after_ns")
        if not self._instance.is_closing:
            self._instance.wait(Until(timeout_s, name, count, after_ns))
        return self._noted(sensor, self._instance.view.after(name, count, after_ns))

    def value(self, sensor: str, key: str, max_age_s: float) -> Any:
        """The key's newest value, or None if there is none or it is older than `max_age_s`."""
        now_ns = self.now_ns()
        report = self._instance.view.newest_with(self._names.sensor(sensor), key)
        if report is None:
            self._typos.missed(sensor, key)
        if report is None or now_ns - report.stamp_ns > to_ns(max_age_s):
            return None
        self._instance.trail.read(report, report)
        return report[key]

    def at(self, sensor: str, key: str, stamp_ns: int, max_gap_s: float = math.inf) -> Any:
        """The key's value at a time, interpolated; an angle the short way round.

        None outside the stored data, or between reports that are over `max_gap_s` apart.
        """
        self._instance.count_call()
        name, stamp_ns = self._names.sensor(sensor), checked_stamp(stamp_ns, "stamp_ns")
        around = self._instance.view.around(name, key, stamp_ns)
        if around is None:
            newest = self._instance.view.newest_with(name, key)
            if newest is None:
                self._typos.missed(sensor, key)
            elif stamp_ns > newest.stamp_ns:
                self._typos.interpolated(sensor, key, is_too_early=True)
            return None
        self._typos.interpolated(sensor, key, is_too_early=False)
        before, after = around
        gap_ns = after.stamp_ns - before.stamp_ns
        if gap_ns > to_ns(max_gap_s):
            return None
        self._instance.trail.read(before, after)
        share = (stamp_ns - before.stamp_ns) / (gap_ns or 1)
        unit = self._profile.unit_of(before, key)
        return interpolated(before[key], after[key], share, key, unit) if share else before[key]

    def history(self, sensor: str) -> list[DataContainer]:
        """The stored reports of a sensor or role, but for those that `@on` has yet to give."""
        self._instance.count_call()
        self._names.note_asked(sensor)
        instance = self._instance

        def read() -> list[DataContainer]:
            to_come = set(map(id, instance.inbox.for_handlers))
            stored = instance.view.reports_of(partial(self._names.matches, sensor))
            return [each for each in stored if id(each) not in to_come]

        return self._delivered(instance.read_inbox(read))

    def unread(self, sensor: str) -> list[DataContainer]:
        """All that a sensor or role has sent since the last call; at first, all that is stored."""
        instance, inbox = self._instance, self._instance.inbox
        instance.count_call()
        if (queue := inbox.unread.get(sensor)) is not None:
            if queue.is_read and not instance.trail.has_output:
                return []
            read = partial(inbox.take_unread, sensor, instance.spec.name)
        else:
            self._typos.missed(sensor)
            read = partial(inbox.follow, sensor, instance.view)
        return self._delivered(instance.read_inbox(read))

    def sensor(self, name: str) -> Sensor:
        """The one sensor that a query by this name or role means, even before it reports."""
        meant = self._names.sensor(name)
        return self._profile.sensors.get(meant) or Sensor.model_validate({"name": meant})

    def sensors(self, role: str) -> list[Sensor]:
        """The profile's sensors of a role, and the one named after it once that has reported."""
        self._names.note_asked(role)
        known = dict(self._profile.sensors)
        for name in sorted(set(self._instance.view.sensor_names()) - known.keys()):
            if self._names.matches(role, name):
                known[name] = Sensor.model_validate({"name": name})
        return [sensor for name, sensor in known.items() if self._names.matches(role, name)]

    def store(
        self,
        sensor: str,
        values: Values,
        stamp_ns: int | None = None,
        units: Mapping[str, str] | None = None,
    ) -> None:
        """Stores a result, stamped by default like the report in an `@on` method, or else now."""
        instance = self._instance
        instance.count_call()
        now_ns, trigger, name = instance.now_ns, instance.trigger, self._names.result(sensor)
        if stamp_ns is None:
            stamp_ns = now_ns if trigger is None else trigger.stamp_ns
        report = DataContainer(name, stamp_ns, values, units)
        if trigger is not None and trigger.sensor == name:
            raise ValueError(f"storing '{sensor}' would call this method for ever; use a new name")
        if name.startswith((topics.ACTUATOR_PREFIX, topics.REQUEST_PREFIX)):
            raise ValueError(f"'{name}' is the gate's; use command() or another name")
        if report.stamp_ns > now_ns + AHEAD_NS:
            raise ValueError("a result cannot be stamped over 1 s ahead; make that time a value")
        if not fits_header(report.stamp_ns):
            raise ValueError(f"the stamp {report.stamp_ns} ns is beyond ROS time")
        instance.send(Output(topics.RESULTS, report, instance.trail.causes()))

    def draw(
        self, name: str, *shapes: Drawable | Iterable[Drawable], lifetime_s: float = LIFETIME_S
    ) -> None:
        """Shows shapes in the scene, in place of those that this plugin last drew under `name`.

        They vanish after `lifetime_s` unless they are drawn again. With none, it wipes them out.
        """
        instance = self._instance
        instance.count_call()
        if not isinstance(name, str) or not name:
            raise TypeError("draw() needs a name first, as in draw('zone', Box(10, 0, 4, 2))")
        result = self._names.result(f"{DRAWING_PREFIX}{instance.spec.name}.{name}")
        drawing = DataContainer(result, instance.now_ns, packed(shapes, lifetime_s))
        # Without causes, which it would take away from the plugin's next result.
        instance.send(Output(topics.RESULTS, drawing, ()))

    def command(self, actuator: str, values: Values) -> None:
        """Asks for an actuator. The request lapses after 150 ms unless it is renewed."""
        self._instance.count_call()
        units, named = self._units_of(actuator), dict(values)
        main_key = next(iter(units))
        for key in named:
            if key not in units:
                raise ValueError(f"'{actuator}' has no key '{key}'. {choices(key, units)}")
        if main_key not in named:
            raise ValueError(f"a command to '{actuator}' needs '{main_key}'")
        self._tell_gate(topics.REQUEST_PREFIX, actuator, named, LIFE_NS)
        self._instance.commanded.add(actuator)

    def release(self, actuator: str) -> None:
        """Withdraws this plugin's request, if it has one."""
        self._units_of(actuator)
        if actuator in self._instance.commanded:
            self._instance.commanded.remove(actuator)
            self._tell_gate(topics.REQUEST_PREFIX, actuator, {}, 0)

    def resume(self, actuator: str) -> None:
        """Tells the gate that the driver has just engaged this plugin, by a switch of its own.

        The gate lifts its cancellation, unless the brake is down or emergency braking goes on.
        """
        self._instance.count_call()
        self._tell_gate(topics.RESUME_PREFIX, actuator, {}, LIFE_NS)

    def now_ns(self) -> int:
        """The run's time at which this step began."""
        self._instance.count_call()
        return self._instance.now_ns

    def sleep(self, duration_s: float) -> None:
        """Waits on the run's clock, until this long after `now_ns()`."""
        if not self._instance.is_closing:
            self._instance.wait(Until(duration_s if duration_s > 0 else YIELD_S))

    def _tell_gate(self, prefix: str, actuator: str, values: Values, life_ns: int) -> None:
        instance, shadow = self._instance, self._names.prefix
        now_ns, units = instance.now_ns, self._units_of(actuator)
        report = DataContainer(shadow + prefix + actuator, now_ns, values, units)
        # In shadow it goes out as a result, which the gate never sees.
        topic, expires_ns = (topics.RESULTS, 0) if shadow else (topics.REQUESTS, now_ns + life_ns)
        causes = instance.trail.causes()
        instance.send(Output(topic, report, causes, expires_ns, actuator if life_ns else ""))

    def _delivered(self, reports: list[DataContainer]) -> list[DataContainer]:
        delivered = self._instance.trail.delivered
        for report in reports:
            delivered(report)
        return reports

    def _read(self, need: Input) -> Any:
        now_ns = self.now_ns()
        view, sensor = self._instance.view, self._names.sensor(need.sensor)
        report = view.newest_with(sensor, need.key)
        if report is not None and PRESENT in report.shape.index:
            newest = view.newest_with(sensor)
            if newest and is_withdrawn(need, newest):
                self._instance.trail.read(newest, newest)
                return None
        if report is None or not self._inputs.is_usable(need, report, now_ns):
            return None
        self._instance.trail.read(report, report)
        return report[need.key] if need.key else report

    def _noted(self, sensor: str, answer: Answer) -> Answer:
        self._instance.count_call()
        if answer:
            self._instance.trail.read(answer[0], answer[-1])
        else:
            self._typos.missed(sensor)
        return answer

    def _units_of(self, actuator: str) -> dict[str, str]:
        actuators = self._profile.actuators
        if actuator not in actuators:
            raise ValueError(f"no actuator '{actuator}'. {choices(actuator, actuators)}")
        return actuators[actuator].keys
