"""The default back end, which answers from the DCDB and writes nothing to disk."""

from fusion_core.backends.backend import Backend, BackendSetup, Lap
from fusion_core.health.check import Check, check
from fusion_core.profile.fields import Settings
from fusion_core.store.answer import Answer


class MemoryBackend(Backend):
    """Answers queries from the DCDB alone, and so knows only the present lap."""

    def __init__(self, setup: BackendSetup) -> None:
        super().__init__(setup)
        setup.settings(Settings)

    def latest(self, sensor: str, count: int, lap: int = 0) -> Answer:
        self._check_lap(lap)
        return self.memory.latest(sensor, count)

    def between(self, sensor: str, start_ns: int, end_ns: int, lap: int = 0) -> Answer:
        self._check_lap(lap)
        return self.memory.between(sensor, start_ns, end_ns)

    def laps(self) -> list[Lap]:
        spans = [(s.oldest_ns or 0, s.newest.stamp_ns) for s in self.memory.sensors() if s.newest]
        if not spans:
            return []
        return [Lap(self.memory.lap, self.run_id, min(spans)[0], max(last for _, last in spans))]

    def check(self) -> Check:
        stored = sum(each.stored for each in self.memory.sensors())
        return check("store", "memory", [], "in memory", reports=stored)

    def close(self) -> None:
        """There is nothing to close."""

    def _check_lap(self, lap: int) -> None:
        if lap not in (0, self.memory.lap):
            raise ValueError(f"there is no lap {lap}; with 'store: sqlite', past laps are kept")
