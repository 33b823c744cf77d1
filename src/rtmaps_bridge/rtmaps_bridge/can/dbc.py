"""Hands a DBC file to cantools message by message, so that a flaw costs only the part it is in.

cantools refuses a whole file for one stray line, and many real files have some.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

HIGHEST_STANDARD_ID = 0x7FF
_EXTENDED_FLAG = 1 << 31
_HIGHEST_EXTENDED_ID = (1 << 29) - 1
# Vector's tools keep the signals that belong to no message in this one.
_NO_MESSAGE = "VECTOR__INDEPENDENT_SIG_MSG"

_STRING = r'"(?:\\"|[^"\n])*"'
# A statement begins a line, or follows a semicolon. Text in strings and comments begins none.
_START = re.compile(
    r"(?:^|(?<=;))[ \t]*(?P<start>"
    r'CM_\s+(?:(?:BU|BO|SG|EV)_[\w \t]*\s*)?"(?:\\"|[^"])*"\s*;'
    r"|[A-Z][A-Z_]*_\b|\w+[ \t]+\d+[ \t]+\w+[ \t]*:)"
    rf"|{_STRING}|//.*",
    re.MULTILINE,
)
# Senders and receivers do not bear on any value, so these two stop short of them.
_MESSAGE = re.compile(r"BO_\s+(?P<id>\d+)\s+(?P<name>[^\s:]+)\s*:\s*\d+\b")
_SIGNAL = re.compile(rf'SG_\s+(?P<name>[^\s:]+)(?P<page>\s+m\d+)?(?:[^"]*{_STRING})?')
# A message's first line, however damaged.
_LIKE_A_MESSAGE = re.compile(r"BO_\b[ \t]*(?P<name>.*)|\w+\s+\d+\s+(?P<other>\w+)\s*:")
# The statements that say more of a message or a signal, and bear on its values.
_DETAIL = re.compile(
    r"(?:VAL_|SIG_VALTYPE_|SG_MUL_VAL_|"
    r'BA_\s+"(?:SystemSignalLongSymbol|GenSigStartValue)"\s+SG_)\s+(?P<id>\d+)\s+(?P<name>\w+)'
)
_MESSAGE_DETAIL = re.compile(r'BA_\s+"(?:SystemMessageLongSymbol|VFrameFormat)"\s+BO_\s+(\d+)')
_FORMAT_DEFINITION = re.compile(r'BA_DEF_(?:DEF_|\s+BO_)\s+"VFrameFormat"')
_J1939_PROTOCOL = re.compile(r'BA_\s+"ProtocolType"\s+"J1939"')
_UP_TO_SEMICOLON = re.compile(r'(?:"(?:\\"|[^"])*"|//.*|[^;])*')
_DEFINITIONS = """
BA_DEF_ BO_ "SystemMessageLongSymbol" STRING;
BA_DEF_ SG_ "SystemSignalLongSymbol" STRING;
BA_DEF_ SG_ "GenSigStartValue" {} 0 0;
"""


class Statement(NamedTuple):
    """The text of one DBC statement, and the line on which it starts."""

    line: int
    text: str


class _Signal(NamedTuple):
    """An SG_ statement, before cantools has parsed it."""

    name: str
    is_multiplexed: bool
    statement: Statement


class _Message(NamedTuple):
    """A BO_ statement and its signals, before cantools has parsed them."""

    name: str
    id: int
    statement: Statement
    signals: list[_Signal]

    @property
    def has_pages(self) -> bool:
        return any(signal.is_multiplexed for signal in self.signals)


class DbcReader:
    """Parses a DBC file into `messages` and `flaws`. Raises ValueError if it is no DBC."""

    def __init__(self, file: Path, text: str) -> None:
        self._file = file
        self.flaws: dict[str, str] = {}
        """Why a MESSAGE or MESSAGE.SIGNAL is left out."""
        self._found: list[_Message] = []
        # By message id and signal name, or None for the message itself.
        self._details: defaultdict[tuple[int, str | None], list[Statement]] = defaultdict(list)
        self._format_definition: list[Statement] = []
        self._is_j1939 = False
        self._sort(_statements(text))
        if not self._found and not re.search(r"^\s*BU_\s*:", text, re.MULTILINE):
            raise ValueError(
                f"{file} is no sound DBC file: it defines no message. "
                "A database of another format must end in .arxml, .kcd or .sym"
            )
        loaded = (self._load(each) for each in self._found if each.name != _NO_MESSAGE)
        self.messages: list[Any] = [message for message in loaded if message is not None]

    def _sort(self, statements: Iterator[Statement]) -> None:
        signals: list[_Signal] = []
        for statement in statements:
            line, text = statement
            if match := _SIGNAL.match(text):
                whole = Statement(line, f"{match[0]} X")
                signals.append(_Signal(match["name"], bool(match["page"]), whole))
            elif match := _MESSAGE.match(text):
                signals, whole = [], Statement(line, f"{match[0]} X")
                self._found.append(_Message(match["name"], int(match["id"]), whole, signals))
            elif match := _DETAIL.match(text):
                self._details[int(match["id"]), match["name"]].append(_terminated(statement))
            elif match := _MESSAGE_DETAIL.match(text):
                self._details[int(match[1]), None].append(_terminated(statement))
            elif _FORMAT_DEFINITION.match(text):
                self._format_definition.append(_terminated(statement))
            elif _J1939_PROTOCOL.match(text):
                self._is_j1939 = True
            elif match := _LIKE_A_MESSAGE.match(text):
                # Its signals must not pass for those of the message before.
                signals, words = [], (match["other"] or match["name"]).partition(":")[0].split()
                self._note_flaw(words[-1] if words else "BO_", statement, "is not valid DBC")

    def _load(self, found: _Message) -> Any:
        try:
            message = self._parse(found, found.signals)
        except ValueError:
            message = self._load_valid_part(found)
        if message is None:
            return None
        if found.has_pages:
            self._drop_orphaned(found, message)
        if self._is_j1939 and not self._format_definition:
            message.protocol = "j1939"
        return message

    def _load_valid_part(self, found: _Message) -> Any:
        head = [found.statement, *self._details[found.id, None]]
        if flaw := self._first_flaw(found, [], head):
            self._note_flaw(found.name, *flaw)
            return None
        for signal in list(found.signals):
            own = [signal.statement, *self._details[found.id, signal.name]]
            if flaw := self._first_flaw(found, head, own):
                self._note_flaw(f"{found.name}.{signal.name}", *flaw)
                found.signals.remove(signal)
        try:
            return self._parse(found, found.signals)
        except ValueError as error:
            self._note_flaw(found.name, found.statement, f"has signals that disagree ({error})")
            return None

    def _first_flaw(
        self, found: _Message, valid: list[Statement], doubtful: list[Statement]
    ) -> tuple[Statement, str] | None:
        for count, statement in enumerate(doubtful, 1):
            try:
                self._from_statements(found, valid + doubtful[:count])
            except ValueError as error:
                return statement, f"is not valid DBC ({error})"
        return None

    def _drop_orphaned(self, found: _Message, message: Any) -> None:
        """cantools would read a signal that has a page but no multiplexer from every frame."""
        orphaned = set()
        for written, signal in zip(found.signals, message.signals, strict=True):
            if written.is_multiplexed and signal.multiplexer_signal is None:
                orphaned.add(signal.name)
                problem = "has a multiplexer value, but no sound multiplexer (M) is given for it"
                self._note_flaw(f"{message.name}.{signal.name}", written.statement, problem)
        # cantools' encoder needs them in the order of their bits.
        kept = (each for each in message.signals if each.name not in orphaned)
        message.signals[:] = sorted(kept, key=_first_bit)
        message.refresh()

    def _parse(self, found: _Message, signals: Sequence[_Signal]) -> Any:
        names = dict.fromkeys([None, *(signal.name for signal in signals)])
        details = [each for name in names for each in self._details.get((found.id, name), ())]
        statements = [found.statement, *(signal.statement for signal in signals), *details]
        return self._from_statements(found, statements)

    def _from_statements(self, found: _Message, statements: list[Statement]) -> Any:
        import cantools.database

        # Signals come straight after their message.
        ordered = sorted(statements, key=lambda each: not re.match(r"(BO|SG)_\s", each.text))
        lines = [each.text for each in ordered]
        if HIGHEST_STANDARD_ID < found.id <= _HIGHEST_EXTENDED_ID:
            # Such an id can only be extended, though the flag for that is missing.
            flagged = rf"\g<1>{found.id | _EXTENDED_FLAG}"
            lines = [re.sub(rf"^([^\d:]*\s){found.id}\b", flagged, each) for each in lines]
        has_floats = any(each.startswith("SIG_VALTYPE_") for each in lines)
        lines.append(_DEFINITIONS.format("FLOAT" if has_floats else "INT"))
        lines += [each.text for each in self._format_definition]
        # To find the signals that have a page, they must stay in the order written.
        order: dict[str, Any] = {"sort_signals": None} if found.has_pages else {}
        try:
            text = "\n".join(lines)
            database: Any = cantools.database.load_string(text, "dbc", strict=False, **order)
        except cantools.database.errors.Error as error:
            cause = str(error.__cause__ or error)
            # Its line numbers are not the file's.
            raise ValueError(re.sub(r" at line \d+, column \d+", "", cause)[:160]) from None
        return database.messages[0]

    def _note_flaw(self, name: str, statement: Statement, problem: str) -> None:
        self.flaws[name] = f"{self._file}, line {statement.line} {problem}. Mend that line"


def _statements(text: str) -> Iterator[Statement]:
    starts = [match.start("start") for match in _START.finditer(text) if match["start"]]
    line, counted = 1, 0
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        line, counted = line + text.count("\n", counted, start), start
        yield Statement(line, text[start:end])


def _terminated(statement: Statement) -> Statement:
    """Ends it at its semicolon, or with one."""
    match = _UP_TO_SEMICOLON.match(statement.text)
    return Statement(statement.line, f"{match[0] if match else ''}\n;")


def _first_bit(signal: Any) -> int:
    return int(signal.start if signal.byte_order == "little_endian" else signal.start ^ 7)
