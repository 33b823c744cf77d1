"""Explains what a plugin was doing at one time, and which inputs it had: why it did not act."""

import json
from collections.abc import Iterator
from typing import Any

from fusion_core.analysis.explanation import Line, plugin_text
from fusion_core.analysis.frames import object_count
from fusion_core.analysis.moment import Moment, Wanted
from fusion_core.analysis.validity import Validity
from fusion_core.analysis.value_text import value_text, values_text
from fusion_core.clock import SECOND_NS, to_ns
from fusion_core.data.container import DataContainer
from fusion_core.data.period import Period
from fusion_core.data.roles import ROLE_UNITS
from fusion_core.data.topics import ACTUATOR_PREFIX, REQUEST_PREFIX, SHADOW_PREFIX
from fusion_core.data.units import is_same_unit
from fusion_core.engine.hosts.introduction import STATUS_KEYS, Read
from fusion_core.gate.timing import LIFE_NS

# A plugin that takes steps is introduced more often than this.
_IDLE_NS = 12 * SECOND_NS
# A report has arrived within this of its stamp, or a replay would have refused it.
_MAX_DELAY_NS = 5 * SECOND_NS
_MAX_KEYS_SHOWN = 10


class PluginExplanation:
    """Gathers one plugin's state, requests and inputs at a moment, by its last introduction."""

    def __init__(self, moment: Moment, name: str) -> None:
        self.name = name
        self._moment = moment
        self._introduction = moment.introductions[name]
        self._sent = moment.sent_by(name)
        self._requests = [each for each in self._sent if _actuator_of(each)]
        self._asked = [
            each for each in self._requests if len(each) and each.stamp_ns > moment.at_ns - LIFE_NS
        ]
        self._statuses = self._find_statuses()

    @property
    def is_asking(self) -> bool:
        """Whether it had a request standing."""
        return bool(self._asked)

    @property
    def is_function(self) -> bool:
        """Whether it may be meant to act. So may a user's file that has made no result yet."""
        if self._requests or self._statuses or self._introduction.get("commands"):
            return True
        return bool(self._introduction.get("from_file")) and not self._listed("results", list)

    @property
    def has_reason(self) -> bool:
        return any(each.get("reason") for each in self._statuses)

    @property
    def has_failed(self) -> bool:
        return self._introduction.get("ended", "") not in ("", "finished")

    def summary(self) -> Line:
        """What it asked for, and in which state it was."""
        asked = " and ".join(map(_actuator_of, self._asked)) or "nothing"
        sentences = [
            f"{self.name} asked for {asked}.",
            *self._life(),
            *map(self._state, self._statuses),
        ]
        return Line(0, " ".join(sentences))

    def lines(self, *, in_full: bool) -> Iterator[Line]:
        """The summary, its version and parameters, each input, and its own last results.

        Unless `in_full`, an object list is only counted.
        """
        yield self.summary()
        reads = self._reads()
        ending = "It had:" if reads else "It had read nothing."
        if "reads" not in self._introduction:
            ending = "The recording does not say all that it read."
        yield Line(1, f"{plugin_text(self.name, self._introduction)} {ending}")
        # It may ask for a sensor both by name and by role.
        inputs = dict.fromkeys(text for read in reads for text in self._inputs(read, in_full))
        yield from (Line(2, text) for text in inputs)
        results = [e for e in self._sent if e not in self._requests and e not in self._statuses]
        if results:
            yield Line(1, "Its last results:")
        for each in results:
            yield Line(2, f"{each.sensor}, {self._age(each)} old: {_values(each, in_full)}")

    def _life(self) -> Iterator[str]:
        introduced_ns, ended = self._introduction.stamp_ns, self._introduction.get("ended")
        when = f"{self._moment.seconds(introduced_ns):.3f} s"
        if ended:
            yield f"It had {ended} at {when}, and was not running."
        elif ended is not None and self._moment.at_ns - introduced_ns > _IDLE_NS:
            yield f"It had taken no step since about {when}."

    def _state(self, status: DataContainer) -> str:
        since = f"{self._moment.seconds(status.stamp_ns):.3f} s"
        state, reason = (status.get(key, "") for key in STATUS_KEYS)
        if not str(state):
            return f"Its reason, from {since} on: {value_text(reason).rstrip('.')}."
        why = f": {value_text(reason).rstrip('.')}" if str(reason) else ""
        return f"Its state was '{value_text(state)}', from {since} on{why}."

    def _find_statuses(self) -> list[DataContainer]:
        statuses = [each for each in self._sent if any(key in each for key in STATUS_KEYS)]
        if "statuses" not in self._introduction and not statuses:
            # Earlier releases do not list them. A plugin with other results is taken to have none.
            if len(self._sent) > len(self._requests):
                return []
            wanted = Wanted(self.name, STATUS_KEYS[0], self.name)
            return list(self._moment.earlier([wanted]).values())
        for sensor, age_ns in self._listed("statuses", dict).items():
            if all(each.sensor != sensor for each in self._sent):
                statuses += self._before(Wanted(sensor, source=self.name), age_ns)
        return statuses

    def _reads(self) -> list[Read]:
        if "reads" in self._introduction:
            try:
                return [Read(**each) for each in self._listed("reads", list)]
            except TypeError:
                return []
        causes = [c for each in (*self._statuses, *self._sent) for c in each.origin.causes]
        introduced_ns = self._introduction.stamp_ns
        ages_ns = {each.sensor: introduced_ns - each.last_ns for each in causes}
        return [Read(sensor, {sensor: age_ns}) for sensor, age_ns in ages_ns.items()]

    def _listed(self, key: str, kind: type) -> Any:
        try:
            listed = json.loads(self._introduction.get(key, ""))
        except (ValueError, TypeError, RecursionError):
            return kind()
        return listed if isinstance(listed, kind) else kind()

    def _before(self, wanted: Wanted, age_ns: int | None) -> list[DataContainer]:
        """The last report from before the last seconds, given its age at the introduction."""
        moment, introduced_ns = self._moment, self._introduction.stamp_ns
        found = moment.earlier([wanted], first_ns=introduced_ns)
        if not found and age_ns is not None:
            found = moment.earlier([wanted], last_ns=introduced_ns - age_ns + _MAX_DELAY_NS)
        return list(found.values())

    def _inputs(self, read: Read, in_full: bool) -> Iterator[str]:
        wanted = {Wanted(sensor, read.key): age_ns for sensor, age_ns in read.ages_ns.items()}
        had = {w.sensor: self._moment.arrived(w) or self._before(w, a) for w, a in wanted.items()}
        for sensor, reports in had.items():
            name = f"{sensor}.{read.key}" if read.key else sensor
            is_actuator = sensor.startswith(ACTUATOR_PREFIX)
            if is_actuator and not (reports and reports[-1].origin.expires_ns > self._moment.at_ns):
                yield f"{name}: no command"
            elif reports:
                report = reports[-1]
                values = _value(report, read.key) if read.key else _values(report, in_full)
                yield f"{name}, {self._age(report)} old{self._flaw(read, reports)}: {values}"
            # A role need not have a sensor of its own name.
            elif sensor != read.name or len(had) == 1:
                yield f"{name}: MISSING, it had never come"

    def _flaw(self, read: Read, reports: list[DataContainer]) -> str:
        at_ns, report = self._moment.at_ns, reports[-1]
        unit = report.units.get(read.key)
        if unit and read.unit is not None and not is_same_unit(unit, read.unit):
            return f", NOT IN {read.unit or 'no unit'} as declared"
        if read.max_age_s is None:
            validity = Validity(has_role=report.sensor in ROLE_UNITS)
            for each in reports:
                validity.note(each.stamp_ns, each)
            return ", STALE" if at_ns > validity.until_ns else ""
        period = Period()
        for each in reports if read.by_period else ():
            period.note(each.stamp_ns)
        is_fresh = period.trusts(at_ns - report.stamp_ns, to_ns(read.max_age_s))
        return "" if is_fresh else f", STALE after {read.max_age_s:g} s"

    def _age(self, report: DataContainer) -> str:
        age_s = (self._moment.at_ns - report.stamp_ns) / SECOND_NS
        return f"{age_s * 1000:.0f} ms" if age_s < 1 else f"{age_s:,.1f} s"


def _actuator_of(report: DataContainer) -> str:
    """The actuator that a report asks for or releases, also in shadow. Empty for a result."""
    name = report.sensor.removeprefix(f"{SHADOW_PREFIX}{report.source}.")
    return name.removeprefix(REQUEST_PREFIX) if name.startswith(REQUEST_PREFIX) else ""


def _value(report: DataContainer, key: str) -> str:
    return value_text(report[key], report.units.get(key, ""))


def _values(report: DataContainer, in_full: bool) -> str:
    if not in_full and (count := object_count(report)) is not None:
        return f"{count} object{'' if count == 1 else 's'}"
    keys = list(report)
    more = f", and {len(keys) - _MAX_KEYS_SHOWN} more" if keys[_MAX_KEYS_SHOWN:] else ""
    return values_text(report, keys[:_MAX_KEYS_SHOWN]) + more or "no values"
