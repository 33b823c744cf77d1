"""The profile's adapters, listening."""

import threading
from collections.abc import Callable
from functools import partial

from fusion_core.adapters.adapter import Adapter, Feed, UnavailableError, make_adapters
from fusion_core.adapters.findings import Findings
from fusion_core.adapters.screen import Screen
from fusion_core.adapters.source_selector import SourceSelector
from fusion_core.adapters.stamping import stamped
from fusion_core.clock import SECOND_NS, Clock
from fusion_core.data.container import DataContainer
from fusion_core.gate.arming import is_stale
from fusion_core.profile.profile import Profile
from fusion_core.wire.codec import fits_header


class LiveInput:
    """Starts the adapters, and checks their reports on the way to the engine."""

    def __init__(self, profile: Profile, clock: Clock, *, armed: bool = False) -> None:
        self.findings = Findings()
        self.adapters = make_adapters(profile, self.findings)
        self.started: list[Adapter] = []
        self.unavailable: list[str] = []
        self.on_stale: Callable[[str], object] = lambda sensor: None
        """Is given the sensor of each report that is ignored as stale: it may hold a brake."""
        self._profile = profile
        self._clock = clock
        self._is_armed = armed
        self._source_selector = SourceSelector(self.findings)
        self._screen = Screen(profile, self.findings, refuses=False)
        self._lock = threading.Lock()

    def start(self, feed: Feed) -> None:
        """Starts each adapter that has input here. They call `feed` one at a time."""
        for adapter in self.adapters if self._is_armed else ():
            adapter.check_arming()
        for adapter in self.adapters:
            try:
                adapter.start(partial(self._arrive, feed, adapter.name))
            except UnavailableError as error:
                reason = f"The adapter '{adapter.name}' is not live: {error}."
                if self._is_armed and adapter.actuator_outputs:
                    raise UnavailableError(reason) from None
                self.unavailable.append(reason)
            else:
                self.started.append(adapter)

    def summary(self) -> str:
        names = ", ".join(adapter.name for adapter in self.started) or "nothing"
        state = "ARMED: commands reach the truck." if self._is_armed else "Not armed."
        return " ".join([*self.unavailable, f"Listening with: {names}.", state])

    def stop(self) -> None:
        while self.started:
            self.started.pop().stop()

    def _arrive(self, feed: Feed, adapter: str, report: DataContainer) -> None:
        now_ns, sensor = self._clock.now_ns() or report.stamp_ns, report.sensor
        report = stamped(report, now_ns, self._profile)
        with self._lock:
            if not fits_header(report.stamp_ns):
                self.findings.skip(f"reports of '{sensor}' with a time beyond ROS time")
            elif self._is_armed and is_stale(report, now_ns):
                age = f"{(now_ns - report.stamp_ns) / SECOND_NS:,.1f} s old"
                self.findings.skip(f"stale reports of '{sensor}', as the system is armed", age)
                self.on_stale(sensor)
            elif self._source_selector.admits(sensor, adapter, now_ns):
                feed(self._screen.passed(report))
