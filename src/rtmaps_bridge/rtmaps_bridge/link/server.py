"""Listens for peers, and serves all of them from one thread that never waits for any."""

import logging
import selectors
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fusion_core.adapters import Findings
from rtmaps_bridge.link import protocol
from rtmaps_bridge.link.protocol import ProtocolError
from rtmaps_bridge.link.session import Deliver, Session

log = logging.getLogger("fusion")

MAX_PEERS = 16
# What one peer may have read before the others get their turn.
_TURN_BYTES = 16 * 2**10
# Small, so that old commands cannot pile up in the kernel either.
_SEND_BUFFER_BYTES = 4096
_TICK_S = 0.1


@dataclass
class _Peer:
    """One connection: its socket, its session, and the bytes that wait to be sent."""

    socket: socket.socket
    name: str
    session: Session
    unsent: bytes = b""


class Server:
    """The link's TCP server, with a `Session` for each peer. Raises OSError if it cannot listen."""

    def __init__(
        self, address: tuple[str, int], secret: str, findings: Findings, deliver: Deliver
    ) -> None:
        self._secret = secret
        self._findings = findings
        self._deliver = deliver
        family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self._listener = socket.create_server(address, family=family)
        self._listener.setblocking(False)
        self.port: int = self._listener.getsockname()[1]
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._peers: dict[socket.socket, _Peer] = {}
        # Guards the peers and what waits to be sent to them, which `command` touches too.
        self._lock = threading.Lock()
        self._is_stopping = False
        self._thread = threading.Thread(target=self._run, name="link", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._is_stopping = True
        self._thread.join()

    def command(self, actuator: str, values: Mapping[str, Any] | None, expires_ns: int) -> None:
        """Sends a command to every peer, or a release if `values` is None."""
        with self._lock:
            for peer in self._peers.values():
                if peer.session.is_authenticated:
                    peer.session.command(actuator, values, expires_ns)
                    _flush(peer)

    def _run(self) -> None:
        while not self._is_stopping:
            ready = {key.fileobj for key, _ in self._selector.select(_TICK_S)}
            if self._listener in ready:
                self._accept()
            for peer in list(self._peers.values()):
                try:
                    self._serve(peer, peer.socket in ready)
                except (ProtocolError, OSError) as error:
                    self._close(peer, str(error))
        for peer in list(self._peers.values()):
            self._close(peer, "")
        self._selector.close()
        self._listener.close()

    def _accept(self) -> None:
        try:
            connection, address = self._listener.accept()
        except OSError:
            return  # It has gone again.
        connection.setblocking(False)
        with suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        times = (time.time_ns(), time.monotonic_ns())
        peer = _Peer(
            connection, address[0], Session(self._secret, self._findings, self._deliver, *times)
        )
        self._selector.register(connection, selectors.EVENT_READ)
        with self._lock:
            self._peers[connection] = peer
        if len(self._peers) > MAX_PEERS:
            # The one that has been silent longest, so that idle connections cannot shut RTMaps out.
            unauthenticated = next(
                each for each in self._peers.values() if not each.session.is_authenticated
            )
            self._close(unauthenticated, f"{MAX_PEERS} peers are connected already")

    def _serve(self, peer: _Peer, is_readable: bool) -> None:
        session = peer.session
        if is_readable:
            was_authenticated, data = session.is_authenticated, peer.socket.recv(_TURN_BYTES)
            if not data:
                self._close(
                    peer, "it ended in the middle of a line" if session.is_in_mid_line else ""
                )
                return
            session.receive(data, time.time_ns())
            if session.is_authenticated and not was_authenticated:
                log.info("RTMaps has connected from %s.", peer.name)
        with self._lock:
            session.tick(time.time_ns(), time.monotonic_ns())
            _flush(peer)

    def _close(self, peer: _Peer, reason: str) -> None:
        with self._lock:
            del self._peers[peer.socket]
        if reason:
            self._findings.skip(f"a connection from {peer.name}, now closed: {reason}")
            with suppress(OSError):
                peer.socket.send(peer.unsent + protocol.encode("error", reason=reason))
        if peer.session.is_authenticated and not self._is_stopping:
            log.warning("RTMaps at %s has disconnected.", peer.name)
        self._selector.unregister(peer.socket)
        peer.socket.close()


def _flush(peer: _Peer) -> None:
    peer.unsent = peer.unsent or peer.session.take_outgoing()
    if peer.unsent:
        # A full buffer is tried again later; a broken connection shows when it is next read.
        with suppress(OSError):
            peer.unsent = peer.unsent[peer.socket.send(peer.unsent) :]
