"""Writes one log of step notes, and sends it in batches."""

import json
import mmap
import secrets
import threading
from base64 import b64encode
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from fusion_core.data.container import DataContainer
from fusion_core.engine.loading.code_digest import framework_digest
from fusion_core.engine.steps.format import WRITTEN_OUT, Batch, Entry, identity, packer
from fusion_core.observers import Observers
from fusion_core.profile.carried import describe
from fusion_core.profile.profile import Profile
from fusion_core.wire.codec import Codec

# Shorter than the recorder keeps a report waiting, so that no result is written before its step.
SEND_EVERY_S = 0.2
NOTES = "the notes of the steps"
# Several seconds of a busy truck's notes. A page that is full is sent at once.
_PAGE_BYTES = 2**18


class LogSetup(NamedTuple):
    """What the logs of one process share."""

    name: str
    profile: Profile
    send: Callable[[DataContainer], None]
    is_recorded: Callable[[DataContainer], bool]
    """Whether a recorder gets this very report. Others are written out in the log."""
    observers: Observers
    folder: Path | None
    """For the pages. Without it, a killed process loses its last notes."""


class StepLog:
    """Takes notes from any thread that holds `lock`, which so gives them their order.

    A note is made before its effects leave the process. Until they are sent the notes lie in a
    page of shared memory, and if the process dies, its successor sends them.
    """

    def __init__(
        self, setup: LogSetup, part: str, lock: AbstractContextManager[object], **facts: object
    ) -> None:
        self._setup = setup
        self._name = f"{setup.name}.{part}"
        self._lock = lock
        self._id, self._batches = secrets.token_hex(4), 0
        self._pack = packer()
        self._time_ns = 0
        # For each sender: its number, and the sequence number and second last referred to.
        self._senders: dict[tuple[str, int, bool], tuple[int, int, int]] = {}
        self._codec = Codec()
        self._closed = threading.Event()
        file = setup.folder and setup.folder / f"{self._name}.steps"
        shared = file and setup.observers.call(NOTES, self._open_page, file)
        self._page: mmap.mmap = shared or mmap.mmap(-1, _PAGE_BYTES)
        self._start_page()
        profile: dict[str, object] = describe(setup.profile) | {"plugins": {}}
        facts |= {"part": part, "node": setup.name, "framework": framework_digest()}
        self.note_json(Entry.OPEN, facts | {"profile": profile})
        self._thread = threading.Thread(target=self._keep_sending, name="step notes", daemon=True)
        self._thread.start()

    def note(self, *numbers: int) -> None:
        """A line of whole numbers, in less time than `note_json`."""
        self._write((b"%d," * len(numbers) % numbers)[:-1] + b"\n")

    def note_json(self, *fields: object) -> None:
        self._write(json.dumps(fields, default=str)[1:-1].encode() + b"\n")

    def since_last(self, time_ns: int) -> int:
        """The time as it is written in the next line."""
        elapsed_ns, self._time_ns = time_ns - self._time_ns, time_ns
        return elapsed_ns

    def reference(self, report: DataContainer, *, is_own: bool = False) -> tuple[int, int, int]:
        """The report as it is written in the next line."""
        sender, sequence, second = identity(report)
        if not (is_own or self._setup.is_recorded(report)):
            self.note_json(Entry.REPORT, b64encode(self._codec.encode(report)).decode())
            return WRITTEN_OUT
        last = self._senders.get(sender)
        if last is None:
            last = len(self._senders), 0, 0
            self.note_json(Entry.SENDER, *sender)
        self._senders[sender] = last[0], sequence, second
        return last[0], sequence - last[1], second - last[2]

    def close(self) -> None:
        if self._closed.is_set():
            return
        self._closed.set()
        self._thread.join()
        with self._lock:
            self._send_page(is_last=True)
            self._page[0] = 0
            self._page.close()

    def _open_page(self, file: Path) -> mmap.mmap:
        if file.exists():
            self._send_what_was_left(file.read_bytes())
        with file.open("w+b") as stream:
            stream.write(bytes(_PAGE_BYTES))
            stream.flush()
            return mmap.mmap(stream.fileno(), _PAGE_BYTES)

    def _send_what_was_left(self, page: bytes) -> None:
        heading, *lines = page.partition(b"\0")[0].split(b"\n")
        if lines:
            log, number = json.loads(heading)
            self._send(Batch(log, number, True, packer()(b"\n".join(lines[:-1]))))

    def _start_page(self) -> None:
        page = self._page
        page[: page.tell()] = bytes(page.tell())
        page.seek(0)
        self._start = page.write(json.dumps([self._id, self._batches]).encode() + b"\n")

    def _write(self, line: bytes) -> None:
        try:
            self._page.write(line)
        except ValueError:  # It is full; or closed, and a plugin that did not stop goes on.
            if not self._page.closed:
                self._send_page(line)

    def _keep_sending(self) -> None:
        while not self._closed.wait(SEND_EVERY_S):
            with self._lock:
                if self._page.tell() > self._start:
                    self._send_page()

    def _send_page(self, more: bytes = b"", *, is_last: bool = False) -> None:
        lines = self._page[self._start : self._page.tell()] + more
        self._send(Batch(self._id, self._batches, is_last, self._pack(lines)))
        self._batches += 1
        self._start_page()

    def _send(self, batch: Batch) -> None:
        self._setup.observers.call(NOTES, lambda: self._setup.send(batch.as_report(self._name)))
