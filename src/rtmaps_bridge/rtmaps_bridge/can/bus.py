"""A live CAN bus through python-can, opened again whenever it fails."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fusion_core.adapters import Findings
from rtmaps_bridge.can.frame import Frame, from_python_can
from rtmaps_bridge.can.settings import CanSettings

log = logging.getLogger("fusion")

_REOPEN_AFTER_S = 0.25
# How soon the thread notices that it is to stop.
_RECEIVE_TIMEOUT_S = 0.1


class LiveBus:
    """Receives a bus's frames on a thread of its own, and sends frames on it.

    `take` is given each frame, and whether it is the echo of one that was sent here.
    """

    def __init__(
        self,
        settings: CanSettings,
        channel: str,
        findings: Findings,
        take: Callable[[Frame, bool], None],
    ) -> None:
        self._settings = settings
        self._channel = channel
        self._findings = findings
        self._take = take
        # SocketCAN marks any program's frames as sent here, but echoes ours only on request.
        self._has_echo = settings.interface != "socketcan" or bool(
            settings.options.get("receive_own_messages")
        )
        self._bus: Any = None
        # Keeps a bus from being closed while a frame is sent on it.
        self._sending = threading.Lock()
        self._stop = threading.Event()
        self._is_down = False
        self._open()
        self._thread = threading.Thread(target=self._run, name=channel, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()

    def send(self, frame_id: int, is_extended: bool, data: bytes, is_fd: bool = False) -> None:
        """Sends a frame, or raises if it cannot go out now: a command must never be queued."""
        import can

        message = can.Message(
            arbitration_id=frame_id, is_extended_id=is_extended, data=data, is_fd=is_fd, check=True
        )
        with self._sending:
            if self._bus is None:
                raise OSError(f"{self._channel} is not open")
            self._bus.send(message, timeout=0)

    def _run(self) -> None:
        while not self._stop.is_set():
            if self._bus is None:
                if not self._stop.wait(_REOPEN_AFTER_S):
                    self._open()
            elif (message := self._receive()) and (
                frame := from_python_can(message, self._channel, self._findings)
            ):
                with self._findings.surviving(f"frames of {self._channel} that make no report"):
                    self._take(frame, self._has_echo and not message.is_rx)
        self._close()

    def _open(self) -> None:
        import can

        settings, channel = self._settings, self._channel
        options = {"fd": True, **settings.options} if settings.fd else settings.options
        try:
            # Only the profile configures the bus, not ~/.canrc or the environment.
            self._bus = can.Bus(
                int(channel) if channel.isdecimal() else channel,
                settings.interface,
                ignore_config=True,
                **options,
            )
        except Exception as error:  # Each maker's driver has errors of its own.
            self._went_down("cannot be opened", error)

    def _receive(self) -> Any:
        try:
            message = self._bus.recv(_RECEIVE_TIMEOUT_S)
        except Exception as error:  # As above.
            self._went_down("has failed", error)
            self._close()
            return None
        if self._is_down:
            self._is_down = False
            log.info("The CAN bus %s is open.", self._channel)
        return message

    def _close(self) -> None:
        with self._sending:
            bus, self._bus = self._bus, None
        if bus is not None:
            with suppress(Exception):
                bus.shutdown()

    def _went_down(self, how: str, error: Exception) -> None:
        if not self._is_down:
            self._is_down = True
            log.warning(
                "The CAN bus %s %s: %s. It is tried again and again.", self._channel, how, error
            )
