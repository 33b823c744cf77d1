"""Maps a peer's clock, such as RTMaps' microseconds from a diagram's launch, onto ours."""


class PeerClock:
    """Estimates the offset of a peer's clock from the round trips of pings.

    A peer's reading was taken between our question and its answer, which bounds the offset. The
    offset moves only when it lies outside such bounds. So it follows drift and jumps, while a slow
    answer, whose bounds are wide, changes nothing: a backlog cannot pass for a slow clock.
    """

    def __init__(self, asked_ns: int, peer_us: int, answered_ns: int) -> None:
        self._offset_ns = (asked_ns + answered_ns) // 2 - peer_us * 1000

    def observe(self, asked_ns: int, peer_us: int, answered_ns: int) -> None:
        """Corrects the offset by one round trip."""
        lowest, highest = asked_ns - peer_us * 1000, answered_ns - peer_us * 1000
        self._offset_ns = min(max(self._offset_ns, lowest), highest)

    def to_local_ns(self, peer_us: int) -> int:
        return peer_us * 1000 + self._offset_ns

    def to_peer_us(self, time_ns: int) -> int:
        return (time_ns - self._offset_ns) // 1000
