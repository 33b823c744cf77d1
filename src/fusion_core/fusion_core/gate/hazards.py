"""Tracks since when each plugin has been warning or braking, so that a kick-down can answer it."""

from typing import NamedTuple

# A shorter pause in the warning or the braking is a hitch, and the hazard is still the same one.
_MAX_PAUSE_NS = 500_000_000
# A warning of this cause stands for every plugin's hazard, since one may warn and another brake.
_COMMON_CAUSE = "collision"


class _Hazard(NamedTuple):
    """The first and the latest time of an unbroken stretch of warning or braking."""

    since_ns: int
    last_ns: int


class Hazards:
    """Remembers when each plugin's present hazard began. Only a later kick-down overrides it."""

    def __init__(self) -> None:
        # By plugin, and under None the common one.
        self._hazards: dict[str | None, _Hazard] = {}

    def since_ns(self, plugin: str) -> int:
        """Gives when the hazard began, for a plugin with a live request for emergency braking."""
        return self._hazards[plugin].since_ns

    def note_warning(self, plugin: str, cause: object, now_ns: int) -> None:
        self._note(plugin, now_ns)
        if cause == _COMMON_CAUSE:
            self._note(None, now_ns)

    def note_braking(self, plugin: str, now_ns: int) -> None:
        self._note(plugin, now_ns)

    def _note(self, whose: str | None, now_ns: int) -> None:
        hazards = {
            each: hazard
            for each, hazard in self._hazards.items()
            if now_ns - hazard.last_ns <= _MAX_PAUSE_NS
        }
        begun_ns = [hazards[each].since_ns for each in (whose, None) if each in hazards]
        self._hazards = hazards | {whose: _Hazard(min(begun_ns, default=now_ns), now_ns)}
