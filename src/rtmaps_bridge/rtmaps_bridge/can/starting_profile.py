"""Writes a first profile for a bus: a sensor for each message, with a key for each signal."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from fusion_core import UserError
from fusion_core.adapters import MAX_SENSORS, ROLE_UNITS

# The names of the signals, in order, by bus and message.
Heard = dict[str, dict[str, dict[str, None]]]

_HEAD = """\
# A starting profile: a sensor for each message that was heard, and a key for each signal.
# Delete what you do not need, and give the truck's dimensions under `vehicle`.
# Plugins read sensors by their role, which no database tells. Add those under `sensors`, like this:
#   wheels: {{from: {adapter}, keys: {{speed: MESSAGE.SIGNAL}}}}
"""
# Leaves room in the store for the standard sensors and the plugins' results.
_MAX_MESSAGES = MAX_SENSORS - 100


def write_starting_profile(
    path: Path, databases: Sequence[Path], heard: Heard, *, is_j1939: bool
) -> None:
    """Writes a profile that maps every signal that was heard. Raises UserError."""
    buses_of = Counter(message for messages in heard.values() for message in messages)
    if not 0 < buses_of.total() <= _MAX_MESSAGES:
        raise UserError(
            f"{buses_of.total():,} messages gave values, and a starting profile holds 1 to "
            f"{_MAX_MESSAGES:,}. Give one bus's log and database."
        )
    adapters: dict[str, Any] = {}
    sensors: dict[str, Any] = {}
    for bus, messages in heard.items():
        # The default profile's adapter of this name would read the same frames a second time.
        adapter = "j1939" if is_j1939 and not adapters else _adapter_name(bus)
        adapters[adapter] = {
            "type": "j1939" if is_j1939 else "can",
            _bus_key(bus): bus,
            "dbc": [_as_seen_from(path.parent, each) for each in databases],
        }
        for message, signals in messages.items():
            is_taken = buses_of[message] > 1 or message in ROLE_UNITS
            keys = {signal: f"{message}.{signal}" for signal in signals}
            name = f"{adapter}_{message}" if is_taken else message
            sensors[name] = {"from": adapter, "keys": keys}
    text = io.StringIO()
    text.write(_HEAD.format(adapter=next(iter(adapters))))
    YAML().dump({"extends": "truck", "adapters": adapters, "sensors": sensors}, text)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text.getvalue(), encoding="utf-8")


def _adapter_name(bus: str) -> str:
    return "bus_" + re.sub(r"\W+", "_", bus).strip("_")


def _bus_key(bus: str) -> str:
    """Only a name such as can0 also serves to open the live bus."""
    if bus.startswith("/"):
        return "topic"
    return "channel" if re.fullmatch(r"[a-z]*can\d+", bus) else "log_channel"


def _as_seen_from(folder: Path, file: Path) -> str:
    """Relative if it is within the profile's folder, so that the two can be moved together."""
    file, folder = file.resolve(), folder.resolve()
    return (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()
