"""Decodes the signals that are wanted, and remembers each one's latest value."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from fusion_core.data.period import Period
from fusion_core.inputs.findings import Findings
from rtmaps_bridge.can import pgn
from rtmaps_bridge.can.database import Database
from rtmaps_bridge.can.frame import Frame
from rtmaps_bridge.can.settings import Conditions
from rtmaps_bridge.mapping.scaling import as_name

# How DBC files name the values that are none.
_NO_VALUE = re.compile(
    r"(signal[ _]?)?(sna|n/?a|not[ _]?available|unavailable|"
    r"invalid|error([ _]?indicator)?|reserved)",
    re.IGNORECASE,
)
# A flag or gear from another message holds this long, or for three of that message's periods.
CONDITION_LIFE_NS = 1_500_000_000
# A J1939 sender: its channel and address. Elsewhere a message has one sender, ("", 0).
Sender = tuple[str, int]


class Reading(NamedTuple):
    value: float
    stamp_ns: int


class Tap:
    """One signal."""

    def __init__(self, signal: Any, is_j1939: bool, periods: Mapping[Sender, Period]) -> None:
        self.signal = signal
        self.direction = 1.0
        """For a gear: 1 or -1, the way that the truck is going."""
        self._periods = periods
        self.latest: dict[Sender, Reading] = {}
        self.is_in_frame = False
        """Whether its message's last frame had it, which a multiplexer may prevent."""
        self._names = {raw: str(name) for raw, name in (signal.choices or {}).items()}
        self._not_values = {raw for raw, name in self._names.items() if _NO_VALUE.fullmatch(name)}
        has_special_values = is_j1939 and not signal.is_signed and not signal.is_float
        self.highest = pgn.highest_valid(signal.length) if has_special_values else math.inf
        # A mode of a few bits may use every value. The DBC's names, or a condition, show that.
        self.also_valid = {*self._names} if signal.length < 8 else set()

    def take(self, raw: float | None, sender: Sender, stamp_ns: int) -> None:
        self.is_in_frame = raw is not None
        if raw is None:
            return
        is_valid = raw <= self.highest or raw in self.also_valid
        if is_valid and raw not in self._not_values and math.isfinite(raw):
            self.latest[sender] = Reading(raw * self.signal.scale + self.signal.offset, stamp_ns)
        else:
            self.latest.pop(sender, None)

    def is_fresh(self, sender: Sender, now_ns: int, life_ns: int) -> bool:
        """Whether this sender's value is within `life_ns`, or within three of its periods."""
        age_ns = abs(now_ns - self.latest[sender].stamp_ns)
        return age_ns <= life_ns or self._periods[sender].trusts(age_ns, life_ns)

    def value(self, now_ns: int, sender: Sender) -> float | None:
        """This sender's if it has one, or else that of the lowest address."""
        fresh = [each for each in self.latest if self.is_fresh(each, now_ns, CONDITION_LIFE_NS)]
        return self.latest[sender if sender in fresh else min(fresh)].value if fresh else None

    def name_of(self, value: float) -> str | None:
        return self._names.get(self.raw_of(value))

    def raw_of(self, value: float) -> int:
        return round(float((value - self.signal.offset) / self.signal.scale))

    def number_of(self, given: bool | float | str) -> float:
        """The value that a profile means by a number, or by a name in the DBC."""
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
    """Holds if every signal is known and has one of its values."""

    def __init__(self, parts: list[tuple[Tap, list[float]]]) -> None:
        self.parts = parts
        for tap, allowed in parts:
            tap.also_valid.update(map(tap.raw_of, allowed))

    def holds(self, now_ns: int, sender: Sender) -> bool:
        return all(
            (value := tap.value(now_ns, sender)) is not None
            and any(math.isclose(value, each, abs_tol=1e-9) for each in allowed)
            for tap, allowed in self.parts
        )


# Called with each frame of a message, once its taps are up to date.
Listener = Callable[[Frame, Sender], None]


class Wanted:
    """One message, its taps, and who wants to hear of it."""

    def __init__(self, message: Any, is_j1939: bool) -> None:
        from cantools.database.errors import DecodeError

        self._unfit = DecodeError
        self.message = message
        self.is_j1939 = is_j1939
        self.address: int | None = None
        """The one J1939 sender whose frames have this layout."""
        self.taps: dict[str, Tap] = {}
        self.periods: defaultdict[Sender, Period] = defaultdict(Period)
        self.listeners: list[Listener] = []

    def take(self, frame: Frame, findings: Findings) -> None:
        message = self.message
        if len(frame.data) < message.length:
            example = f"{len(frame.data)} bytes, where {message.name} has {message.length}"
            findings.skip(f"short frames of {frame.label}", example)
            return
        try:
            raw = message.decode(frame.data, decode_choices=False, scaling=False)
        except self._unfit as error:
            if message.is_multiplexed():
                findings.leave(f"{frame.label} with a multiplexer value that the DBC lacks")
            else:
                findings.skip(f"frames of {frame.label} that do not fit the DBC", str(error))
            return
        sender = (frame.channel, pgn.sender_of(frame.id)) if self.is_j1939 else ("", 0)
        self.periods[sender].note(frame.stamp_ns)
        for name, tap in self.taps.items():
            tap.take(raw.get(name), sender, frame.stamp_ns)
        for listener in self.listeners:
            listener(frame, sender)


class Signals:
    """With `all_j1939`, every extended id is matched by its PGN; else those that the DBC marks."""

    def __init__(self, database: Database, all_j1939: bool) -> None:
        self.database = database
        self._all_j1939 = all_j1939
        self._by_message: dict[Any, Wanted] = {}
        self._by_id: dict[tuple[int, bool], list[Wanted]] = {}
        self._by_pgn: dict[int, list[Wanted]] = {}

    def is_j1939(self, message: Any) -> bool:
        return bool(message.is_extended_frame and (self._all_j1939 or message.protocol == "j1939"))

    def wanted(self, message: Any) -> Wanted:
        if message not in self._by_message:
            wanted = self._by_message[message] = Wanted(message, self.is_j1939(message))
            if wanted.is_j1939:
                wanted.address = self._own_address(message)
                self._by_pgn.setdefault(pgn.pgn_of(message.frame_id), []).append(wanted)
            else:
                address = (message.frame_id, message.is_extended_frame)
                self._by_id.setdefault(address, []).append(wanted)
        return self._by_message[message]

    def tap(self, name: str, within: Any = None) -> tuple[Wanted, Tap]:
        message, signal = self.database.find(name, within)
        wanted = self.wanted(message)
        tap = Tap(signal, wanted.is_j1939, wanted.periods)
        return wanted, wanted.taps.setdefault(signal.name, tap)

    def counter(self, name: str, within: Any) -> Tap:
        """A tap for which every value is one, also on J1939."""
        tap = self.tap(name, within)[1]
        tap.highest = math.inf
        return tap

    def condition(self, conditions: Conditions, within: Any) -> Condition:
        taps: Mapping[str, Tap] = {name: self.tap(name, within)[1] for name in conditions}
        return Condition([(t, [t.number_of(v) for v in conditions[n]]) for n, t in taps.items()])

    def for_frame(self, frame: Frame) -> list[Wanted]:
        exact = self._by_id.get((frame.id, frame.is_extended), [])
        if frame.is_extended and self._by_pgn:
            by_pgn = self._by_pgn.get(pgn.pgn_of(frame.id), ())
            return exact + [
                each for each in by_pgn if each.address in (None, pgn.sender_of(frame.id))
            ]
        return exact

    def _own_address(self, message: Any) -> int | None:
        """A proprietary PGN, or one that the DBC has twice, differs from sender to sender."""
        group, address = pgn.pgn_of(message.frame_id), pgn.sender_of(message.frame_id)
        is_shared = any(
            other is not message
            and other.is_extended_frame
            and pgn.pgn_of(other.frame_id) == group
            and pgn.sender_of(other.frame_id) != pgn.ANY_SENDER
            for other in self.database.all_messages()
        )
        is_own = address != pgn.ANY_SENDER and (is_shared or pgn.is_proprietary(group))
        return address if is_own else None
