"""A replay's folder, which changes only once the new result is whole."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fusion_core.errors import UserError
from fusion_core.recordings.mending import METADATA

BAG_NAME = "replay"
REPORT_NAME = "report.html"
_FILES = (f"{BAG_NAME}.mcap", REPORT_NAME, METADATA)


@contextmanager
def out_folder(folder: Path, inputs: Sequence[Path], overwrite: bool) -> Iterator[Path]:
    """Gives a path at which to build the result, and moves the result into `folder` afterwards."""
    replaced = {(folder / name).resolve() for name in ("", *_FILES)}
    if any(path.resolve() in replaced for path in inputs):
        raise UserError(f"{folder} holds an input of this replay. Give another --out.")
    _check_free(folder, overwrite)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=folder))
    try:
        yield scratch / BAG_NAME
        # Another replay may have finished there meanwhile.
        _check_free(folder, overwrite)
        try:
            for name in _FILES:
                (scratch / BAG_NAME / name).replace(folder / name)
        except PermissionError as error:  # Windows replaces no file that a viewer has open.
            kept = (scratch / BAG_NAME).rename(folder / scratch.name.replace(".unfinished", "new"))
            raise UserError(f"{error}. The new result is in {kept}.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # Only if it is still empty.


def _check_free(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. --out needs a folder.")
    present = [name for name in _FILES if (folder / name).exists()]
    if present and _FILES[0] not in present:
        raise UserError(f"{folder} has a {present[0]} that no replay wrote. Give another --out.")
    if present and not overwrite:
        raise UserError(f"{folder} holds an earlier result. Give another --out, or --overwrite.")
