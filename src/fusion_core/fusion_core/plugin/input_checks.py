"""Holds a plugin's declared inputs against what really arrives."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.period import Period
from fusion_core.data.roles import ROLE_UNITS
from fusion_core.data.shape import Shape
from fusion_core.data.units import is_same_unit
from fusion_core.errors import choices
from fusion_core.health.check import Level, Problem
from fusion_core.plugin.input import Input
from fusion_core.plugin.names import Names
from fusion_core.plugin.typos import nearest
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB

# An input that comes and goes is logged this often at most.
_TELL_EVERY_NS = 10 * SECOND_NS

# A report in which this is false says that there is nothing to measure, as `lead` on an empty road.
PRESENT = "present"

_is_same_unit = lru_cache(maxsize=256)(is_same_unit)


def is_withdrawn(need: Input, newest: DataContainer | None) -> bool:
    """Whether a sensor's newest report says that the input's key has no value now."""
    if newest is None or not need.key or need.key in newest:
        return False
    return newest.get(PRESENT) is False


class InputChecks:
    """Tells a plugin whether an input is usable, and its health what is wrong with any."""

    def __init__(
        self,
        inputs: Iterable[Input],
        names: Names,
        profile: Profile,
        store: DCDB,
        log: logging.Logger,
    ) -> None:
        self._inputs = list(inputs)
        self._names = names
        self._profile = profile
        self._store = store
        self._log = log
        # The shape whose unit was checked last, and that unit if it is wrong.
        self._seen: dict[Input, tuple[Shape, str]] = {}
        self._stale: set[Input] = set()
        self._told_ns: dict[Input, int] = {}
        # The health looks at its own times, which must not change what the plugin is given.
        self._periods: defaultdict[Input, Period] = defaultdict(Period)
        self._periods_for_health: defaultdict[Input, Period] = defaultdict(Period)

    def is_usable(
        self, need: Input, report: DataContainer, now_ns: int, *, for_health: bool = False
    ) -> bool:
        """Whether a report that has the key is as declared."""
        seen = self._seen.get(need)
        if seen is None or seen[0] is not report.shape:
            unit = self._profile.unit_of(report, need.key) if need.unit is not None else ""
            is_wrong = unit and unit != need.unit and not _is_same_unit(unit, need.unit)
            seen = self._seen[need] = report.shape, unit if is_wrong else ""
        if seen[1]:
            return False
        age_ns = now_ns - report.stamp_ns
        is_fresh = age_ns <= need.max_age_ns
        if need.by_period:
            period = (self._periods_for_health if for_health else self._periods)[need]
            period.note(report.stamp_ns)
            is_fresh = period.trusts(age_ns, need.max_age_ns)
        if is_fresh:
            self._stale.discard(need)
            return True
        if need.required and need not in self._stale:
            self._stale.add(need)
            if not 0 <= now_ns - self._told_ns.get(need, -_TELL_EVERY_NS) < _TELL_EVERY_NS:
                self._told_ns[need] = now_ns
                self._log.warning("%s", self._too_old(need))
        return False

    def problems(
        self, newest: Mapping[str, DataContainer | None], *, is_overdue: bool, at_end: bool
    ) -> list[Problem]:
        """What is wrong, given each sensor's newest report. Absence counts once `is_overdue`."""
        now_ns, problems = self._store.now_ns(), []
        for need in self._inputs:
            sensors = [each for each in newest if self._names.matches(need.sensor, each)]
            has_wrong_unit = need in self._seen and self._seen[need][1]
            if not has_wrong_unit and any(is_withdrawn(need, newest[each]) for each in sensors):
                continue
            found = [r for each in sensors if (r := self._store.newest_with(each, need.key))]
            if found and now_ns is not None and not (at_end and need in self._seen):
                report = max(found, key=lambda each: each.stamp_ns)
                self.is_usable(need, report, now_ns, for_health=True)
            level = Level.ERROR if need.required else Level.WARN
            if need in self._seen and (unit := self._seen[need][1]):
                text = f"{self._name(need)} is in '{unit}', not in '{need.unit}' as declared."
                problems.append(Problem(level, text, is_fatal=need.required))
            elif need in self._stale and not at_end:
                problems.append(Problem(level, self._too_old(need), is_logged=True))
            elif need not in self._seen and is_overdue:
                problems += self._absence(need, level, sensors, newest)
        return problems

    def _absence(
        self,
        need: Input,
        level: Level,
        sensors: list[str],
        newest: Mapping[str, DataContainer | None],
    ) -> list[Problem]:
        keys = list(dict.fromkeys(key for each in sensors for key in newest[each] or ()))
        sensor = self._names.renamed(need.sensor)
        what, name, known = ("key", need.key, keys) if sensors else ("sensor", sensor, list(newest))
        is_standard = name in ROLE_UNITS or name in ROLE_UNITS.get(
            self._profile.role_of(sensor) or "", ()
        )
        if not need.required and (is_standard or not nearest(name, known)):
            return []
        text = f"{self._name(need)} has never arrived: there is no such {what}."
        # A role, or one of its keys, is no typo, whatever else there is.
        hint = choices("", known) if is_standard else choices(name, known)
        return [Problem(level, f"{text} {hint}", topic=text, is_fatal=need.required)]

    def _too_old(self, need: Input) -> str:
        return f"{self._name(need)} is older than {need.max_age_s:g} s."

    def _name(self, need: Input) -> str:
        return f"the input {self._names.renamed(need.sensor)}{'.' if need.key else ''}{need.key}"
