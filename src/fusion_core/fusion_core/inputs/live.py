"""The profile's adapters, listening."""

from fusion_core.clock import Clock
from fusion_core.data.container import DataContainer
from fusion_core.inputs.adapter import Adapter, Feed, UnavailableError, make_adapters
from fusion_core.inputs.findings import Findings
from fusion_core.inputs.stamping import stamped
from fusion_core.profile.profile import Profile


class LiveInput:
    def __init__(self, profile: Profile, clock: Clock) -> None:
        self.findings = Findings()
        self.started: list[Adapter] = []
        self.unavailable: list[str] = []
        self._profile = profile
        self._clock = clock
        self._adapters = make_adapters(profile, self.findings)

    def start(self, feed: Feed) -> None:
        def arrive(report: DataContainer) -> None:
            feed(stamped(report, self._clock.now_ns() or report.stamp_ns, self._profile))

        for adapter in self._adapters:
            try:
                adapter.start(arrive)
            except UnavailableError as error:
                self.unavailable.append(f"The adapter '{adapter.name}' is not live: {error}.")
            else:
                self.started.append(adapter)

    def stop(self) -> None:
        while self.started:
            self.started.pop().stop()
