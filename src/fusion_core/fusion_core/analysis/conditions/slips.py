"""Tells a misspelt text from one that has merely never come, on which a criterion may pass."""

import re
from collections.abc import Collection
from difflib import get_close_matches

# A text this like one that the key has had is taken for a slip of the pen.
_SLIP_LIKENESS = 0.85
# What makes another word of a like one: 'unavailable' of 'available', or 'stage_2' of 'stage_1'.
_TELLING = re.compile(r"^(?:un|in|im|de|dis|non?|not)[ _-]?|\d+")


def slip_in(key: str, text: str, had: Collection[str]) -> str:
    """Says which of the texts that a key has had was meant. Empty if `text` may well be right."""
    if text in had:
        return ""
    given = text.casefold()
    others = {each.casefold(): each for each in sorted(had) if not _is_kin(given, each.casefold())}
    meant = get_close_matches(given, others, 1, _SLIP_LIKENESS)
    if key.rpartition(".")[2] == "cause":
        # Such as 'lane_departure', whose causes end in their side.
        meant += [each for each in others if each.startswith(f"{given}_")]
    return f"{key} is never '{text}'. Did you mean '{others[meant[0]]}'?" if meant else ""


def _is_kin(one: str, other: str) -> bool:
    forms = [{each, _TELLING.sub("", each)} for each in (one, other)]
    return one != other and not forms[0].isdisjoint(forms[1])
