"""Finds which of a database's messages and signals recordings hold, how often and in what range."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from fusion_core import DataContainer, UserError
from fusion_core.adapters import (
    SECOND_NS,
    AdapterSetup,
    Findings,
    Profile,
    RecordingSetup,
    open_recording,
)
from rtmaps_bridge.can import pgn
from rtmaps_bridge.can.adapter import CanAdapter
from rtmaps_bridge.can.database import Database
from rtmaps_bridge.can.database_file import load_bundled
from rtmaps_bridge.can.decoder import Decoder
from rtmaps_bridge.can.frame import Frame, bus_name
from rtmaps_bridge.can.signals import MessageDecoder, Sender, SignalRegistry
from rtmaps_bridge.can.starting_profile import Heard, write_starting_profile
from rtmaps_bridge.j1939.requests import DBC

# The default profile's adapter, which takes the frames of any bus.
_ADAPTER = "j1939"
_MAX_SHOWN = 8
# Loggers write a little out of order. Past this, their clock has started again.
_MAX_DISORDER_NS = SECOND_NS


@dataclass
class _Range:
    """How many values a signal gave, and their extremes."""

    count: int = 0
    lowest: float = math.inf
    highest: float = -math.inf


@dataclass
class _Stream:
    """The frames of one message from one sender on one bus."""

    frame: Frame
    """The latest."""
    count: int = 0
    intervals: int = 0
    span_ns: int = 0
    is_running: bool = False
    ranges: dict[str, _Range] = field(default_factory=dict)

    def rate(self, count: int) -> str:
        if self.span_ns <= 0 or not count:
            return ""
        rate_hz = self.intervals * SECOND_NS / self.span_ns * count / self.count
        return f"{rate_hz:,.1f} Hz" if rate_hz >= 1 else f"{rate_hz:.2g} Hz"


class Survey(Decoder):
    """A decoder that gathers statistics of every signal instead of making reports."""

    sees_every_frame = True
    headings = ("Message or signal", "Where", "Count", "Rate", "Lowest", "Highest", "Unit")

    def __init__(self, setup: AdapterSetup, files: Sequence[Path]) -> None:
        self.findings = setup.findings
        self._files = files
        try:
            self._database = Database(files, {})
        except OSError as error:
            raise UserError(f"--dbc: {error.filename}: {error.strerror}.") from None
        except ValueError as error:
            raise UserError(f"--dbc: {error}.") from None
        self._is_j1939 = _is_unmarked_j1939(self._database.all_messages())
        super().__init__(setup, SignalRegistry(self._database, self._is_j1939), ())
        self._streams: dict[tuple[MessageDecoder, str, int], _Stream] = {}
        self._used: dict[tuple[str, int, bool], Frame] = {}
        for message in self._database.all_messages():
            self._signals.register_message(message)

    @property
    def flaws(self) -> Mapping[str, str]:
        return self._database.flaws

    @property
    def summary(self) -> str:
        heard = len({decoder for decoder, _, _ in self._streams})
        how = " They are matched by PGN, since it is a J1939 database." if self._is_j1939 else ""
        total = len(self._database.all_messages())
        return f"{heard:,} of the database's {total:,} messages are in the input.{how}"

    def decode(self, frame: Frame) -> list[DataContainer] | None:
        uses = self._signals.for_frame(frame)
        for decoder in uses:
            key = (decoder, frame.channel, pgn.sender_of(frame.id))
            stream = self._streams.get(key) or self._streams.setdefault(key, _Stream(frame))
            step_ns = frame.stamp_ns - stream.frame.stamp_ns
            if stream.is_running and step_ns > -_MAX_DISORDER_NS:
                stream.intervals += 1
                stream.span_ns += step_ns
            stream.frame, stream.is_running = frame, True
            stream.count += 1
            if not decoder.listeners:
                decoder.listeners.append(partial(self._take, decoder))
                for signal in decoder.message.signals:
                    decoder.register_signal(signal)
            decoder.take(frame, self.findings)
        if uses:
            self._used.setdefault((frame.channel, frame.id, frame.is_extended), frame)
        # Were a frame claimed, a log's reader would refuse two buses that contradict each other.
        return None

    def end_recording(self) -> None:
        """Marks the end of a file, so that the time until the next is no part of a rate."""
        for stream in self._streams.values():
            stream.is_running = False
        for frame in self._used.values():
            del self.findings.unused[frame.label]

    def check_any(self) -> None:
        """Raises UserError if no message of the databases was in the input."""
        if not self._streams:
            seen = (self.findings.unused + self.findings.skipped).most_common(_MAX_SHOWN)
            listed = "; ".join(f"{what} ({count:,})" for what, count in seen) or "no CAN frame"
            flaws = "".join(f" {name}: {why}." for name, why in [*self.flaws.items()][:1])
            raise UserError(
                f"No message of {', '.join(map(str, self._files))} is in the input. "
                f"Seen: {listed}. Give the database of that bus.{flaws}"
            )

    def rows(self) -> Iterator[tuple[str, ...]]:
        """Yields a table row under `headings` for each message and each of its signals."""
        for decoder, stream in self._in_order():
            name, count = decoder.message.name, stream.count
            yield name, stream.frame.label, f"{count:,}", stream.rate(count), "", "", ""
            for state in decoder.states.values():
                signal = state.signal
                seen = stream.ranges.get(signal.name, _Range())
                ends = [f"{end:.10g}" if seen.count else "" for end in (seen.lowest, seen.highest)]
                figures = (f"{seen.count:,}", stream.rate(seen.count), *ends)
                yield f"  {name}.{signal.name}", "", *figures, signal.unit or ""

    def write_profile(self, path: Path) -> None:
        """Writes a starting profile with every signal that gave a value and can be named."""
        heard: Heard = {}
        for decoder, stream in self._in_order():
            message, bus = decoder.message, stream.frame.channel
            for name in stream.ranges:
                try:
                    self._database.find(f"{message.name}.{name}")
                except ValueError as error:
                    self.findings.note(f"The profile leaves out some of {bus_name(bus)}: {error}.")
                else:
                    heard.setdefault(bus, {}).setdefault(message.name, {})[name] = None
        write_starting_profile(path, self._files, heard, is_j1939=self._is_j1939)

    def _in_order(self) -> list[tuple[MessageDecoder, _Stream]]:
        keys = sorted(self._streams, key=lambda key: (key[1], key[0].message.name, key[2]))
        return [(key[0], self._streams[key]) for key in keys]

    def _take(self, decoder: MessageDecoder, frame: Frame, sender: Sender) -> None:
        ranges = self._streams[decoder, frame.channel, pgn.sender_of(frame.id)].ranges
        for name, state in decoder.states.items():
            if state.is_in_frame and (reading := state.latest.get(sender)):
                seen = ranges.get(name) or ranges.setdefault(name, _Range())
                seen.count += 1
                if reading.value < seen.lowest:
                    seen.lowest = reading.value
                if reading.value > seen.highest:
                    seen.highest = reading.value


class _SurveyAdapter(CanAdapter):
    """Passes frames to a survey, since every recording format can feed a CAN adapter."""

    def __init__(self, setup: AdapterSetup, survey: Survey) -> None:
        self._survey = survey
        super().__init__(setup)

    def new_decoder(self) -> Decoder:
        return self._survey


def survey_of(recordings: Sequence[Path], databases: Sequence[Path]) -> Survey:
    """Reads the recordings, and returns their statistics by the databases. Raises UserError."""
    setup = AdapterSetup(_ADAPTER, Profile(), Findings())
    survey = Survey(setup, databases)
    adapters = [_SurveyAdapter(setup, survey)]
    for path in recordings:
        reading = RecordingSetup(setup.profile, adapters, setup.findings, outputs=False)
        for _ in open_recording(path, reading).arrivals():
            pass
        survey.end_recording()
    survey.check_any()
    return survey


def _is_unmarked_j1939(messages: Sequence[Any]) -> bool:
    """Many J1939 databases lack the attribute that says so. Their ids show it."""
    if any(message.protocol == "j1939" for message in messages):
        return False
    ids = [message.frame_id for message in messages if message.is_extended_frame]
    standard = (each.frame_id for each in load_bundled(DBC).values())
    groups = {pgn.pgn_of(each) for each in standard if pgn.is_broadcast(each)}
    has_standard_group = any(pgn.pgn_of(each) in groups for each in ids)
    return has_standard_group or {*map(pgn.sender_of, ids)} == {pgn.ANY_SENDER}
