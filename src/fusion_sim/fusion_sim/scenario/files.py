"""Finds a scenario's files: a bundled one, a user's own, or OpenSCENARIO with its criteria."""

import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from fusion_core import UserError
from fusion_core.adapters import Document, choices, data_folder, existing_file
from fusion_sim.openscenario import xml_files

YAML_SUFFIXES = (".yaml", ".yml")
_OF_PROFILE = {"vehicle", "adapters", "plugins", "actuators", "results", "keep", "stamps", "store"}
_OF_SCENARIO = {"criteria", "duration", "openscenario"}
_PERMUTATIONS = re.compile(r"(.+)#(\d{1,9})(?:-(\d{1,9}))?", re.DOTALL)


def bundled() -> dict[str, Path]:
    """Returns the files of the scenarios that `all` stands for, by name."""
    return {path.stem: path for path in sorted(data_folder("scenarios").glob("*.yaml"))}


def find_scenario(name: str) -> Path:
    """Returns the file of a bundled scenario's name, or of a path. Raises UserError."""
    known = {path.stem: path for path in sorted(data_folder("scenarios").rglob("*.yaml"))}
    if name in known:
        return known[name]
    try:
        return existing_file(name)
    except ValueError as error:
        folder = "That is a folder. " if os.path.isdir(name) else ""
        raise UserError(
            f"No scenario '{name}': {error}. {folder}Give a file, or the name of a bundled "
            f"scenario. {choices(name, known)}"
        ) from None


def split_permutations(name: str) -> tuple[str, range | None]:
    """Splits FILE#7 or FILE#1-20 into the file and the numbers that it asks for."""
    match = None if os.path.isfile(name) else _PERMUTATIONS.fullmatch(name)
    if not match:
        return name, None
    return match[1], range(int(match[2]), int(match[3] or match[2]) + 1)


def is_scenario(path: Path) -> bool:
    """Tells a scenario's file, even a faulty one, from a profile, a catalog or other files."""
    if not path.is_file():
        return False
    if xml_files.is_openscenario(path):
        return not xml_files.is_catalog(path)
    if path.suffix.lower() not in YAML_SUFFIXES:
        return False
    if _openscenario_beside(path):
        # Whatever it says, or a misspelt key would leave its criteria out without a word.
        return not _is_profile(path)
    try:
        return not _OF_SCENARIO.isdisjoint(Document(path, "scenario", find_scenario).data)
    except UserError:
        keys = "|".join([*_OF_SCENARIO, "traffic"]).encode()
        return bool(re.search(rb"^(\xef\xbb\xbf)?(%b):" % keys, path.read_bytes(), re.MULTILINE))


def read_document(path: Path) -> tuple[Document, Path]:
    """Returns what a scenario's files say, and the one that stands for it. Raises UserError.

    For an OpenSCENARIO file that is what lies beside it, or beside the scenario that it varies.
    """
    if not xml_files.is_openscenario(path):
        document = Document(path, "scenario", find_scenario)
        main = _openscenario_beside(path)
        if not main or "openscenario" in document.data or _stands_alone(document):
            return document, document.path
        path = main
    else:
        own = (each for each in _documents_beside(path) if not _stands_alone(each))
        document = next(own, Document(path, "scenario", find_scenario, {}))
    document.data["openscenario"] = str(path.absolute())
    return document, path.absolute()


def remarks_on(path: Path) -> Iterator[str]:
    """Names the files beside an OpenSCENARIO file that have no say in its run."""
    beside = _documents_beside(path) if xml_files.is_openscenario(path) else ()
    for each in takewhile(_stands_alone, beside):
        yield (
            f"{each.path.name} has a road or traffic, so it is a scenario of its own, and its "
            "criteria do not apply here."
        )


def _stands_alone(document: Document) -> bool:
    """Whether it is a whole scenario, which only shares its name with an OpenSCENARIO file."""
    keys = document.data.keys()
    return keys & _OF_SCENARIO == {"criteria", "duration"} and bool(keys & {"road", "traffic"})


def _is_profile(path: Path) -> bool:
    try:
        keys = Document(path).data.keys()
    except UserError:
        return False
    return bool(keys & _OF_PROFILE) and not keys & _OF_SCENARIO


def _documents_beside(path: Path) -> Iterator[Document]:
    """A distribution's own comes before that of the scenario that it varies."""
    for each in dict.fromkeys([path, xml_files.base_of(path)]):
        if beside := _yaml_beside(each):
            yield Document(beside, "scenario", find_scenario)


def _openscenario_beside(path: Path) -> Path | None:
    return next(filter(Path.is_file, map(path.with_suffix, xml_files.SUFFIXES)), None)


def _yaml_beside(path: Path) -> Path | None:
    for each in map(path.with_suffix, YAML_SUFFIXES):
        try:
            # By opening it, so that an evaluation's cache learns of one that is not there yet.
            each.open().close()
        except OSError:
            continue
        if is_scenario(each):
            return each
    return None
