"""Reads what must be known of an OpenSCENARIO file before esmini is given it."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fusion_core import UserError

SUFFIXES = (".xosc", ".XOSC")
_MAX_BYTES = 2**28


def is_openscenario(path: Path) -> bool:
    return path.suffix.lower() == SUFFIXES[0]


def read_xml(path: Path, root_tag: str = "OpenSCENARIO") -> Element:
    """Raises UserError."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UserError(f"{path}: such a file may have {_MAX_BYTES >> 20} MiB at most.")
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"{path}: this is not well-formed XML: {error}.") from None
    for each in root.iter():
        each.tag = each.tag.rpartition("}")[2]
    if root.tag.lower() != root_tag.lower():
        raise UserError(f"{path}: this is no {root_tag} file, but begins with <{root.tag}>.")
    return root


def is_catalog(path: Path) -> bool:
    """Whether a file only serves others. A damaged one does not, so that its run says so."""
    try:
        return read_xml(path).find("Catalog") is not None
    except UserError:
        return False


def base_of(path: Path) -> Path:
    """Returns the scenario that a distribution varies, or else the file. Raises UserError."""
    named = read_xml(path).find("ParameterValueDistribution/ScenarioFile")
    if named is None:
        return path
    base = path.parent / named.get("filepath", "").replace("\\", "/")
    if not base.is_file():
        raise UserError(f"{path}: there is no ScenarioFile {base}.")
    return base.resolve()
