"""The cache on disk: files named by digests, of which the longest unused go first."""

import hashlib
import json
import os
import re
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import zstandard
from pydantic import ByteSize, TypeAdapter

from fusion_core.analysis.record import Record
from fusion_core.errors import UserError
from fusion_core.installation import cache_folder

R = TypeVar("R", bound=Record)

DEFAULT_BYTES = 10 * 2**30
_OURS = re.compile(r"[0-9a-f]{40}(\.\w+)?")
_SCRATCH = "scratch"
# No run takes this long, so one that was killed has left it.
_ABANDONED_S = 7 * 86_400


def digest_of(*facts: object) -> str:
    """A key for these facts. What JSON cannot say counts by its repr."""
    return hashlib.sha256(json.dumps(facts, default=repr).encode()).hexdigest()[:40]


@dataclass(frozen=True)
class CacheFolder:
    """Any number of processes may share it. What is missing or damaged reads as None."""

    path: Path
    max_bytes: int = DEFAULT_BYTES

    @property
    def scratch(self) -> Path:
        """Where runs write the files that they may then hand over."""
        return self.path / _SCRATCH

    def file(self, key: str) -> Path:
        return self.path / key[:2] / key

    def has(self, key: str) -> bool:
        """Whether the file is there. It then counts as used."""
        try:
            os.utime(self.file(key))
        except OSError:
            return self.file(key).is_file()
        return True

    def read(self, key: str) -> bytes | None:
        with suppress(OSError, zstandard.ZstdError, MemoryError):
            return zstandard.decompress(self.file(key).read_bytes()) if self.has(key) else None
        return None

    def write(self, key: str, content: bytes) -> None:
        draft = self.file(key).with_suffix(f".{secrets.token_hex(4)}")
        with suppress(OSError):
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(zstandard.ZstdCompressor(1, write_checksum=True).compress(content))
            draft.replace(self.file(key))

    def get(self, key: str, kind: type[R]) -> R | None:
        with suppress(ValueError):
            return kind.model_validate_json(self.read(key) or b"")
        return None

    def put(self, key: str, record: Record) -> None:
        # A file's name may not be Unicode.
        with suppress(ValueError):
            self.write(key, record.model_dump_json().encode())

    def take_over(self, file: Path) -> None:
        """Moves in a file of the scratch folder that is named by its digest."""
        with suppress(OSError):
            self.file(file.name).parent.mkdir(exist_ok=True)
            file.replace(self.file(file.name))

    def trim(self) -> None:
        """Brings it within its size. It removes no file that it has not written itself."""
        files = []
        for file in self.path.glob("[0-9a-f][0-9a-f]/*"):
            with suppress(OSError):
                if _OURS.fullmatch(file.name):
                    files.append(((status := file.stat()).st_mtime_ns, _on_disk(status), file))
        over = sum(size for _, size, _ in files) - self.max_bytes
        for _, size, file in sorted(files):
            if over <= 0:
                break
            with suppress(OSError):
                file.unlink()
            over -= size
        for folder in self.scratch.glob("run-*"):
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > _ABANDONED_S:
                    shutil.rmtree(folder)


def default_cache() -> CacheFolder:
    """The user's cache, as FUSION_CACHE and FUSION_CACHE_SIZE have it. Raises UserError."""
    size = os.environ.get("FUSION_CACHE_SIZE")
    try:
        max_bytes = int(TypeAdapter(ByteSize).validate_python(size)) if size else DEFAULT_BYTES
    except ValueError:
        raise UserError(f"FUSION_CACHE_SIZE is '{size}'. Give a size, like '20 GB'.") from None
    return CacheFolder(cache_folder(), max_bytes)


def _on_disk(status: os.stat_result) -> int:
    return max(status.st_size, 512 * getattr(status, "st_blocks", 0))
