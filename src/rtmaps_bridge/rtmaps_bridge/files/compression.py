"""Opens a file that may be gzipped, as its name says."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from fusion_core import UserError
from fusion_core.adapters import Findings


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_suffix(path: Path) -> str:
    """Returns the suffix that names the format: `.asc` for drive.ASC and drive.asc.gz."""
    return (Path(path.stem) if is_gzipped(path) else path).suffix.lower()


@contextmanager
def unpacked(path: Path, findings: Findings) -> Iterator[tuple[BinaryIO, Callable[[], float]]]:
    """Opens a file, and gives its content and a function for the share that has been read."""
    size = path.stat().st_size or 1
    with path.open("rb") as file:

        def progress() -> float:
            return os.lseek(file.fileno(), 0, os.SEEK_CUR) / size

        if not is_gzipped(path):
            yield file, progress
            return
        try:
            with gzip.open(file) as content:
                yield cast(BinaryIO, content), progress
        except EOFError:
            findings.note(f"{path} is cut off. It is read as far as it goes.")
        except (gzip.BadGzipFile, zlib.error) as error:
            # Unlike a cut, this may have changed the bytes that were read before it.
            raise UserError(
                f"{path} is damaged, or not gzipped: {error}. Copy it again, or take .gz off its "
                "name if it is not packed."
            ) from None
