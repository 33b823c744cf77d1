"""Reads Vector's .blf logs through python-can."""

from collections.abc import Iterator

from rtmaps_bridge.can.frame import Frame, from_python_can
from rtmaps_bridge.can.logs.log import BinaryLog
from rtmaps_bridge.files.compression import is_gzipped, unpacked

# A frame from before the trigger has a negative time, which python-can reads without its sign.
# These are 2^64 of the two units that a time can have.
_WRAP_S, _COARSE_WRAP_S = 2**64 / 1e9, 2**64 / 1e5
_FRAMES_BETWEEN_PROGRESS = 1024


class Blf(BinaryLog):
    """A Vector binary log, including its frames from before the trigger."""

    def frames(self) -> Iterator[Frame]:
        from can.io import BLFReader

        with unpacked(self.path, self.findings) as (file, progress):
            reader = BLFReader(file)
            start_s = reader.start_timestamp
            self.is_local_time = bool(start_s)
            for self.number, message in enumerate(reader, 1):
                if self.number % _FRAMES_BETWEEN_PROGRESS == 0:
                    self.progress = progress()
                if message.timestamp > _WRAP_S / 2:
                    message.timestamp = self._before_start(message.timestamp)
                # python-can counts from 0.
                channel = str(int(str(message.channel)) + 1)
                if frame := from_python_can(message, channel, self.findings):
                    yield frame
            if not is_gzipped(self.path) and reader.file_size != self.path.stat().st_size:
                self.note_cut()

    def _before_start(self, seconds: float) -> float:
        if seconds < _COARSE_WRAP_S / 2:
            return seconds - _WRAP_S
        self.findings.note(
            f"{self.path} has frames from before its start, whose times python-can gives only to "
            "0.05 s. Export it as .asc for exact ones."
        )
        return seconds - _COARSE_WRAP_S
