"""J1939's rules for the parts of an identifier, and for special values such as not available."""

# From this PDU format on, the next byte is part of the PGN instead of a destination address.
_FIRST_BROADCAST_FORMAT = 240
# The null address, which DBC files give to a message that anybody may send.
ANY_SENDER = 0xFE
SENDER_BITS, DESTINATION_BITS = 0xFF, 0xFF00


def pgn_of(frame_id: int) -> int:
    """Returns an id's parameter group number, without any destination address."""
    pgn = frame_id >> 8 & 0x3FFFF
    return pgn if is_broadcast(frame_id) else pgn & 0x3FF00


def is_broadcast(frame_id: int) -> bool:
    return frame_id >> 16 & 0xFF >= _FIRST_BROADCAST_FORMAT


def is_proprietary(pgn: int) -> bool:
    return pgn >> 8 & 0xFF in (0xEF, 0xFF)


def sender_of(frame_id: int) -> int:
    return frame_id & SENDER_BITS


def destination_of(frame_id: int) -> int:
    """Returns the destination address. For a broadcast, that byte is a part of the PGN."""
    return (frame_id & DESTINATION_BITS) >> 8


def highest_valid(bits: int) -> int:
    """Returns the highest raw value that is a measurement in a signal of this length.

    Above it lie the values for parameter-specific, reserved, error and not available.
    """
    if bits % 8 == 0:
        return (0xFB << bits - 8) - 1
    if bits == 1:
        return 1
    return 0xA if bits == 4 else (1 << bits) - 3
