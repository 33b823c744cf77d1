"""Loads a CAN database of any format that cantools reads, and sets its flawed parts aside."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rtmaps_bridge.can.dbc import DbcReader
from rtmaps_bridge.can.layout import FLOAT_FORMATS, meaning_of

# A file with any other ending is a DBC.
_OTHER_FORMATS = {".arxml": "arxml", ".kcd": "kcd", ".sym": "sym"}


class Contents(NamedTuple):
    """The usable messages of a database file, and the flaws that kept the rest out."""

    messages: list[Any]
    flaws: dict[str, str]
    """Why a MESSAGE or MESSAGE.SIGNAL is left out, and the way out."""


def load_database(file: Path) -> Contents:
    """Loads a DBC, ARXML, KCD or SYM file. Raises ValueError if none of it can be used."""
    from bs4.dammit import UnicodeDammit

    if file.suffix.lower() == ".cdd":
        raise ValueError(f"{file} describes diagnostics. Give a DBC, ARXML, KCD or SYM file")
    # Vector's and PEAK's tools write cp1252, and most others UTF-8.
    text = UnicodeDammit(file.read_bytes(), ["utf-8", "cp1252"]).unicode_markup or ""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if kind := _OTHER_FORMATS.get(file.suffix.lower()):
        contents = Contents(_other_messages(file, text, kind), {})
    else:
        reader = DbcReader(file, text)
        contents = Contents(reader.messages, reader.flaws)
    for message in contents.messages:
        _set_flaws_aside(message, file, contents.flaws)
    return contents


@cache
def load_bundled(file: Path) -> dict[str, Any]:
    """Returns the messages, by name, of a DBC file that comes with the framework."""
    import cantools.database

    database: Any = cantools.database.load_string(file.read_text(encoding="utf-8"), "dbc")
    return {message.name: message for message in database.messages}


def _other_messages(file: Path, text: str, kind: str) -> list[Any]:
    import cantools.database

    try:
        database: Any = cantools.database.load_string(text, kind, strict=False)
    except cantools.database.errors.Error as error:
        cause = str(error.__cause__ or error)[:200].rstrip(".")
        raise ValueError(
            f"{file} is no sound {kind.upper()} file: {cause}. Mend that, or export a DBC file"
        ) from None
    return list(database.messages)


def _set_flaws_aside(message: Any, file: Path, flaws: dict[str, str]) -> None:
    if message.is_container:
        flaws[message.name] = f"in {file} it is a container of other messages, which is not read"
    # A multiplexer that goes takes its signals along, in the next round.
    while found := _flaws_of(message):
        for name, flaw in found.items():
            flaws[f"{message.name}.{name}"] = f"in {file} {flaw}. Mend its definition"
        message.signals[:] = [each for each in message.signals if each.name not in found]
        message.refresh()


def _flaws_of(message: Any) -> dict[str, str]:
    by_name: dict[str, list[Any]] = {}
    for signal in message.signals:
        by_name.setdefault(signal.name, []).append(signal)
    return {each.name: flaw for each in message.signals if (flaw := _flaw(each, by_name))}


def _flaw(signal: Any, by_name: dict[str, list[Any]]) -> str | None:
    if signal.is_float and signal.length not in FLOAT_FORMATS:
        return f"it is a float of {signal.length} bits"
    if signal.start < 0:
        return f"it starts at bit {signal.start}"
    if not signal.scale:
        return "its factor is 0"
    same_name = by_name[signal.name]
    if len(same_name) > 1 and len({(meaning_of(s), s.multiplexer_signal) for s in same_name}) > 1:
        return "two different signals have this name"
    above = {signal.name}
    while (name := signal.multiplexer_signal) is not None:
        if name not in by_name or not signal.multiplexer_ids or name in above:
            return f"its multiplexer {name} is missing or flawed"
        above.add(name)
        signal = by_name[name][0]
    return None
