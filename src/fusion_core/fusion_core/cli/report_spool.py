"""Keeps reports on disk until a table's heading is known, since any may bring a new key."""

from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile

from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_KEYS
from fusion_core.errors import UserError
from fusion_core.wire.bundle import bundle
from fusion_core.wire.codec import Codec


class ReportSpool:
    """Reads the reports on entering, and then gives them again as often as is wanted."""

    def __init__(self, reports: Iterable[DataContainer]) -> None:
        self.keys: dict[str, None] = {}
        self._reports = reports
        self._codec = Codec()

    def __enter__(self) -> "ReportSpool":
        self._file = TemporaryFile(prefix="fusion-")
        try:
            for report in self._reports:
                self.keys.update(dict.fromkeys(report))
                if len(self.keys) > MAX_KEYS:
                    raise UserError(f"That would be over {MAX_KEYS} columns. Use --format jsonl.")
                self._file.write(bundle([self._codec.encode(report)]))
        except BaseException:
            self._file.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[DataContainer]:
        self._file.seek(0)
        while length := self._file.read(4):
            yield self._codec.decode(self._file.read(int.from_bytes(length, "little")))
