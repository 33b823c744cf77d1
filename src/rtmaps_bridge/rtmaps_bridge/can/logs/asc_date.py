"""Reads the date in an .asc log's header, as Vector's and other tools spell it."""

import re
from datetime import datetime, timezone

from fusion_core.adapters import SECOND_NS
from rtmaps_bridge.can.logs.log import decimal_ns

_CLOCK = r"(?P<hour>\d+):(?P<minute>\d+):(?P<seconds>\d+(?:[.,]\d+)?)\s*(?P<half>[ap]m)?"
_DATES = [
    re.compile(rf"\s(?P<month>\S+?)\.?\s+(?P<day>\d\d?)\s+{_CLOCK}\s+(?P<year>\d{{4}})\b"),
    re.compile(rf"\s(?P<year>\d{{4}})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)[\st]+{_CLOCK}$"),
]
# CANoe writes English or German.
_MONTHS = (
    *("jan(uary?)?", "feb(ruary?)?", "m.r(ch|z)?|mrz", "apr(il)?", "ma[yi]", "jun[ei]?"),
    *("jul[yi]?", "aug(ust)?", "sep(t|tember)?", "o[ck]t(ober)?", "nov(ember)?", "de[cz](ember)?"),
)


def date_ns(line: str) -> int | None:
    """Returns the date in a lower-case line, taken as UTC, or None if it has no certain one."""
    date = next((match for each in _DATES if (match := each.search(line))), None)
    if date is None:
        return None
    named = (n for n, names in enumerate(_MONTHS, 1) if re.fullmatch(names, date["month"]))
    hour = int(date["hour"])
    if date["half"] and hour <= 12:
        hour = hour % 12 + 12 * (date["half"] == "pm")
    try:
        month = next(named, 0) or int(date["month"] if date.re is _DATES[1] else 0)
        start = datetime(
            int(date["year"]),
            month,
            int(date["day"]),
            hour,
            int(date["minute"]),
            tzinfo=timezone.utc,
        )
    except (ValueError, OverflowError):
        return None
    return int(start.timestamp()) * SECOND_NS + decimal_ns(date["seconds"])
