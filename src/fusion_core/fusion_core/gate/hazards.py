"""Since when each plugin has been warning or braking, so that a kick-down can answer it."""

from typing import NamedTuple

# A shorter pause in the warning or the braking is a hitch, and the hazard is still the same one.
_OVER_AFTER_NS = 500_000_000
# A warning of this cause stands for every plugin's hazard, since one may warn and another brake.
_COMMON_CAUSE = "collision"


class _Hazard(NamedTuple):
    since_ns: int
    last_ns: int


class Hazards:
    def __init__(self) -> None:
        # By plugin, and under None the common one.
        self._hazards: dict[str | None, _Hazard] = {}

    def since_ns(self, plugin: str) -> int:
        """For a plugin whose emergency braking has been noted, and has not lapsed."""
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
            if now_ns - hazard.last_ns <= _OVER_AFTER_NS
        }
        begun_ns = [hazards[each].since_ns for each in (whose, None) if each in hazards]
        self._hazards = hazards | {whose: _Hazard(min(begun_ns, default=now_ns), now_ns)}
