"""Withholds sensors from a replay, and measures what that does to the pose."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError, choices
from fusion_core.profile.profile import Profile

_OUTAGE = re.compile(r"(.+):(\d+\.?\d*)-(\d+\.?\d*)")
# Results this far around an outage are kept, to interpolate between.
_AROUND_S = 2.0


class Error(NamedTuple):
    """One result's distance from the fixes that were withheld."""

    result: str
    largest_m: float
    last_m: float
    accuracy_m: float | None
    """What it claimed at the end."""


@dataclass
class Outage:
    """One sensor that is withheld for a stretch, with its fixes and the poses around it."""

    sensor: str
    start_s: float
    end_s: float
    withheld: int = 0
    fixes: list[tuple[float, ...]] = field(default_factory=list)
    poses: dict[str, list[tuple[float, ...]]] = field(default_factory=dict)

    def errors(self) -> list[Error]:
        import pymap3d

        errors = []
        for result, poses in self.poses.items() if self.fixes else ():
            own, fixes = np.array(sorted(poses)).T, np.array(sorted(self.fixes)).T
            fixes = fixes[:, (fixes[0] >= own[0, 0]) & (fixes[0] <= own[0, -1])]
            if fixes.size:
                origin = fixes[1, 0], fixes[2, 0], 0.0
                route, truth = (
                    pymap3d.geodetic2enu(e[1], e[2], 0.0, *origin) for e in (own, fixes)
                )
                east, north = (np.interp(fixes[0], own[0], route[n]) - truth[n] for n in (0, 1))
                apart, claimed = np.hypot(east, north), np.interp(fixes[0, -1], own[0], own[3])
                accuracy_m = None if np.isnan(claimed) else float(claimed)
                errors.append(Error(result, float(apart.max()), float(apart[-1]), accuracy_m))
        return errors


class Outages:
    """Withholds sensors, each given as 'SENSOR:START-END' in seconds into the run.

    SENSOR is a role only if no sensor has that name. `inputs` holds the sensors that are known to
    come, and may still be filled before the first report. The seconds count from `origin_ns`, or
    else from that report.
    """

    def __init__(
        self,
        given: Sequence[str],
        profile: Profile,
        inputs: Container[str] = (),
        origin_ns: int | None = None,
    ) -> None:
        self.all = [_parsed(each) for each in given]
        self._profile = profile
        self._start_ns = origin_ns
        self._inputs = inputs
        self._seen: set[str] = set()
        self._taken_for_roles: set[str] = set()

    def withholds(self, arrival_ns: int, report: DataContainer) -> bool:
        if self._start_ns is None:
            self._start_ns = arrival_ns
        time_s, sensor = (report.stamp_ns - self._start_ns) / SECOND_NS, report.sensor
        self._seen.add(sensor)
        if sensor in self._taken_for_roles:
            raise UserError(
                f"--drop: '{sensor}' was taken for a role, but a sensor of that name begins at "
                f"{time_s:.1f} s. To mean that sensor, add 'sensors: {{{sensor}: {{}}}}' to the "
                "profile; to mean others, drop each by its name."
            )
        role, is_withheld = self._profile.role_of(sensor), False
        for each in self.all:
            if not each.start_s <= time_s < each.end_s:
                continue
            if each.sensor != sensor:
                if each.sensor != role or self._is_a_sensor(each.sensor):
                    continue
                self._taken_for_roles.add(each.sensor)
            each.withheld, is_withheld = each.withheld + 1, True
            each.fixes += _place(time_s, report)
        return is_withheld

    def note_result(self, result: DataContainer) -> None:
        time_s = (result.stamp_ns - (self._start_ns or 0)) / SECOND_NS
        for each in self.all if "latitude" in result else ():
            is_near = each.start_s - _AROUND_S <= time_s <= each.end_s + _AROUND_S
            if is_near and (place := _place(time_s, result)):
                each.poses.setdefault(result.sensor, []).extend(place)

    def check_names(self) -> None:
        roles = {self._profile.role_of(sensor) for sensor in self._seen}
        for each in self.all:
            if each.sensor not in (self._seen if self._is_a_sensor(each.sensor) else roles):
                known = choices(each.sensor, sorted(self._seen))
                raise UserError(f"--drop: the input has no sensor '{each.sensor}'. {known}")

    def _is_a_sensor(self, name: str) -> bool:
        return name in self._seen or name in self._inputs or name in self._profile.sensors


def _parsed(text: str) -> Outage:
    match = _OUTAGE.fullmatch(text.strip())
    if not match or float(match[2]) >= float(match[3]):
        raise UserError(f"--drop {text}: give a sensor and seconds into the run, like gnss:60-90.")
    return Outage(match[1], float(match[2]), float(match[3]))


def _place(time_s: float, report: DataContainer) -> list[tuple[float, ...]]:
    values = [report.get(key, np.nan) for key in ("latitude", "longitude", "accuracy")]
    if not all(isinstance(each, float) for each in values):
        return []
    is_on_earth = abs(values[0]) <= 90 and abs(values[1]) <= 360 and (values[0] or values[1])
    return [(time_s, *values)] if is_on_earth else []
