"""Finds the drives in folders: each recording and scenario, with the profile beside it."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fusion_core import discovery
from fusion_core.adapters.simulator import SIMULATED_PROFILE, Case, Simulator, make_simulator
from fusion_core.bags import bag_files, parts
from fusion_core.bags.notes import profile_in
from fusion_core.errors import UserError
from fusion_core.profile.document import Document, bundled_profiles
from fusion_core.profile.model import Sections
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")

# A folder with this file holds an evaluation, whose tables and bags are no drives.
EVALUATION_FILE, BAGS, WORST = "evaluation.json", "runs", "worst"
_OF_EVALUATION = (BAGS, WORST, "runs.csv", "events.csv", "changes.csv")
_COMMON_PROFILES = ("vehicle.yaml", "vehicle.yml")
# Most such files in a folder of drives are notes, or the truth.
_TABLES, _TEXT = (".csv", ".tsv"), ".txt"
_OF_SCENARIOS = (".yaml", ".yml", ".xosc")
_MAX_NAMED = 5


class DriveFile(NamedTuple):
    """One recording or scenario."""

    name: str
    """Its path from the folder that was given, which stays the same wherever that is."""
    path: Path
    vehicle: str | None
    """The profile that was given, or lies beside it. None leaves it to the bag, or the default."""
    case: Case | None = None
    """For a scenario."""

    @property
    def is_scenario(self) -> bool:
        return self.case is not None

    @property
    def suffix(self) -> str:
        return self.case.suffix if self.case else ""


def drives_in(
    paths: Sequence[Path], vehicle: str | None = None, *, scenarios: bool = False
) -> list[DriveFile]:
    """Lists what is named, and what lies in the named folders at any depth. Raises UserError.

    With `scenarios`, those count too, and a bundled one may be named, or `all`.
    """
    search = _Search(vehicle, make_simulator(Profile(SIMULATED_PROFILE)) if scenarios else None)
    resolved = cache(Path.resolve)
    found = (each for path in paths for each in search.of(path))
    drives = list({(resolved(each.path), each.suffix): each for each in found}.values())
    if search.left_out:
        named = ", ".join(map(str, search.left_out[:_MAX_NAMED]))
        more = len(search.left_out[_MAX_NAMED:])
        log.info(
            "Not taken for drives: %s%s. To run one, name it.",
            named,
            f" and {more} more" if more else "",
        )
    counts = Counter(each.name for each in drives)
    return [
        e._replace(name=e.path.as_posix() + e.suffix) if counts[e.name] > 1 else e for e in drives
    ]


def settled_vehicle(vehicle: str | None) -> str | None:
    """A profile's name or file in a form that holds in any folder. Raises UserError."""
    if not vehicle or vehicle in bundled_profiles():
        return vehicle
    return os.path.abspath(Profile(vehicle).document.path)


def profile_beside(recordings: Sequence[Path]) -> str | None:
    """The profile that lies beside the first, as `drives_in` finds it, unless that carries one."""
    path = bag_files.bag_at(recordings[0])
    return None if _carries_profile(path) else _beside(path, path)


class _Search:
    """Goes through what the user has named."""

    def __init__(self, vehicle: str | None, simulator: Simulator | None) -> None:
        self.left_out: list[Path] = []
        self._vehicle = vehicle
        self._simulator = simulator
        self._reads_tables = cache(_reads_tables)

    def of(self, path: Path) -> list[DriveFile]:
        path = bag_files.bag_at(path)
        name = Path(os.path.abspath(path)).name
        if path.is_dir():
            found = list(self._in_folder(path, name, path, frozenset()))
            if not found:
                kinds = "recording or scenario" if self._simulator else "recording"
                raise UserError(f"There is no {kinds} in {path}.")
            return found
        if self._simulator and "#" in name and not path.exists():
            cases = self._simulator.cases(str(path))
            return self._of_cases(cases, name, cases[0].path)
        # A name may end in a shift of its clock, such as @-2h.
        if path.exists() or path.with_name(path.name.rpartition("@")[0] or path.name).exists():
            is_named = bool(self._simulator) and path.suffix.lower() in _OF_SCENARIOS
            if is_named or self._is_scenario(path):
                return self._scenarios(path, name, path)
            return [self._drive(path, name, path)]
        if self._simulator and len(path.parts) == 1 and not path.suffix:
            names = self._simulator.scenarios() if name == "all" else [name]
            try:
                cases = [case for each in names for case in self._simulator.cases(each)]
            except UserError as error:
                raise UserError(f"There is no file or folder {path}. {error}") from None
            return [DriveFile(each.path.stem, each.path, self._vehicle, each) for each in cases]
        raise UserError(f"There is no file or folder {path}.")

    def _in_folder(
        self, folder: Path, name: str, top: Path, above: frozenset[Path]
    ) -> Iterator[DriveFile]:
        # A link may lead back up.
        if folder.resolve() in above:
            return
        try:
            entries = sorted(folder.iterdir(), key=bag_files.in_order)
        except OSError:
            # Its run will say why it cannot be read.
            yield DriveFile(name, folder, self._vehicle)
            return
        is_drive = _is_one_recording(folder)
        if is_drive:
            yield self._drive(folder, name, top)
            # The folder stands for the first of its parts that has input.
            no_drives = set(parts.all_parts(folder)).difference(parts.drives(folder)[1:])
            entries = [each for each in entries if each not in no_drives]
        if (folder / EVALUATION_FILE).exists():
            # Its bags count if it is the folder that was named.
            entries = [e for e in entries if e.name not in _OF_EVALUATION[0 if above else 1 :]]
        for each in entries:
            inner = f"{name}/{each.name}"
            if each.name.startswith("."):
                continue
            if each.is_dir():
                yield from self._in_folder(each, inner, top, above | {folder.resolve()})
            elif is_drive:
                continue
            elif self._is_scenario(each):
                yield from self._scenarios(each, inner, top)
            elif _is_recording(each):
                drive, kind = self._drive(each, inner, top), each.name.lower().removesuffix(".gz")
                if kind.endswith(_TEXT) or (
                    kind.endswith(_TABLES) and not self._reads_tables(drive.vehicle)
                ):
                    self.left_out.append(each)
                else:
                    yield drive

    def _is_scenario(self, path: Path) -> bool:
        return self._simulator is not None and self._simulator.recognises(path)

    def _drive(self, path: Path, name: str, top: Path) -> DriveFile:
        vehicle = self._vehicle
        if not vehicle and not _carries_profile(path):
            vehicle = _beside(path, top)
        return DriveFile(name, path, vehicle)

    def _scenarios(self, path: Path, name: str, top: Path) -> list[DriveFile]:
        assert self._simulator
        try:
            cases = self._simulator.cases(os.path.abspath(path))
        except UserError:  # Its run will say what is wrong with it.
            cases = [Case(Path(os.path.abspath(path)))]
        return self._of_cases(cases, name, top)

    def _of_cases(self, cases: Sequence[Case], name: str, top: Path) -> list[DriveFile]:
        """They are of one file, which may be another than the one that was named."""
        path, folder = cases[0].path, "".join(name.rpartition("/")[:2])
        vehicle = self._vehicle or _beside(path, top, self._is_scenario)
        return [DriveFile(f"{folder}{path.name}{e.suffix}", path, vehicle, e) for e in cases]


def _beside(
    path: Path, top: Path, is_scenario: Callable[[Path], bool] = lambda _: False
) -> str | None:
    profiles = filter(_is_profile, _places_beside(path, top))
    return next(
        (str(e) for e in profiles if e.name in _COMMON_PROFILES or not is_scenario(e)), None
    )


def _is_profile(file: Path) -> bool:
    """Even a faulty one. A file that is named after a drive may be its notes, or a scenario."""
    if not file.is_file() or file.name in _COMMON_PROFILES:
        return file.is_file()
    try:
        keys = Document(file).data.keys()
    except UserError:
        return bool(re.search(rb"extends:|adapters:|sensors:|plugins:", file.read_bytes()))
    return bool(keys & Sections.model_fields.keys()) and "criteria" not in keys


def _places_beside(path: Path, top: Path) -> Iterator[Path]:
    """Where a drive's profile may lie, nearest first, up to the folder that holds `top`."""
    path, top = Path(os.path.abspath(path)), Path(os.path.abspath(top))
    for stem in dict.fromkeys((path.stem, path.name.partition(".")[0])):
        yield from (own for s in (".yaml", ".yml") if (own := path.parent / (stem + s)) != path)
    for folder in (path, *path.parents):
        yield from (folder / name for name in _COMMON_PROFILES)
        if folder == top.parent:
            return


def _is_one_recording(folder: Path) -> bool:
    """Without metadata, storage files are one bag only if they are named as a recorder does."""
    if bag_files.metadata_file(folder):
        return True
    if files := bag_files.storage_files(folder):
        numbered = re.compile(rf"{re.escape(folder.resolve().name)}(_\d+)?\.")
        return all(numbered.match(each.name) for each in files)
    # An RTMaps recording's folder is found by its .rec file, so that others may lie beside that.
    return _is_recording(folder) and not any(map(_is_recording, folder.iterdir()))


def _is_recording(path: Path) -> bool:
    kinds = discovery.installed(discovery.RECORDINGS)
    return any(discovery.load(discovery.RECORDINGS, kind).recognises(path) for kind in kinds)


def _carries_profile(path: Path) -> bool:
    with suppress(UserError, OSError):
        return profile_in(path)[1] is not None
    return False


def _reads_tables(vehicle: str | None) -> bool:
    try:
        return bool(vehicle) and any(
            each.type == "table" for each in Profile(vehicle or "").adapters.values()
        )
    except UserError:
        # Its run will say what is wrong with the profile.
        return True
