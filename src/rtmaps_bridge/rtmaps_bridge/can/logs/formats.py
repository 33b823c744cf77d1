"""Chooses a log's reader by the file's name."""

from pathlib import Path

from fusion_core.adapters import Findings
from rtmaps_bridge.can.logs.asc import Asc
from rtmaps_bridge.can.logs.blf import Blf
from rtmaps_bridge.can.logs.candump import Candump
from rtmaps_bridge.can.logs.log import Log
from rtmaps_bridge.can.logs.mf4 import Mf4
from rtmaps_bridge.can.logs.trc import Trc
from rtmaps_bridge.files.compression import format_suffix

FORMATS: dict[str, type[Log]] = {
    ".log": Candump,
    ".txt": Candump,
    ".candump": Candump,
    ".asc": Asc,
    ".trc": Trc,
    ".blf": Blf,
    ".mf4": Mf4,
}


def is_log(path: Path) -> bool:
    return path.is_file() and format_suffix(path) in FORMATS


def open_log(path: Path, findings: Findings) -> Log:
    """Returns a reader for the format that the file's suffix names."""
    return FORMATS[format_suffix(path)](path, findings)
