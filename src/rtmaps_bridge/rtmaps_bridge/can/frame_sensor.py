"""Makes a sensor's reports from frames, one for each frame that has any of its keys."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fusion_core import DataContainer
from fusion_core.adapters import OBJECT_ROLES, Sensor
from rtmaps_bridge.can.frame import Frame
from rtmaps_bridge.can.keys import Key
from rtmaps_bridge.can.signals import CONDITION_LIFE_NS, MessageDecoder, Sender
from rtmaps_bridge.mapping.mounting import mounted_report

Emit = Callable[[DataContainer], None]

_POSITION = ("latitude", "longitude")
# Parts of one measurement that come in frames of their own follow one another this closely.
_JOIN_WINDOW_NS = 50_000_000


class FrameSensor:
    """Emits a sensor's keys as their frames arrive, joining those that belong together."""

    def __init__(self, sensor: Sensor, keys: list[Key], emit: Emit) -> None:
        self._sensor = sensor
        self._keys = keys
        self._emit = emit
        self._units = {key.name: key.unit for key in keys}
        mount = sensor.mount
        # Keys that mean something only together. A report waits for all, and takes the rest along.
        self._joined_keys: tuple[str, ...] = ()
        if sensor.role == "gnss":
            self._joined_keys = tuple(name for name in _POSITION if name in self._units)
        elif sensor.role in OBJECT_ROLES:
            self._joined_keys = tuple(self._units.keys() & {"x", "y", "range", "bearing"})
        self._is_rotated = sensor.role == "imu" and bool(mount.roll or mount.pitch or mount.yaw)
        self._latest: dict[str, tuple[int, Any]] = {}
        for decoder in dict.fromkeys(term.decoder for key in keys for term in key.terms):
            own = [key for key in keys if any(term.decoder is decoder for term in key.terms)]
            decoder.listeners.append(partial(self._take, decoder, own))

    def finish(self) -> None:
        """Emits the values that are still held back when the input ends."""
        for key in self._keys:
            for stamp_ns, value in key.flush():
                self._report(stamp_ns, {key.name: value})

    def _take(self, decoder: MessageDecoder, keys: list[Key], frame: Frame, sender: Sender) -> None:
        by_stamp: dict[int, dict[str, Any]] = {}
        for key in keys:
            for stamp_ns, value in key.samples(decoder, frame.stamp_ns, sender):
                by_stamp.setdefault(stamp_ns, {})[key.name] = value
        for stamp_ns, values in by_stamp.items():
            self._report(stamp_ns, values)

    def _report(self, stamp_ns: int, values: dict[str, Any]) -> None:
        if self._joined_keys or self._is_rotated:
            self._latest |= {name: (stamp_ns, value) for name, value in values.items()}
            values = self._recent(stamp_ns)
            if any(name not in values for name in self._joined_keys):
                return
            for name in self._joined_keys:
                del self._latest[name]
        report = mounted_report(self._sensor, stamp_ns, values, self._units)
        if len(report):
            self._emit(report)

    def _recent(self, now_ns: int) -> dict[str, Any]:
        recent = {}
        for name in self._units:
            life_ns = (
                _JOIN_WINDOW_NS
                if self._is_rotated or name in self._joined_keys
                else CONDITION_LIFE_NS
            )
            if name in self._latest and abs(now_ns - self._latest[name][0]) <= life_ns:
                recent[name] = self._latest[name][1]
        return recent
