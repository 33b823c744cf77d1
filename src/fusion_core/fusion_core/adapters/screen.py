"""The last step before plugins get a report: makes velocities relative, and checks values."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from fusion_core.adapters.findings import Findings
from fusion_core.adapters.plausibility import LIMITS, SignalCheck
from fusion_core.adapters.velocity_check import VelocityCheck, arrays_of
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer, with_origin
from fusion_core.data.roles import DISTRUSTED, OBJECT_ROLES, ROLE_UNITS
from fusion_core.data.topics import BRIDGE_SOURCE
from fusion_core.errors import UserError
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")

# The truck's own speed and yaw rate serve a scan that is this near in time.
_FRESH_NS = SECOND_NS // 2
# Without it the gate would not let the driver override.
_NEVER_WITHHELD = ("accelerator",)

_Check = Callable[[DataContainer], DataContainer]


class Screen:
    """Makes object velocities relative to the truck, and withholds implausible values.

    A distrusted value stays in its report under another key. With `refuses`, as for a recording,
    what the user can put right raises UserError instead.
    """

    def __init__(self, profile: Profile, findings: Findings, *, refuses: bool) -> None:
        self._profile = profile
        self._findings = findings
        self._refuses = refuses
        self._checks: dict[str, _Check | None] = {}
        self._recorded: set[str] = set()
        self._motion: dict[str, tuple[int, float]] = {}
        self._logged: set[tuple[str, str]] = set()

    def passed(self, report: DataContainer) -> DataContainer:
        """Returns the report as plugins are to see it."""
        sensor = report.sensor
        try:
            check = self._checks[sensor]
        except KeyError:
            check = self._checks[sensor] = self._check_of(sensor)
            if report.origin.source == BRIDGE_SOURCE:
                self._recorded.add(sensor)
        if self._refuses and self._findings.doubts:
            self.refuse_doubts()
        return check(report) if check else report

    def refuse_doubts(self) -> None:
        """Raises UserError for the ambiguities that reading has met, if it `refuses`.

        Sensors that a run has already converted and recorded are exempt.
        """
        findings = self._findings
        doubts = [d for d in findings.doubts if findings.doubted.get(d) not in self._recorded]
        if doubts and self._refuses:
            raise UserError("\n".join(doubts))

    def _check_of(self, sensor: str) -> _Check | None:
        role = self._profile.role_of(sensor) or ""
        if role in OBJECT_ROLES:
            return partial(self._objects, VelocityCheck(sensor, role))
        if role not in LIMITS:
            return None
        is_main = sensor == self._profile.main_sensor(role)
        ego_key = {"wheels": "speed", "imu": "yaw_rate"}.get(role) if is_main else None
        checks = [SignalCheck(key, limit) for key, limit in LIMITS[role].items()]
        return partial(self._signals, role, checks, ego_key)

    def _ego_value(self, key: str, stamp_ns: int) -> float | None:
        ego_ns, value = self._motion.get(key, (0, None))
        return value if abs(stamp_ns - ego_ns) <= _FRESH_NS else None

    def _signals(
        self, role: str, checks: list[SignalCheck], ego_key: str | None, report: DataContainer
    ) -> DataContainer:
        stamp_ns = report.stamp_ns
        speed = self._ego_value("speed", stamp_ns) or 0.0 if role == "imu" else 0.0
        for check in checks:
            key, value = check.key, report.get(check.key)
            if type(value) not in (float, int):
                continue
            if check.is_impossible(stamp_ns, value, speed):
                unit = check.likely_unit(value, speed)
                problem = (
                    f"'{report.sensor}' gives {value:.3g} {ROLE_UNITS[role][key]}".rstrip()
                    + f" as its {key}, which no truck has"
                    + (f" at {speed:.3g} m/s." if speed and key == "yaw_rate" else ".")
                )
                if unit:
                    problem += f" It may be in {unit}. If so, map the key with 'unit: \"{unit}\"'."
                self._report_problem(report, key, problem, is_fixable=bool(unit))
                if key not in _NEVER_WITHHELD:
                    report = _distrusted(report, (key,))
            elif key == ego_key and value - value == 0:
                self._motion[key] = stamp_ns, value
        return report

    def _objects(self, check: VelocityCheck, report: DataContainer) -> DataContainer:
        speed = self._ego_value("speed", report.stamp_ns)
        yaw_rate = self._ego_value("yaw_rate", report.stamp_ns) or 0.0
        report = self._relative(report, speed, yaw_rate)
        if "vx" not in report:
            return report
        check.add(report, speed, yaw_rate)
        if check.contradiction:
            self._report_problem(report, "vx", check.contradiction, is_fixable=check.is_from_start)
            return _distrusted(report, ("vx", "vy"))
        if (report.sensor, "vx") in self._logged:
            self._logged.remove((report.sensor, "vx"))
            log.info("The velocities of '%s' fit its objects again.", report.sensor)
        return report

    def _relative(
        self, report: DataContainer, speed: float | None, yaw_rate: float
    ) -> DataContainer:
        """Keeps velocities over the ground as `ground_vx`, and gives `vx` if it can."""
        sensor = self._profile.sensors.get(report.sensor)
        if sensor and sensor.velocity == "ground" and "vx" in report and "ground_vx" not in report:
            report = _renamed(report, ("vx", "vy"), "ground_")
        elif sensor and sensor.velocity and report.sensor not in self._recorded:
            if sensor.velocity == "ignored":
                return _renamed(report, ("vx", "vy"), "ignored_")
            if sensor.velocity == "opposite":
                negated = {key: -report[key] for key in ("vx", "vy") if arrays_of(report, key)}
                return _with_values(report, {**report, **negated}, report.units)
        is_done = "vx" in report or f"{DISTRUSTED}vx" in report
        if is_done or speed is None or not arrays_of(report, "ground_vx"):
            return report
        x, y = (sensor.mount.x, sensor.mount.y) if sensor else (0.0, 0.0)
        # In a bend the sensor moves otherwise than the rear axle does.
        values = {"vx": report["ground_vx"] - speed + yaw_rate * report.get("mount_y", y)}
        if arrays_of(report, "ground_vy"):
            values["vy"] = report["ground_vy"] - yaw_rate * report.get("mount_x", x)
        return _with_values(
            report, {**report, **values}, report.units | dict.fromkeys(values, "m/s")
        )

    def _report_problem(
        self, report: DataContainer, key: str, problem: str, *, is_fixable: bool
    ) -> None:
        if self._refuses and is_fixable and report.sensor not in self._recorded:
            raise UserError(problem)
        if (report.sensor, key) not in self._logged:
            self._logged.add((report.sensor, key))
            consequence = (
                "" if key in _NEVER_WITHHELD else " Plugins go without it while that lasts."
            )
            log.error("%s%s", problem, consequence)


def _distrusted(report: DataContainer, keys: Iterable[str]) -> DataContainer:
    return _renamed(report, keys, DISTRUSTED)


def _renamed(report: DataContainer, keys: Iterable[str], prefix: str) -> DataContainer:
    names = {key: prefix + key for key in keys}
    values = {names.get(key, key): value for key, value in report.items()}
    return _with_values(report, values, {names.get(key, key): u for key, u in report.units.items()})


def _with_values(
    report: DataContainer, values: dict[str, Any], units: dict[str, str]
) -> DataContainer:
    return with_origin(DataContainer(report.sensor, report.stamp_ns, values, units), report.origin)
