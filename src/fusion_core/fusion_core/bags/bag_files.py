"""Finds the files that a bag consists of, and reads its metadata.yaml."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

METADATA = "metadata.yaml"
STORAGE_SUFFIXES = (".mcap", ".db3")
_ROS1_SUFFIXES = (".bag", ".active")
_ZSTD_SUFFIXES = (".zstd", ".zst")


@dataclass
class Metadata:
    """The parts of metadata.yaml that are used. For the rest, the storage files know better."""

    files: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    custom_data: dict[str, str] = field(default_factory=dict)


def is_bag(path: Path) -> bool:
    """Tells by names alone whether a path is a bag's folder, storage file or metadata.yaml."""
    if path.is_dir():
        return bool(metadata_file(path) or storage_files(path))
    return kind_of(path) in (*STORAGE_SUFFIXES, *_ROS1_SUFFIXES) or path.name.lower() == METADATA


def bag_at(path: Path) -> Path:
    """Gives the bag that a path means: metadata.yaml stands for its folder."""
    return path.parent if path.name.lower() == METADATA else path


def is_compressed(file: Path) -> bool:
    return file.suffix.lower() in _ZSTD_SUFFIXES


def plain_name(file: Path) -> str:
    """Gives a file's name in lower case, and without the suffix of its compression."""
    return (file.stem if is_compressed(file) else file.name).lower()


def kind_of(file: Path) -> str:
    """Gives the suffix that says a file's format, such as '.mcap' for 'a.MCAP.zstd'."""
    return Path(plain_name(file)).suffix


def storage_files(folder: Path) -> list[Path]:
    """Lists a folder's MCAP and SQLite files, in the order of their numbers."""
    # macOS keeps a file's attributes in one whose name starts so.
    files = [
        each
        for each in folder.iterdir()
        if kind_of(each) in STORAGE_SUFFIXES and each.is_file() and not each.name.startswith("._")
    ]
    # rosbag2 removes a file once it is compressed. While both are there, the plain one is whole.
    plain = {each.name for each in files}
    return sorted((f for f in files if not (is_compressed(f) and f.stem in plain)), key=in_order)


def in_order(file: Path) -> list[str | int]:
    """Gives a key that sorts file names by their numbers, so that bag_10 follows bag_9."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name)]


def metadata_file(folder: Path) -> Path | None:
    return next((each for each in sorted(folder.iterdir()) if each.name.lower() == METADATA), None)


def read_metadata(folder: Path) -> Metadata | None:
    """Reads a folder's metadata.yaml, if it has one. Raises ValueError if that is damaged."""
    file = metadata_file(folder)
    if file is None or not file.stat().st_size:
        return None
    try:
        tree = YAML(typ="safe").load(file.read_bytes())["rosbag2_bagfile_information"]
        metadata = Metadata([PureWindowsPath(each).name for each in tree["relative_file_paths"]])
        for each in tree["topics_with_message_count"] or ():
            metadata.counts[str(each["topic_metadata"]["name"])] += int(each["message_count"])
        metadata.custom_data = {str(k): str(v) for k, v in (tree.get("custom_data") or {}).items()}
    except (YAMLError, LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise ValueError(f"{file} is damaged") from None
    return metadata
