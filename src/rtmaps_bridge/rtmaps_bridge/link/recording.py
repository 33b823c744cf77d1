"""An RTMaps .rec file as a recording."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fusion_core.adapters import MAX_SENSORS, Arrival, Recording, RecordingSetup, choices
from rtmaps_bridge.link.adapter import RtmapsAdapter
from rtmaps_bridge.link.rec_file import METHODS, BinaryStream, Declaration, RecFile, Sample
from rtmaps_bridge.link.streams import StreamMapper

# A stream whose quickest sample is further than this from its time of issue has another clock.
_SAME_CLOCK_US = 1_000_000

_Reader = Callable[[Sample], list[Any]]


class RecRecording(Recording):
    """Yields a .rec file's samples as reports, with foreign clocks shifted onto its own."""

    description = "an RTMaps recording (.rec, or its folder)"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return (
            len(list(path.glob("*.rec"))) == 1 if path.is_dir() else path.suffix.lower() == ".rec"
        )

    def __init__(self, path: Path, setup: RecordingSetup) -> None:
        path = next(path.glob("*.rec")) if path.is_dir() else path
        super().__init__(path, setup)
        self._streams = [each.streams for each in setup.adapters if isinstance(each, RtmapsAdapter)]
        self._streams = self._streams or [StreamMapper(setup.profile, self.findings)]
        self._file = RecFile(path)
        # A first pass, since samples come before their stream's declaration.
        self._declared: dict[str, Declaration] = {}
        self._last_numbers: dict[str, int] = {}
        lowest_us: dict[str, list[int]] = {}
        for entry in self._file:
            if isinstance(entry, Declaration) and len(self._declared) < MAX_SENSORS:
                self._declared[entry.stream] = entry
            elif isinstance(entry, Sample) and (
                entry.stream in lowest_us or len(lowest_us) < MAX_SENSORS
            ):
                delay_us = entry.issue_us - entry.stamp_us
                lowest_us[entry.stream] = sorted([*lowest_us.get(entry.stream, ()), delay_us])[:3]
                self._last_numbers[entry.stream] = entry.number
        self._lines = self._file.line
        self._shifts_us = _shifts({name: _min_delay_us(each) for name, each in lowest_us.items()})
        self.local_clock = ".rec" if self._file.is_local_time else ""
        self._warn_of_mismatches()

    @property
    def location(self) -> str:
        return f"{self.path}, line {self._file.line}"

    def arrivals(self) -> Iterator[Arrival]:
        file, findings = self._file, self.findings
        numbers: dict[str, int] = {}
        with ExitStack() as files:
            readers = {name: self._reader(each, files) for name, each in self._declared.items()}
            for entry in file:
                self.progress = file.line / self._lines
                if isinstance(entry, Declaration):
                    continue
                if not isinstance(entry, Sample):
                    what = f"lines of {self.path.name} that are damaged or cut off"
                    findings.skip(what, f"line {file.line}: {entry.text!r}")
                    continue
                reader = readers.get(entry.stream, "it is never declared")
                if isinstance(reader, str):
                    findings.skip(f"the stream {entry.stream}, as {reader}")
                    continue
                if (lost := entry.number - numbers.get(entry.stream, entry.number - 1) - 1) > 0:
                    findings.skip(
                        f"samples of {entry.stream} that RTMaps did not record", count=lost
                    )
                numbers[entry.stream] = entry.number
                yield from self._arrivals_of(entry, reader)

    def _arrivals_of(self, sample: Sample, reader: _Reader) -> Iterator[Arrival]:
        try:
            values = {str(position): value for position, value in enumerate(reader(sample))}
        except ValueError as error:
            self.findings.skip(f"damaged samples of {sample.stream}", f"{self.location}: {error}")
            return
        launch_us = self._file.launch_us
        stamp_ns = (launch_us + sample.stamp_us + self._shifts_us.get(sample.stream, 0)) * 1000
        mapping = [each for each in self._streams if sample.stream in each.mapped]
        for streams in mapping or self._streams[:1]:
            for report in streams.reports(sample.stream, stamp_ns, values, {}):
                yield (launch_us + sample.issue_us) * 1000, report

    def _reader(self, declaration: Declaration, files: ExitStack) -> _Reader | str:
        """Returns a function that reads the stream's samples, or the reason why there is none."""
        if declaration.method not in METHODS:
            return f"its method {declaration.method} cannot be read"
        if declaration.method == "txt":
            return lambda sample: [(sample.payload or "").replace("\\r", "\r").replace("\\n", "\n")]
        if declaration.method == "tabbed_text":
            kind = int if declaration.element_type == "i4" else float
            return lambda sample: [kind(word) for word in (sample.payload or "").split()]
        try:
            stream = BinaryStream(self.path, declaration, files)
        except ValueError as error:
            return str(error)
        last = self._last_numbers.get(declaration.stream)
        return lambda sample: stream.read(sample.number, is_last=sample.number == last)

    def _warn_of_mismatches(self) -> None:
        if self._file.offset != "0":
            self.findings.note(
                f"{self.path} has an offset of {self._file.offset} s, which is not applied."
            )
        for stream in (stream for each in self._streams for stream in each.mapped):
            if stream not in self._declared:
                self.findings.note(
                    f"{self.path} has no stream {stream}. {choices(stream, self._declared)}"
                )


def _min_delay_us(lowest_us: list[int]) -> int:
    """Of a stream's three lowest delays. One that is far from the others has a damaged time."""
    is_outlier = len(lowest_us) == 3 and lowest_us[1] - lowest_us[0] > _SAME_CLOCK_US
    return lowest_us[1] if is_outlier else lowest_us[0]


def _shifts(delays_us: dict[str, int]) -> dict[str, int]:
    """Streams of one foreign clock get one shift, so that their quickest sample has no delay."""
    shifts: dict[str, int] = {}
    shift_us = None
    for stream, delay_us in sorted(delays_us.items(), key=lambda item: item[1]):
        if abs(delay_us) > _SAME_CLOCK_US:
            if shift_us is None or delay_us - shift_us > _SAME_CLOCK_US:
                shift_us = delay_us
            shifts[stream] = shift_us
    return shifts
