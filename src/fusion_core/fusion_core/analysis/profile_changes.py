"""Lists the differences between the profiles of two runs, for `fusion diff`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fusion_core.bags.notes import profile_in


def profile_changes(a: Path, b: Path) -> list[str]:
    """Describes each difference between two bags' profiles in a sentence.

    Plugins' parameters are left out, since the `plugin.*` reports give those.
    """
    (name_a, one), (name_b, other) = profile_in(a), profile_in(b)
    if one is None or other is None:
        changes = []
        is_named = name_a != name_b
    else:
        # As JSON, both have the same kinds of number and list.
        changes = list(_changes((), *(json.loads(json.dumps(each)) for each in (one, other))))
        is_named = name_a != name_b and bool(changes)
    names = [f"'{name}'" if name else "unknown" for name in (name_a, name_b)]
    return [f"The profile is {names[0]} in A and {names[1]} in B."] * is_named + changes


def _changes(at: tuple[str, ...], one: Any, other: Any) -> Iterator[str]:
    if one == other or (at[:1] == ("plugins",) and at[2:] == ("parameters",)):
        return
    is_entry = len(at) == 2 and at[0] != "vehicle"
    if is_entry and None in (one, other) and isinstance(other if one is None else one, dict):
        yield f"profile: {'.'.join(at)} is only in {'B' if one is None else 'A'}."
    elif all(each is None or isinstance(each, dict) for each in (one, other)):
        one, other = one or {}, other or {}
        for key in dict.fromkeys((*one, *other)):
            yield from _changes((*at, key), one.get(key), other.get(key))
    else:
        a, b = ("not given" if each is None else each for each in (one, other))
        yield f"profile: {'.'.join(at)} is {a} in A and {b} in B."
