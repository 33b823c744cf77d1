"""Reads a CSV file's time column: numbers with a unit, dates, or times of day."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from statistics import median_low

from fusion_core.adapters import SECOND_NS, conversion
from rtmaps_bridge.tables.numbers import NumberParser, is_number
from rtmaps_bridge.tables.settings import TimeSettings

_CLOCK = r"(\d\d?):([0-5]\d):([0-5]\d)(?:[.,](\d+))?"
_TIME_OF_DAY = re.compile(_CLOCK)
_ISO = re.compile(
    rf"(\d{{4}})[-/](\d\d)[-/](\d\d)[T ]{_CLOCK} ?(?:(Z|UTC)|([-+])(\d\d)(?::?(\d\d))?)?"
)
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_END_OF_ROS_TIME_NS = 2**31 * SECOND_NS
# From 2001 on, Unix time has ten digits. No logger has been running for that long.
_UNIX_TIME_NS = 10**9 * SECOND_NS


class TimeParser:
    """Parses a time column in the one format that most of the `samples` have.

    `unit` is the one that the file gives. Raises ValueError, with the way out.
    """

    def __init__(
        self, settings: TimeSettings, unit: str, numbers: NumberParser, samples: Sequence[str]
    ) -> None:
        self._format = settings.format or ""
        self._numbers = numbers
        self._has_zone: bool | None = None
        self.stamp_ns: Callable[[str], int] = self._formatted
        """Raises ValueError for a time that is not spelled like the others."""
        if not settings.format:
            counts = {
                self._number: sum(map(is_number, samples)),
                self._iso: sum(bool(_ISO.fullmatch(each)) for each in samples),
                self._time_of_day: sum(bool(_TIME_OF_DAY.fullmatch(each)) for each in samples),
            }
            self.stamp_ns = max(counts, key=counts.__getitem__)
            if counts[self._number] and self.stamp_ns == self._number:
                self._take_unit(settings.unit or unit, list(filter(is_number, samples)))
                return
            if not any(counts.values()):
                self.stamp_ns = self._iso
        self._check_dates(samples)

    @property
    def is_local(self) -> bool:
        """Whether the times are dates or times of day without a time zone."""
        return self._has_zone is False

    def _take_unit(self, unit: str, samples: list[str]) -> None:
        if not unit:
            raise ValueError(
                f"its times, such as {samples[0]}, have no unit. Give the adapter one, as in "
                "`time: {unit: s}`"
            )
        try:
            self._unit_ns = Decimal(f"{conversion(unit, 's')[0] * SECOND_NS:.12g}")
        except ValueError as error:
            raise ValueError(f"{error}. Give the adapter `time: {{unit: ...}}`") from None
        try:
            given = [Decimal(self._numbers.plain(each)) for each in samples]
        except ValueError as error:
            raise ValueError(f"'{error}' does not fit the adapter's 'decimal'") from None
        middle = median_low(given)
        if not middle.adjusted() < 30 or middle * self._unit_ns >= _END_OF_ROS_TIME_NS:
            raise ValueError(
                f"{middle} {unit} is after the year 2038, where ROS time ends. If the unit is ms, "
                "us or ns, give the adapter `time: {unit: ...}`"
            )
        finest = min(int(each.as_tuple().exponent) for each in given)
        if finest > 0 and middle * self._unit_ns >= _UNIX_TIME_NS:
            raise ValueError(
                f"times such as {samples[0]} have lost digits, as a spreadsheet drops them. Use "
                "the logger's own file, or save the column with all its digits"
            )

    def _check_dates(self, samples: Sequence[str]) -> None:
        for each in samples:
            with suppress(ValueError):
                self.stamp_ns(each)
                return
        if samples:
            known = f"like {self._format}" if self._format else "a number, or ISO 8601 with seconds"
            raise ValueError(
                f"{samples[0][:40]!r} is not {known}. Give the adapter its format, as in "
                '`time: {format: "%d.%m.%Y %H:%M:%S.%f"}`'
            )

    def _number(self, text: str) -> int:
        """Exact, which a float is not at today's dates."""
        number = Decimal(self._numbers.plain(text))
        if number.adjusted() >= 30:
            raise ValueError(text)
        return round(number * self._unit_ns)

    def _time_of_day(self, text: str) -> int:
        if not (match := _TIME_OF_DAY.fullmatch(text)):
            raise ValueError(text)
        hours, minutes, seconds, fraction = match.groups()
        self._has_zone = False
        whole = int(hours) * 3600 + int(minutes) * 60 + int(seconds)
        return whole * SECOND_NS + _fraction_ns(fraction)

    def _iso(self, text: str) -> int:
        if not (match := _ISO.fullmatch(text)):
            raise ValueError(text)
        *parts, fraction, utc, sign, hours, minutes = match.groups()
        zone = timezone.utc if utc else None
        if sign:
            zone = timezone(
                timedelta(hours=int(sign + hours), minutes=int(sign + (minutes or "0")))
            )
        year, month, day, hour, minute, second = map(int, parts)
        date = datetime(year, month, day, hour, minute, second, tzinfo=zone)
        return self._date_ns(date) + _fraction_ns(fraction)

    def _formatted(self, text: str) -> int:
        try:
            date = datetime.strptime(text, self._format)
        except re.error as error:  # The format has a field twice.
            raise ValueError(text) from error
        # A format without a year gives 1900.
        return self._date_ns(date.replace(year=1970) if date.year == 1900 else date)

    def _date_ns(self, date: datetime) -> int:
        has_zone = date.tzinfo is not None
        if self._has_zone not in (None, has_zone):
            raise ValueError(date)
        self._has_zone = has_zone
        since = (date if has_zone else date.replace(tzinfo=timezone.utc)) - _EPOCH
        return since // timedelta(microseconds=1) * 1000


def _fraction_ns(digits: str | None) -> int:
    return int((digits or "").ljust(9, "0")[:9])
