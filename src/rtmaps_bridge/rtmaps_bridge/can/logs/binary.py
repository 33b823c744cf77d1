"""Reads .blf and .mf4 logs through python-can."""

import gc
import sys
from abc import abstractmethod
from collections.abc import Iterator
from datetime import timezone
from importlib.util import find_spec
from typing import Any, BinaryIO

from fusion_core import UserError
from rtmaps_bridge.can.frame import Frame, from_python_can
from rtmaps_bridge.can.logs.log import Log


class BinaryLog(Log):
    @abstractmethod
    def messages(self) -> Iterator[Any]:
        """python-can's, with each channel numbered as the file does."""

    def __iter__(self) -> Iterator[Frame]:
        try:
            for message in self.messages():
                self.number += 1
                channel = "1" if message.channel is None else str(message.channel)
                if frame := from_python_can(message, channel, self.findings):
                    yield frame
        except UserError:
            raise
        except Exception as error:  # What a damaged file raises depends on where it is damaged.
            if not self.number:
                raise UserError(
                    f"{self.path} is damaged, or no log of its kind: {error!r}"
                ) from None
            self.note_cut()

    def note_cut(self) -> None:
        self.findings.note(f"{self.path} is cut off or damaged after frame {self.number:,}.")


class Blf(BinaryLog):
    def messages(self) -> Iterator[Any]:
        from can.io import BLFReader

        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            reader = BLFReader(file)
            for message in reader:
                self.progress = file.tell() / size
                # python-can counts from 0.
                message.channel = int(str(message.channel)) + 1
                yield message
        if reader.file_size != size:
            self.note_cut()


class Mf4(BinaryLog):
    def messages(self) -> Iterator[Any]:
        if not find_spec("asammdf"):
            raise UserError(f"{self.path} needs the library asammdf: pip install asammdf")
        with self.path.open("rb") as file:
            reader = _open_mf4(file)
            mdf = reader._mdf
            # python-can takes a time without a zone for this machine's local time.
            start = mdf.header.start_time
            shift_s = (
                0.0
                if start.tzinfo
                else start.replace(tzinfo=timezone.utc).timestamp() - start.timestamp()
            )
            total = sum(group.channel_group.cycles_nr for group in mdf.groups)
            try:
                for message in reader:
                    self.progress = self.number / total
                    message.timestamp += shift_s
                    yield message
            finally:
                reader.stop()


def _open_mf4(file: BinaryIO) -> Any:
    from can.io import MF4Reader

    # asammdf's half-made object would print a traceback of its own when it is collected.
    hook, sys.unraisablehook = sys.unraisablehook, lambda unraisable: None
    try:
        try:
            return MF4Reader(file)
        except Exception as error:
            problem = str(error)
        gc.collect()
    finally:
        sys.unraisablehook = hook
    raise ValueError(problem)
