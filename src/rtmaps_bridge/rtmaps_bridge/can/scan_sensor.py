"""Gathers the frames of a radar that sends one object a frame into one report a scan."""

import math
from functools import partial
from typing import Any

from fusion_core.adapters import Findings, Sensor
from rtmaps_bridge.can.frame import Frame
from rtmaps_bridge.can.frame_sensor import Emit
from rtmaps_bridge.can.keys import Key
from rtmaps_bridge.can.settings import ScanSettings, SensorSettings
from rtmaps_bridge.can.signals import Sender, SignalRegistry, SignalState
from rtmaps_bridge.mapping.mounting import mounted_report

# No radar takes this long to send a scan, so a frame that comes later is of the next.
_MAX_SCAN_NS = 200_000_000
_MAX_FRAMES = 4096


class ScanSensor:
    """Collects an object from each frame, and emits a report for each scan.

    A scan is reported with its last frame, or else when the next begins. Raises ValueError.
    """

    def __init__(
        self,
        sensor: Sensor,
        settings: SensorSettings,
        scan: ScanSettings,
        signals: SignalRegistry,
        findings: Findings,
        emit: Emit,
    ) -> None:
        self._sensor = sensor
        self._findings = findings
        self._emit = emit
        found = {m.name: m for each in scan.messages for m in signals.database.matching(each)}
        if len(found) == 1 and not (scan.counter or scan.start):
            raise ValueError("with one message, a scan needs a 'counter' or a 'start'")
        if any(key.signal is None or key.text for key in settings.keys.values()):
            raise ValueError("in a scan, each key is the number of one 'signal'")
        # With a message for each slot, a scan has each once.
        self._slots = len(found) if len(found) > 1 else None
        for message in found.values():
            keys = [Key(sensor, name, settings, signals, message) for name in settings.keys]
            counter = signals.counter(scan.counter, message) if scan.counter else None
            signals.register_message(message).listeners.append(
                partial(self._take, message.name, keys, counter)
            )
        self._units = {key.name: key.unit for key in keys}
        self._needs_start = scan.start is not None
        if scan.start:
            start = signals.database.message(scan.start)
            count = signals.counter(scan.count, start) if scan.count else None
            signals.register_message(start).listeners.append(partial(self._start, count))
        self._stamp_ns: int | None = None
        self._counter: float | None = None
        self._expected: float | None = None
        self._frames: list[str] = []
        self._objects: list[list[float]] = []

    def finish(self) -> None:
        """Emits the scan that is being collected, if there is one."""
        if self._stamp_ns is None:
            return
        if self._expected is not None and len(self._frames) < self._expected:
            self._findings.skip(f"frames missing from scans of '{self._sensor.name}'")
        values: dict[str, Any] = {
            key: [each[column] for each in self._objects] for column, key in enumerate(self._units)
        }
        stamp_ns, self._stamp_ns = self._stamp_ns, None
        self._emit(mounted_report(self._sensor, stamp_ns, values, self._units))

    def _begin(self, stamp_ns: int, expected: float | None) -> None:
        self.finish()
        self._stamp_ns, self._expected, self._counter = stamp_ns, expected, None
        self._frames, self._objects = [], []

    def _start(self, count: SignalState | None, frame: Frame, sender: Sender) -> None:
        self._begin(frame.stamp_ns, count.value(frame.stamp_ns, sender) if count else self._slots)
        if self._expected == 0:
            self.finish()

    def _take(
        self,
        message: str,
        keys: list[Key],
        counter: SignalState | None,
        frame: Frame,
        sender: Sender,
    ) -> None:
        now_ns = frame.stamp_ns
        number = counter.value(now_ns, sender) if counter else None
        if self._stamp_ns is None or not self._belongs(message, number, now_ns - self._stamp_ns):
            if self._needs_start:
                self.finish()
                self._findings.skip(
                    f"frames of '{self._sensor.name}' whose scan's start is missing"
                )
                return
            self._begin(now_ns, self._slots)
        self._counter = number
        self._frames.append(message)
        values = [key.current_value(key.terms[0], now_ns, sender) for key in keys]
        # Without a position, the mounting leaves the object out.
        self._objects.append([math.nan if value is None else value for value in values])
        if len(self._frames) >= min(self._expected or _MAX_FRAMES, _MAX_FRAMES):
            self.finish()

    def _belongs(self, message: str, number: float | None, age_ns: int) -> bool:
        is_repeat = self._slots is not None and message in self._frames
        return self._counter in (None, number) and not is_repeat and abs(age_ns) < _MAX_SCAN_NS
