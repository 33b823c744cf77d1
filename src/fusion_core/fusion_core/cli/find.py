"""`fusion find`, which lists the stretches of drives in which a condition holds."""

import math
import shlex
from collections import Counter, defaultdict
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fusion_core.adapters.stretch import Stretch
from fusion_core.bags.notes import profile_for
from fusion_core.cli.options import From, To, Vehicle
from fusion_core.cli.terminal import say, tell
from fusion_core.errors import UserError, choices

if TYPE_CHECKING:
    from fusion_core.analysis.conditions.search import Search
    from fusion_core.analysis.drives import DriveFile

# As grep's.
_NOT_FOUND_STATUS, _ERROR_STATUS = 1, 2


def find(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Runs, recordings, or folders of them."),
    ],
    where: Annotated[
        str,
        typer.Option(
            metavar="CONDITION", help="Such as 'wheels.speed > 60 km/h and lead.gap < 10'."
        ),
    ],
    vehicle: Vehicle = None,
    from_s: From = None,
    to_s: To = None,
    min_duration: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="Leave out shorter stretches.")
    ] = 0.0,
    join: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="Join stretches that are this close.")
    ] = 0.0,
) -> None:
    """List the stretches in which a condition holds. The exit status is 1 if there are none."""
    from fusion_core.analysis.conditions.search import Search
    from fusion_core.analysis.conditions.syntax import ConditionError, parse
    from fusion_core.analysis.drives import drives_in

    if math.isnan(min_duration + join):
        raise UserError("--min-duration and --join need a number of seconds.")
    tree, stretch, drives = parse(where), Stretch(from_s, to_s), drives_in(inputs, vehicle)
    typos, durations_s, failed = _Typos(), [], 0
    for drive in drives:
        try:
            search = Search(tree, drive.path, profile_for([drive.path], drive.vehicle), stretch)
            found = search.stretches()
            typos.look_at(search, drive, is_alone=len(drives) == 1)
        except (UserError, OSError) as error:
            if isinstance(error, ConditionError) or len(drives) == 1:
                raise
            tell(f"error: {drive.path}: {str(error).removeprefix(f'{drive.path}: ')}")
            failed += 1
            continue
        for start_s, end_s in _joined(found, join):
            # A nanosecond's rounding must not lose a stretch of just that length.
            if (duration_s := round(end_s - start_s, 6)) >= min_duration:
                durations_s.append(duration_s)
                say(_line(drive, start_s, end_s))
    typos.conclude()
    searched = _counted(len(drives) - failed, "drive", "drives")
    if durations_s:
        count = _counted(len(durations_s), "stretch", "stretches")
        tell(f"Found {count} of {sum(durations_s):,.1f} s in all, in {searched}.")
    else:
        tell(f"Found no such stretch in {searched}.")
    if failed or not durations_s:
        raise typer.Exit(_ERROR_STATUS if failed else _NOT_FOUND_STATUS)


class _Typos:
    """Tells a name or a text that is misspelt from one that only some drives lack."""

    def __init__(self) -> None:
        self._searched = 0
        self._lacking: Counter[str] = Counter()
        self._problems: dict[str, str] = {}
        self._texts: defaultdict[tuple[str, str], set[str]] = defaultdict(set)

    def look_at(self, search: "Search", drive: "DriveFile", *, is_alone: bool) -> None:
        self._searched += 1
        for name in search.unknown_names():
            if name not in self._problems:
                if not (problem := search.why_unknown(name)):
                    continue
                self._problems[name] = f"In {drive.path}, {problem}"
                # At once, since the other drives may take hours.
                if not is_alone:
                    tell(f"warning: {self._problems[name]}")
            self._lacking[name] += 1
        for name, text, seen in search.texts_compared():
            self._texts[name, text] |= seen

    def conclude(self) -> None:
        """Raises UserError for a name that no drive has."""
        for name, count in self._lacking.items():
            if count == self._searched:
                hint = "For plugins' results, search the folder of `fusion evaluate --bags`."
                raise UserError(
                    self._problems[name] if count == 1 else f"No drive has {name}. {hint}"
                )
            tell(f"warning: {name} is missing from {count:,} of {self._searched:,} drives.")
        for (name, text), seen in self._texts.items():
            if text not in seen and get_close_matches(text, seen, cutoff=0.75):
                tell(f"warning: {name} is never '{text}'. {choices(text, sorted(seen))}")


def _joined(found: list[tuple[float, float]], pause_s: float) -> list[tuple[float, float]]:
    joined: list[tuple[float, float]] = []
    for start_s, end_s in found:
        goes_on = joined and round(start_s - joined[-1][1], 6) <= pause_s
        joined.append((joined.pop()[0] if goes_on else start_s, end_s))
    return joined


def _line(drive: "DriveFile", start_s: float, end_s: float) -> str:
    """The arguments for `fusion clip`, with the times rounded outward."""
    first_ms = math.floor(round(start_s * 1000, 6))
    last_ms = max(math.ceil(round(end_s * 1000, 6)), first_ms + 1)
    words = [str(drive.path), "--from", f"{first_ms / 1000:.3f}", "--to", f"{last_ms / 1000:.3f}"]
    return shlex.join(words + (["--vehicle", drive.vehicle] if drive.vehicle else []))


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"
