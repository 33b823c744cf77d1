"""Writes a replay's output folder so that it changes only once the new result is complete."""

import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from fusion_core.bags.bag_files import METADATA
from fusion_core.errors import UserError

BAG_NAME = "replay"
REPORT_NAME = "report.html"
RESULT_FILES = (f"{BAG_NAME}.mcap", REPORT_NAME, METADATA)
_UNFINISHED = ".unfinished-"


def check_out_folder(folder: Path, inputs: Sequence[Path], overwrite: bool) -> None:
    """Raises UserError if a result must not go there."""
    replaced = {(folder / name).resolve() for name in ("", *RESULT_FILES)}
    if any(path.resolve() in replaced for path in inputs):
        raise UserError(f"{folder} holds an input of this replay. Give another --out.")
    _check_free(folder, overwrite)


@contextmanager
def out_folder(folder: Path, inputs: Sequence[Path], overwrite: bool) -> Iterator[Path]:
    """Gives a path at which to build the result, and moves the result into `folder` afterwards."""
    check_out_folder(folder, inputs, overwrite)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _remove_abandoned(folder)
        with _locked(folder / f"{_UNFINISHED}{secrets.token_hex(4)}") as scratch:
            scratch.mkdir()
            yield scratch / BAG_NAME
            # Another replay may have finished there meanwhile.
            _check_free(folder, overwrite)
            _move_in(scratch, folder)
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # Only if it is still empty.


@contextmanager
def _locked(scratch: Path) -> Iterator[Path]:
    """Locks a scratch folder, and removes it afterwards. Raises Timeout if a run is using it."""
    lock = FileLock(scratch.with_suffix(".lock"))
    lock.acquire(blocking=False)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


def _remove_abandoned(folder: Path) -> None:
    for name in {each.stem for each in folder.glob(f"{_UNFINISHED}*")}:
        with suppress(Timeout, OSError), _locked(folder / name):
            pass


def _move_in(scratch: Path, folder: Path) -> None:
    try:
        for name in RESULT_FILES:
            (scratch / BAG_NAME / name).replace(folder / name)
    except PermissionError as error:  # Windows replaces no file that a viewer has open.
        kept = (scratch / BAG_NAME).rename(folder / scratch.name.replace(_UNFINISHED, "new-"))
        raise UserError(f"{error}. The new result is in {kept}.") from None


def _check_free(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. --out needs a folder.")
    present = [name for name in RESULT_FILES if (folder / name).exists()]
    if present and RESULT_FILES[0] not in present:
        raise UserError(f"{folder} has a {present[0]} that no replay wrote. Give another --out.")
    if present and not overwrite:
        raise UserError(f"{folder} holds an earlier result. Give another --out, or --overwrite.")
