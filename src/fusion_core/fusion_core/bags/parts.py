"""Names the bags that a live recording consists of, since a bag's time cannot go back.

The first lap is in the recording's folder, and later ones are in `part_2` and so on. A lap without
input, as while `ros2 bag play --clock --delay 5` waits, lies in `waiting_1` and so on within the
folder of the lap that follows it. Older recordings have such a lap as a part of its own.
"""

from itertools import count
from pathlib import Path

from fusion_core.bags import bag_files
from fusion_core.bags.mcap_storage import McapStorage
from fusion_core.bags.notes import FORMAT_KEY, notes_in
from fusion_core.data import topics

_PART, _WAITING = "part_", "waiting_"


def is_part(folder: Path) -> bool:
    """Tells whether a folder is one of a recording's bags, and not the recording."""
    return folder.name.startswith((_PART, _WAITING)) and bag_files.is_bag(folder.parent)


def _later_parts(folder: Path) -> list[Path]:
    return _numbered(folder, _PART)


def all_parts(folder: Path) -> list[Path]:
    """Lists a recording's bags in the order in which they were written."""
    parts = folder, *_later_parts(folder)
    return [each for part in parts for each in (*_numbered(part, _WAITING), part)]


def drives(path: Path) -> list[Path]:
    """Lists a recording's parts that have input, or all if none has. Any other bag is one."""
    later = _later_parts(path)
    if not later or FORMAT_KEY not in notes_in(path):
        return [path, *later]
    return list(filter(_has_input, (path, *later))) or [path, *later]


def next_part(folder: Path) -> Path:
    """Gives the folder for a recording's next bag."""
    return _unused(folder, _PART, 2) if any(folder.iterdir()) else folder


def set_aside(part: Path) -> None:
    """Moves a closed bag without input out of the way of the next lap."""
    files = [*bag_files.storage_files(part), part / bag_files.METADATA]
    aside = _unused(part, _WAITING, 1)
    aside.mkdir()
    for file in files:
        file.rename(aside / file.name)


def _numbered(folder: Path, prefix: str) -> list[Path]:
    found = (each for each in folder.glob(f"{prefix}*") if each.is_dir() and bag_files.is_bag(each))
    return sorted(found, key=bag_files.in_order)


def _unused(folder: Path, prefix: str, first: int) -> Path:
    return next(each for n in count(first) if not (each := folder / f"{prefix}{n}").exists())


def _has_input(part: Path) -> bool:
    """A bag that is damaged or packed may have some, so it is not passed over."""
    files = bag_files.storage_files(part)
    if len(files) != 1 or files[0].suffix != ".mcap":
        return True
    storage = McapStorage(files[0])
    is_sound = storage.count and not storage.damaged
    return not is_sound or any(c.count and c.topic == topics.DATA for c in storage.channels)
