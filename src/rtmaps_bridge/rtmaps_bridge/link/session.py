"""The link's protocol for one peer, from hello on. It knows no socket, and time is passed in."""

import hmac
import secrets
from collections.abc import Callable, Mapping
from typing import Any

from fusion_core.adapters import MAX_NAME_LENGTH, MAX_SENSORS, SECOND_NS, BoundedCache, Findings
from rtmaps_bridge.link import protocol
from rtmaps_bridge.link.peer_clock import PeerClock
from rtmaps_bridge.link.protocol import ProtocolError, Sample, field

PING_EVERY_NS = SECOND_NS // 4
# A peer that has not said hello, or answered a ping, for this long is gone.
TIMEOUT_NS = 5 * SECOND_NS
# A report that was on its way for longer has waited in a queue, and newer ones are behind it.
MAX_AGE_NS = SECOND_NS // 2
# A sample that another RTMaps took keeps that one's clock, and may lie ahead of its own sending.
_AHEAD_US = 1_000_000

# Takes a sample and its stamp on our clock.
Deliver = Callable[[Sample, int], None]


class Session:
    """Authenticates one peer, tracks its clock, and exchanges samples and commands with it."""

    def __init__(
        self, secret: str, findings: Findings, deliver: Deliver, now_ns: int, steady_ns: int
    ) -> None:
        self._secret = secret
        self._findings = findings
        self._deliver = deliver
        self._challenge = secrets.token_hex(16)
        self._clock: PeerClock | None = None
        self._unfinished = bytearray()
        self._ping: tuple[int, int] | None = (0, now_ns)
        self._pings = 0
        self._asked_steady_ns = steady_ns
        self._leads_us: BoundedCache[str, int] = BoundedCache(MAX_SENSORS)
        # One line for each purpose: a newer command replaces one that has not left yet.
        self._outgoing = {
            "hello": protocol.encode("hello", version=protocol.VERSION, challenge=self._challenge)
        }

    @property
    def is_authenticated(self) -> bool:
        """Whether the peer has completed the handshake."""
        return self._clock is not None

    @property
    def is_in_mid_line(self) -> bool:
        return bool(self._unfinished)

    def take_outgoing(self) -> bytes:
        """Returns the lines that wait to be sent, and forgets them."""
        lines, self._outgoing = self._outgoing, {}
        return b"".join(lines.values())

    def receive(self, data: bytes, now_ns: int) -> None:
        """Handles each line that these bytes complete. Raises ProtocolError."""
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._add(end)
            line, self._unfinished = bytes(self._unfinished), bytearray()
            if line.strip():
                self._handle(protocol.decode(line), now_ns)
        self._add(rest)

    def tick(self, now_ns: int, steady_ns: int) -> None:
        """Queues a ping when one is due. Raises ProtocolError if the peer has timed out."""
        waited_ns = steady_ns - self._asked_steady_ns
        if self._ping and waited_ns > TIMEOUT_NS:
            raise ProtocolError("no answer to a ping" if self.is_authenticated else "no hello")
        if not self._ping and waited_ns >= PING_EVERY_NS:
            self._pings += 1
            self._ping, self._asked_steady_ns = (self._pings, now_ns), steady_ns
            self._outgoing["ping"] = protocol.encode("ping", id=self._pings)

    def command(self, actuator: str, values: Mapping[str, Any] | None, expires_ns: int) -> None:
        """Queues a command, or a release if `values` is None, in place of any unsent one."""
        if self._clock is None:
            return
        if values is None:
            line = protocol.encode("release", actuator=actuator)
        else:
            expires_us = self._clock.to_peer_us(expires_ns)
            line = protocol.encode(
                "command", actuator=actuator, values=values, expires_us=expires_us
            )
        self._outgoing[f"actuator {actuator}"] = line

    def _add(self, part: bytes) -> None:
        max_bytes = protocol.MAX_LINE_BYTES if self.is_authenticated else protocol.MAX_HELLO_BYTES
        if len(self._unfinished) + len(part) > max_bytes:
            raise ProtocolError(f"a line is longer than {max_bytes:,} bytes")
        self._unfinished += part

    def _handle(self, message: dict[str, Any], now_ns: int) -> None:
        if self._clock is None:
            self._hello(message, now_ns)
        elif message["type"] == "report":
            self._report(protocol.sample(message), self._clock, now_ns)
        elif (
            message["type"] == "pong" and self._ping and field(message, "id", int) == self._ping[0]
        ):
            self._clock.observe(self._ping[1], field(message, "time_us", int), now_ns)
            self._ping = None
            if (dropped := field(message, "dropped", int, 0)) > 0:
                self._findings.skip("reports that RTMaps could not send in time", count=dropped)

    def _hello(self, message: dict[str, Any], now_ns: int) -> None:
        if message["type"] != "hello" or message.get("version") != protocol.VERSION:
            raise ProtocolError(f"the first line must be a hello of version {protocol.VERSION}")
        theirs = field(message, "challenge", str, "")
        if self._secret:
            expected = protocol.proof(self._secret, "peer", self._challenge, theirs)
            given = field(message, "proof", str, "").encode(errors="replace")
            if not hmac.compare_digest(expected.encode(), given):
                raise ProtocolError("the secret is wrong")
        assert self._ping is not None
        clock = PeerClock(self._ping[1], field(message, "time_us", int), now_ns)
        # The first ping follows at once: a hello may have waited for a busy peer.
        self._ping, self._asked_steady_ns = None, self._asked_steady_ns - PING_EVERY_NS
        ours = protocol.proof(self._secret, "bridge", self._challenge, theirs)
        self._outgoing["welcome"] = protocol.encode("welcome", proof=ours)
        # Last, since from here on another thread may add commands.
        self._clock = clock

    def _report(self, sample: Sample, clock: PeerClock, now_ns: int) -> None:
        if now_ns - clock.to_local_ns(sample.sent_us) > MAX_AGE_NS:
            self._findings.skip("reports from RTMaps that had waited too long on the way")
            return
        lead_us = sample.stamp_us - sample.sent_us
        if lead_us > _AHEAD_US:
            # The quickest sample so far shows the two clocks' difference best.
            stream = sample.stream[:MAX_NAME_LENGTH]
            known_us = self._leads_us.get(stream)
            if known_us is None or not 0 <= known_us - lead_us < 10 * _AHEAD_US:
                self._leads_us.keep(stream, lead_us, weight=known_us is None)
            lead_us = self._leads_us[stream]
        else:
            lead_us = 0
        self._deliver(sample, clock.to_local_ns(sample.stamp_us - lead_us))
