"""`self.system`: all that a plugin can do."""

import logging
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from fusion_core.clock import to_ns
from fusion_core.data.container import DataContainer, Values, checked_stamp
from fusion_core.data.origin import Cause
from fusion_core.data.topics import ACTUATOR_PREFIX, REQUEST_PREFIX, RESUME_PREFIX
from fusion_core.engine.hosts.outbox import Outbox
from fusion_core.errors import choices
from fusion_core.plugin.input import Input
from fusion_core.plugin.life import Life, Stopped
from fusion_core.plugin.names import Names
from fusion_core.plugin.needs import Needs
from fusion_core.plugin.typos import Typos
from fusion_core.profile.model import Sensor, Vehicle
from fusion_core.profile.profile import Profile
from fusion_core.store.answer import Answer
from fusion_core.store.interpolation import interpolated
from fusion_core.store.stamp_screen import AHEAD_NS

# What sleep(0) waits, so that a loop around it still lets a replay's clock move on.
_YIELD_S = 0.001


class SystemFunctions:
    """Call these from the plugin's own methods, not from threads that it starts."""

    vehicle: Vehicle
    """The truck's dimensions."""
    log: logging.Logger

    def __init__(
        self,
        life: Life,
        profile: Profile,
        names: Names,
        outbox: Outbox,
        typos: Typos,
        needs: Needs,
        log: logging.Logger,
    ) -> None:
        self.vehicle = profile.vehicle
        self.log = log
        self._life = life
        self._store = life.store
        self._profile = profile
        self._names = names
        self._outbox = outbox
        self._typos = typos
        self._needs = needs

    def latest(self, sensor: str, count: int = 1) -> Answer:
        """The newest `count` reports, oldest first."""
        return self._noted(sensor, self._store.latest(self._names.sensor(sensor), count))

    def between(self, sensor: str, start_ns: int, end_ns: int) -> Answer:
        """All reports stamped from `start_ns` to `end_ns`, both included."""
        return self._noted(
            sensor, self._store.between(self._names.sensor(sensor), start_ns, end_ns)
        )

    def wait_for(self, sensor: str, count: int, after_ns: int, timeout_s: float) -> Answer:
        """The newest `count` reports stamped after `after_ns`; after `timeout_s`, what there is."""
        if self._life.closing:
            return self._store.wait_for(self._names.sensor(sensor), count, after_ns, 0.0)
        answers: list[Answer] = []

        def done(answer: Answer) -> None:
            answers.append(answer)
            self._life.task.wake()

        def is_over() -> bool:
            self._store.now_ns()  # On the wall clock, this is what lets the timeout pass.
            return bool(answers)

        wait = self._store.start_wait(self._names.sensor(sensor), count, after_ns, timeout_s, done)
        try:
            self._life.wait(is_over, self._store.next_review_ns)
        finally:
            self._store.cancel_wait(wait)
        return self._noted(sensor, answers[0])

    def value(self, sensor: str, key: str, max_age_s: float) -> Any:
        """The key's newest value, or None if there is none or it is older than `max_age_s`."""
        now_ns = self.now_ns()
        report = self._store.newest_with(self._names.sensor(sensor), key)
        if report is None:
            self._typos.missed(sensor, key)
        if report is None or now_ns - report.stamp_ns > to_ns(max_age_s):
            return None
        self._life.trail.read(report, report)
        return report[key]

    def at(self, sensor: str, key: str, stamp_ns: int, max_gap_s: float = math.inf) -> Any:
        """The key's value at a time, interpolated; an angle the short way round.

        None outside the stored data, or between reports that are over `max_gap_s` apart.
        """
        self._check_running()
        name, stamp_ns = self._names.sensor(sensor), checked_stamp(stamp_ns, "stamp_ns")
        around = self._store.around(name, key, stamp_ns)
        if around is None:
            newest = self._store.newest_with(name, key)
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
        self._life.trail.read(before, after)
        share = (stamp_ns - before.stamp_ns) / (gap_ns or 1)
        unit = self._profile.unit_of(before, key)
        return interpolated(before[key], after[key], share, key, unit) if share else before[key]

    def history(self, sensor: str) -> list[DataContainer]:
        """The stored reports of a sensor or role, but for those that `@on` has yet to give."""
        self._check_running()
        reports: list[DataContainer] = []

        def take(stored: list[DataContainer]) -> None:
            to_come = set(map(id, self._life.inbox.for_handlers))
            reports.extend(each for each in stored if id(each) not in to_come)

        self._store.catch_up(partial(self._names.matches, sensor), take)
        for report in reports:
            self._life.trail.delivered(report)
        return reports

    def unread(self, sensor: str) -> list[DataContainer]:
        """All that a sensor or role has sent since the last call; at first, all that is stored."""
        life = self._life
        if life.ending:
            self._check_running()
        queue = life.inbox.unread.get(sensor)
        if queue is None:
            reports = self._follow(sensor)
        elif not queue:
            return []
        else:
            with self._store.lock:
                reports = list(queue)
                queue.clear()
        for report in reports:
            life.trail.delivered(report)
        return reports

    def sensor(self, name: str) -> Sensor:
        """The one sensor that a query by this name or role means, even before it reports."""
        meant = self._names.sensor(name)
        return self._profile.sensors.get(meant) or Sensor.model_validate({"name": meant})

    def sensors(self, role: str) -> list[Sensor]:
        """The profile's sensors of a role, and the one named after it once that has reported."""
        known = dict(self._profile.sensors)
        for summary in self._store.sensors():
            known.setdefault(summary.sensor, Sensor.model_validate({"name": summary.sensor}))
        return [sensor for name, sensor in known.items() if self._names.matches(role, name)]

    def store(
        self,
        sensor: str,
        values: Values,
        stamp_ns: int | None = None,
        units: Mapping[str, str] | None = None,
    ) -> None:
        """Stores a result, stamped by default like the report in an `@on` method, or else now."""
        life = self._life
        if life.ending:
            self._check_running()
        now_ns, trigger, name = life.now_ns(), life.trigger, self._names.result(sensor)
        if stamp_ns is None:
            stamp_ns = now_ns if trigger is None else trigger.stamp_ns
        report = DataContainer(name, stamp_ns, values, units)
        if life.muted:
            return
        if trigger is not None and trigger.sensor == name:
            raise ValueError(f"storing '{sensor}' would call this method for ever; use a new name")
        if name.startswith((ACTUATOR_PREFIX, REQUEST_PREFIX)):
            raise ValueError(f"'{name}' is the gate's; use command() or another name")
        if name in self._store.inputs:
            raise ValueError(
                f"'{name}' is a sensor that an adapter feeds, and every plugin reads it. Store the "
                "result under another name, and give it to its readers with 'inputs' in the profile"
            )
        if report.stamp_ns > now_ns + AHEAD_NS:
            raise ValueError("a result cannot be stamped over 1 s ahead; make that time a value")
        self._send(self._outbox.result, report)

    def command(self, actuator: str, values: Values) -> None:
        """Asks for an actuator. The request lapses after 150 ms unless it is renewed."""
        self._check_running()
        units, named = self._units_of(actuator), dict(values)
        main_key = next(iter(units))
        for key in named:
            if key not in units:
                raise ValueError(f"'{actuator}' has no key '{key}'. {choices(key, units)}")
        if main_key not in named:
            raise ValueError(f"a command to '{actuator}' needs '{main_key}'")
        life = self._life
        if not life.task.is_real_time or life.meter.may_request(actuator):
            self._request(actuator, named)
            life.commanded.add(actuator)

    def release(self, actuator: str) -> None:
        """Withdraws this plugin's request, if it has one."""
        self._units_of(actuator)
        if actuator in self._life.commanded:
            self._life.commanded.remove(actuator)
            self._request(actuator, {})

    def resume(self, actuator: str) -> None:
        """Tells the gate that the driver has just engaged this plugin, by a switch of its own.

        The gate lifts its cancellation, unless the brake is down or emergency braking goes on.
        """
        self._check_running()
        self._units_of(actuator)
        life, shadow = self._life, self._names.prefix
        if not life.task.is_real_time or life.meter.may_request(actuator):
            report = DataContainer(shadow + RESUME_PREFIX + actuator, life.now_ns(), {})
            self._send(self._outbox.result if shadow else self._outbox.resume, report)

    def now_ns(self) -> int:
        """The run's time."""
        now_ns = self._life.now_ns()
        if self._life.ending:
            self._check_running()
        return now_ns

    def sleep(self, duration_s: float) -> None:
        """Waits on the run's clock."""
        life = self._life
        until_ns = life.now_ns() + to_ns(duration_s if duration_s > 0 else _YIELD_S)
        if not life.closing:
            life.wait(lambda: life.now_ns() >= until_ns, lambda: until_ns)

    def _follow(self, sensor: str) -> list[DataContainer]:
        reports: list[DataContainer] = []

        def take(history: list[DataContainer]) -> None:
            reports.extend(history)
            self._life.inbox.follow(sensor)
            self._typos.missed(sensor)

        self._store.catch_up(partial(self._names.matches, sensor), take)
        return reports

    def _request(self, actuator: str, values: Values) -> None:
        life = self._life
        shadow = self._names.prefix
        name, units = shadow + REQUEST_PREFIX + actuator, self._units_of(actuator)
        # In shadow it goes out as a result, which the gate never sees.
        send = self._outbox.result if shadow else self._outbox.request
        self._send(send, DataContainer(name, life.now_ns(), values, units))

    def _send(
        self, send: Callable[[DataContainer, tuple[Cause, ...]], None], report: DataContainer
    ) -> None:
        life = self._life
        causes = life.trail.causes()
        if life.held is not None:
            life.held.append(partial(send, report, causes))
        elif not life.muted and not (life.answered and id(life.trigger) in life.answered):
            send(report, causes)

    def _read(self, need: Input) -> Any:
        now_ns = self.now_ns()
        report = self._store.newest_with(self._names.sensor(need.sensor), need.key)
        if report is None or not self._needs.is_usable(need, report, now_ns):
            return None
        self._life.trail.read(report, report)
        return report[need.key] if need.key else report

    def _noted(self, sensor: str, answer: Answer) -> Answer:
        self._check_running()
        if answer:
            self._life.trail.read(answer[0], answer[-1])
        else:
            self._typos.missed(sensor)
        return answer

    def _check_running(self) -> None:
        life = self._life
        if life.ending and (life.in_loop or life.abandoned):
            life.in_loop = False
            raise Stopped

    def _units_of(self, actuator: str) -> dict[str, str]:
        actuators = self._profile.actuators
        if actuator not in actuators:
            raise ValueError(f"no actuator '{actuator}'. {choices(actuator, actuators)}")
        return actuators[actuator].keys
