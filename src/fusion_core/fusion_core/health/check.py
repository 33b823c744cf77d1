"""Describes one part's health, as the health table and `/diagnostics` show it."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

# Health is looked at this often.
LOOK_EVERY_S = 1.0
# Rates and step times are taken over this many looks, and a mishap counts as recent for as long.
RECENT_LOOKS = 5


class Level(IntEnum):
    """How bad a problem is, numbered as in diagnostic_msgs/DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2


class Problem(NamedTuple):
    """One thing that is wrong with a part."""

    level: Level
    text: str
    topic: str = ""
    """What stays the same while the text changes, so that it is logged once."""
    is_logged: bool = False
    """Whoever found it has logged it already."""
    is_fatal: bool = False
    """It makes a replay fail."""


class Check(NamedTuple):
    """The health of one part, such as a sensor or a plugin, at one moment."""

    kind: str
    name: str
    level: Level
    message: str
    values: dict[str, str]

    @property
    def state(self) -> str:
        """The part's state in a word or two, for a column of the table."""
        return self.values.get("state") or (self.level.name.lower() if self.level else self.message)

    @property
    def title(self) -> str:
        return f"{self.kind} {self.name}".rstrip()


def check(
    kind: str, name: str, problems: Sequence[Problem], otherwise: str, **values: object
) -> Check:
    """Sums up a part's problems as a Check, the worst first, or says `otherwise` if it has none."""
    ranked = sorted(problems, key=lambda problem: -problem.level)
    message = " ".join(problem.text for problem in ranked) or otherwise
    level = ranked[0].level if ranked else Level.OK
    return Check(kind, name, level, message, {key: str(value) for key, value in values.items()})
