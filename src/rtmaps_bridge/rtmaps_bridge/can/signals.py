"""Decodes the signals that are wanted, and remembers each one's latest value."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from typing import Any, NamedTuple

from fusion_core.adapters import BoundedCache, Findings, Period
from rtmaps_bridge.can import pgn
from rtmaps_bridge.can.database import Database
from rtmaps_bridge.can.frame import Frame
from rtmaps_bridge.can.layout import Layout, ShortFrameError, has_unknown_page, multiplexers_of
from rtmaps_bridge.can.settings import Conditions
from rtmaps_bridge.mapping.scaling import NO_VALUE, as_name

# What J1939 databases call the special values of a short signal, among other words.
_SPECIAL = re.compile(r"error|avail|reserved|no.?action|n.?t.?care|not.?(used|def|supp)", re.I)
# A flag or gear from another message holds this long, or for three of that message's periods.
CONDITION_LIFE_NS = 1_500_000_000
_MAX_IDS = 10_000
# A J1939 sender: its channel and address. Elsewhere a message has one sender, ("", 0).
Sender = tuple[str, int]


class Reading(NamedTuple):
    """A signal's physical value, and the stamp of its frame."""

    value: float
    stamp_ns: int


class SignalState:
    """Keeps one signal's latest valid value from each sender."""

    def __init__(
        self, message: Any, signal: Any, is_j1939: bool, periods: Mapping[Sender, Period]
    ) -> None:
        self.signal = signal
        self.layout = Layout(message, signal)
        self.direction = 1.0
        """For a gear: 1 or -1, the way that the truck is going."""
        self._periods = periods
        self.latest: dict[Sender, Reading] = {}
        self.is_in_frame = False
        """Whether its message's last frame had it, which a multiplexer may prevent."""
        self._names = {raw: str(name) for raw, name in (signal.choices or {}).items()}
        self._not_values = {raw for raw, name in self._names.items() if NO_VALUE.fullmatch(name)}
        if signal.raw_invalid is not None:
            self._not_values.add(signal.raw_invalid)
        has_special_values = is_j1939 and not signal.is_signed and not signal.is_float
        self.highest = pgn.highest_valid(signal.length) if has_special_values else math.inf
        # A mode of a few bits may use every value. The DBC's names, or a condition, show that.
        self.also_valid = {
            raw
            for raw, name in self._names.items()
            if signal.length < 8 and not _SPECIAL.search(name)
        }

    def take(self, raw: float | None, sender: Sender, stamp_ns: int) -> None:
        """Stores a raw value. A special one, such as not available, clears the sender's value."""
        self.is_in_frame = raw is not None
        if raw is None:
            return
        is_valid = raw <= self.highest or raw in self.also_valid
        if is_valid and raw not in self._not_values and math.isfinite(raw):
            self.latest[sender] = Reading(raw * self.signal.scale + self.signal.offset, stamp_ns)
        else:
            self.latest.pop(sender, None)

    def is_fresh(self, sender: Sender, now_ns: int, life_ns: int) -> bool:
        """Returns whether a sender's value is within `life_ns`, or within three of its periods."""
        age_ns = abs(now_ns - self.latest[sender].stamp_ns)
        return age_ns <= life_ns or self._periods[sender].trusts(age_ns, life_ns)

    def value(self, now_ns: int, sender: Sender) -> float | None:
        """Returns this sender's fresh value, or else that of the lowest address that has one."""
        fresh = [each for each in self.latest if self.is_fresh(each, now_ns, CONDITION_LIFE_NS)]
        return self.latest[sender if sender in fresh else min(fresh)].value if fresh else None

    def name_of(self, value: float) -> str | None:
        return self._names.get(self.raw_of(value))

    def raw_of(self, value: float) -> int:
        return round(float((value - self.signal.offset) / self.signal.scale))

    def number_of(self, given: bool | float | str) -> float:
        """Returns the value that a profile means by a number, or by a name in the DBC."""
        for raw, name in self._names.items():
            if name == given:
                return float(raw * self.signal.scale + self.signal.offset)
        try:
            return float(as_name(given))
        except ValueError:
            names = ", ".join(self._names.values()) or "none"
            raise ValueError(
                f"{self.signal.name} has no value '{given}'; its names: {names}"
            ) from None


class Condition:
    """A profile's `when`: it holds if every signal is known and has an allowed value."""

    def __init__(self, parts: list[tuple[SignalState, list[float]]]) -> None:
        self.parts = parts
        for state, allowed in parts:
            state.also_valid.update(map(state.raw_of, allowed))

    def holds(self, now_ns: int, sender: Sender) -> bool:
        return not self.parts or all(
            (value := state.value(now_ns, sender)) is not None
            and any(math.isclose(value, each, abs_tol=1e-9) for each in allowed)
            for state, allowed in self.parts
        )


# Called with each frame of a message, once its signals are up to date.
Listener = Callable[[Frame, Sender], None]


class MessageDecoder:
    """Decodes the wanted signals of one message, and then calls its listeners."""

    def __init__(self, message: Any, is_j1939: bool) -> None:
        self.message = message
        self.is_j1939 = is_j1939
        self.address_mask = 0
        """The bits of a J1939 id, besides the PGN, that frames of this layout have in common."""
        self.states: dict[str, SignalState] = {}
        self.periods: defaultdict[Sender, Period] = defaultdict(Period)
        self.listeners: list[Listener] = []
        self._multiplexers = multiplexers_of(message)

    def register_signal(self, signal: Any) -> SignalState:
        """Returns the state of one of its signals, which is decoded from then on."""
        if signal.name not in self.states:
            self.states[signal.name] = SignalState(
                self.message, signal, self.is_j1939, self.periods
            )
        return self.states[signal.name]

    def take(self, frame: Frame, findings: Findings) -> None:
        """Reads each wanted signal that the frame holds in full."""
        message, data, stamp_ns = self.message, frame.data, frame.stamp_ns
        sender = (frame.channel, pgn.sender_of(frame.id)) if self.is_j1939 else ("", 0)
        little, big = int.from_bytes(data, "little"), int.from_bytes(data, "big")
        bits = 8 * len(data)
        has_any = is_cut = False
        for state in self.states.values():
            try:
                raw = state.layout.read(little, big, bits)
            except ShortFrameError:
                # An earlier frame's flag says nothing of this frame's values.
                state.latest.pop(sender, None)
                raw, is_cut = None, True
            state.take(raw, sender, stamp_ns)
            has_any = has_any or raw is not None
        if is_cut:
            example = f"{len(data)} bytes, too few for a signal of {message.name}"
            findings.skip(f"short frames of {frame.label}", example)
            if not has_any:
                return
        elif not has_any and has_unknown_page(self._multiplexers, little, big, bits):
            findings.leave(f"{frame.label} with a multiplexer value that the DBC lacks")
            return
        elif len(data) < message.length and not self._multiplexers:
            findings.note(
                f"{frame.label} has {len(data)} bytes, where {message.name} has {message.length}. "
                "The signals that fit are read; check that the DBC is this bus's."
            )
        self.periods[sender].note(stamp_ns)
        for listener in self.listeners:
            listener(frame, sender)


class SignalRegistry:
    """Registers the signals that sensors want, and finds the messages that match a frame.

    With `all_j1939`, every extended id is matched by its PGN; else those that the DBC marks.
    """

    def __init__(self, database: Database, all_j1939: bool) -> None:
        self.database = database
        self._all_j1939 = all_j1939
        self._by_message: dict[Any, MessageDecoder] = {}
        self._by_id: dict[tuple[int, bool], list[MessageDecoder]] = {}
        self._by_pgn: dict[int, list[MessageDecoder]] = {}
        self.unmarked: dict[int, str] = {}
        """By PGN, the wanted messages that look like J1939 but are matched by their whole id."""
        self.asked_for: list[MessageDecoder] = []
        """Each message that is registered is added, also if it was before."""
        self._matches: BoundedCache[tuple[int, bool], list[MessageDecoder]] = BoundedCache(_MAX_IDS)

    def is_j1939(self, message: Any) -> bool:
        return bool(message.is_extended_frame and (self._all_j1939 or message.protocol == "j1939"))

    def register_message(self, message: Any) -> MessageDecoder:
        """Returns the decoder of a message, and registers it if it is new."""
        if message not in self._by_message:
            decoder = self._by_message[message] = MessageDecoder(message, self.is_j1939(message))
            if decoder.is_j1939:
                decoder.address_mask = self._address_mask(message)
                self._by_pgn.setdefault(pgn.pgn_of(message.frame_id), []).append(decoder)
            else:
                address = (message.frame_id, message.is_extended_frame)
                self._by_id.setdefault(address, []).append(decoder)
                if message.is_extended_frame and pgn.sender_of(message.frame_id) == pgn.ANY_SENDER:
                    self.unmarked[pgn.pgn_of(message.frame_id)] = message.name
            self._matches.clear()
        self.asked_for.append(self._by_message[message])
        return self._by_message[message]

    def keep_only(self, wanted: Container[MessageDecoder]) -> None:
        """Lets frames match no other message."""
        for decoders in (*self._by_id.values(), *self._by_pgn.values()):
            decoders[:] = [each for each in decoders if each in wanted]
        self._matches.clear()

    def register_signal(self, name: str, within: Any = None) -> tuple[MessageDecoder, SignalState]:
        """Registers a signal by name, and returns its message's decoder and its state."""
        message, signal = self.database.find(name, within)
        decoder = self.register_message(message)
        return decoder, decoder.register_signal(signal)

    def counter(self, name: str, within: Any) -> SignalState:
        """Registers a counter: a signal that has no special values, even on J1939."""
        state = self.register_signal(name, within)[1]
        state.highest = math.inf
        return state

    def condition(self, conditions: Conditions, within: Any) -> Condition:
        states: Mapping[str, SignalState] = {
            name: self.register_signal(name, within)[1] for name in conditions
        }
        return Condition([(t, [t.number_of(v) for v in conditions[n]]) for n, t in states.items()])

    def for_frame(self, frame: Frame) -> list[MessageDecoder]:
        """Returns the decoders of the messages that match a frame, by id or by PGN."""
        found = self._matches.get(key := (frame.id, frame.is_extended))
        return self._matches.keep(key, self._matching(frame)) if found is None else found

    def _matching(self, frame: Frame) -> list[MessageDecoder]:
        exact = self._by_id.get((frame.id, frame.is_extended), [])
        if frame.is_extended and self._by_pgn:
            by_pgn = self._by_pgn.get(pgn.pgn_of(frame.id), ())
            return exact + [
                each
                for each in by_pgn
                if not (each.message.frame_id ^ frame.id) & each.address_mask
            ]
        return exact

    def _address_mask(self, message: Any) -> int:
        """A proprietary PGN, or one that the DBC has twice, differs from address to address."""
        own, group = message.frame_id, pgn.pgn_of(message.frame_id)
        others = [each.frame_id for each in self.database.with_pgn(group) if each is not message]
        sender, mask = pgn.sender_of(own), 0
        is_shared = any(pgn.sender_of(other) != pgn.ANY_SENDER for other in others)
        if sender != pgn.ANY_SENDER and (is_shared or pgn.is_proprietary(group)):
            mask |= pgn.SENDER_BITS
        destinations = {pgn.destination_of(id_) for id_ in others if pgn.sender_of(id_) == sender}
        if pgn.destination_of(own) != pgn.ANY_SENDER and destinations - {pgn.destination_of(own)}:
            mask |= pgn.DESTINATION_BITS
        return mask
