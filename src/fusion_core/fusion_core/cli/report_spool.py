"""Keeps reports on disk until a table's heading is known, since any may bring a new key."""

from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile

from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_KEYS
from fusion_core.data.origin import UNSENT
from fusion_core.errors import UserError
from fusion_core.wire.bundle import bundle
from fusion_core.wire.codec import Codec


class ReportSpool:
    """Writes reports to a temporary file as they pass through `keep`, and then gives them again."""

    def __enter__(self) -> "ReportSpool":
        self._codec = Codec()
        self._file = TemporaryFile(prefix="fusion-")
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def keep(self, reports: Iterable[DataContainer]) -> Iterator[DataContainer]:
        """Raises UserError if they have more keys than a table should have columns."""
        keys: set[str] = set()
        for report in reports:
            keys.update(report)
            if len(keys) > MAX_KEYS:
                raise UserError(f"That would be over {MAX_KEYS} columns. Use --format jsonl.")
            self._file.write(bundle([self._codec.encode(report, UNSENT)]))
            yield report

    def __iter__(self) -> Iterator[DataContainer]:
        self._file.seek(0)
        while length := self._file.read(4):
            yield self._codec.decode(self._file.read(int.from_bytes(length, "little")))
