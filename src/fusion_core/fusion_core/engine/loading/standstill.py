"""When an armed system lets a plugin's new code take over."""

from fusion_core.data.period import Period
from fusion_core.gate.rules import is_finite_number
from fusion_core.gate.timing import TRUSTED_FOR_NS
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB

# In m/s. It leaves room for the noise of a speed that is zero.
STANDSTILL_SPEED = 0.1
_REPORTS_READ = 8


class Standstill:
    """Keeps code that nobody has tried from the brakes and the wheel of a moving truck."""

    def __init__(self, profile: Profile, store: DCDB, *, armed: bool) -> None:
        self._actuators = list(profile.actuators.values()) if armed else []
        self._wheels = profile.main_sensor("wheels")
        self._store = store

    def lets_in(self, plugin: str) -> bool:
        """Whether new code of this plugin may take over now.

        An unknown speed is no standstill, except on a bench that needs no driver.
        """
        commanded = [each for each in self._actuators if plugin in each.plugins]
        speed = self._speed() if commanded else None
        if speed is None:
            return not any(each.needs_driver for each in commanded)
        return abs(speed) < STANDSTILL_SPEED

    def _speed(self) -> float | None:
        store, period = self._store, Period()
        now_ns, newest = store.now_ns(), store.newest_with(self._wheels, "speed")
        if now_ns is None or newest is None or not is_finite_number(newest["speed"]):
            return None
        for report in store.latest(self._wheels, _REPORTS_READ):
            period.note(report.stamp_ns)
        is_fresh = period.trusts(abs(now_ns - newest.stamp_ns), TRUSTED_FOR_NS)
        return newest["speed"] if is_fresh else None
