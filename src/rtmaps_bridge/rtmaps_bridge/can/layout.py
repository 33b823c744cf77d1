"""Takes one signal's raw value out of a frame.

cantools decodes a message as a whole, which goes wrong where signals overlap, and fails on a
multiplexer value that it does not know. So each signal is read on its own.
"""

import struct
from typing import Any

FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}


class ShortFrameError(Exception):
    """Raised when a frame ends before a signal that it should hold."""


class Layout:
    """Where a signal lies in its message, and under which multiplexer values."""

    def __init__(self, message: Any, signal: Any) -> None:
        self._length: int = signal.length
        self._mask: int = (1 << signal.length) - 1
        self._sign_bit: int = 1 << signal.length - 1 if signal.is_signed else 0
        self._float_format = FLOAT_FORMATS[signal.length] if signal.is_float else None
        self._is_little = signal.byte_order == "little_endian"
        # A big-endian signal starts at its highest bit, and bits count down within each byte.
        self._start: int = signal.start if self._is_little else signal.start ^ 7
        self._end = self._start + self._length
        self._multiplexer: Layout | None = None
        if signal.multiplexer_signal is not None:
            parent = message.get_signal_by_name(signal.multiplexer_signal)
            self._multiplexer = Layout(message, parent)
            # Formats other than DBC define a signal anew on each page that has it.
            same_name = [each for each in message.signals if each.name == signal.name]
            self._pages = {page for each in same_name for page in each.multiplexer_ids}

    def read(self, little: int, big: int, bits: int) -> float | None:
        """Extracts the raw value, given the data as a number in both byte orders, and its length.

        Returns None if a multiplexer leaves the signal out. Raises CutShortError.
        """
        if self._multiplexer and self._multiplexer.read(little, big, bits) not in self._pages:
            return None
        if self._end > bits:
            raise ShortFrameError
        raw = (little >> self._start if self._is_little else big >> bits - self._end) & self._mask
        if self._float_format:
            data = raw.to_bytes(self._length // 8, "little")
            return float(struct.unpack(self._float_format, data)[0])
        return (raw ^ self._sign_bit) - self._sign_bit


# Each multiplexer of a message, and the values of it that the database knows.
Multiplexers = list[tuple[Layout, set[int]]]


def multiplexers_of(message: Any) -> Multiplexers:
    """Returns each multiplexer of a message, with the values that the database knows."""
    pages: dict[str, set[int]] = {}
    for signal in message.signals:
        if signal.multiplexer_signal is not None:
            pages.setdefault(signal.multiplexer_signal, set()).update(signal.multiplexer_ids)
    return [
        (Layout(message, signal), pages[signal.name] | {*(signal.choices or ())})
        for signal in message.signals
        if signal.name in pages
    ]


def has_unknown_page(multiplexers: Multiplexers, little: int, big: int, bits: int) -> bool:
    """Returns whether a frame has a multiplexer value that the database lacks."""
    try:
        found = [(layout.read(little, big, bits), pages) for layout, pages in multiplexers]
    except ShortFrameError:
        return False
    return any(page is not None and page not in pages for page, pages in found)


def position_of(signal: Any) -> tuple[Any, ...]:
    """Returns a key that is equal for two signals that give the same raw value."""
    return signal.start, signal.length, signal.byte_order, signal.is_signed, signal.is_float


def meaning_of(signal: Any) -> tuple[Any, ...]:
    """Returns a key that is equal for two signals that give the same physical value."""
    return position_of(signal), signal.scale, signal.offset, signal.unit
