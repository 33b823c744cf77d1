"""Turns one bus's frames into reports."""

from collections.abc import Collection, Sequence

from fusion_core import DataContainer, UserError
from fusion_core.adapters import AdapterSetup, Sensor
from rtmaps_bridge.can.frame import Frame, bus_name
from rtmaps_bridge.can.frame_sensor import FrameSensor
from rtmaps_bridge.can.keys import Key
from rtmaps_bridge.can.pgn import pgn_of
from rtmaps_bridge.can.scan_sensor import ScanSensor
from rtmaps_bridge.can.settings import SensorSettings
from rtmaps_bridge.can.signals import MessageDecoder, SignalRegistry
from rtmaps_bridge.mapping.mounting import check_keys


class Decoder:
    """Hands each frame to the sensors that use it, and collects the reports that they make."""

    sees_every_frame = False
    """Whether it must also be given those that it has called unused before."""

    def __init__(
        self,
        setup: AdapterSetup,
        signals: SignalRegistry,
        sensors: Sequence[tuple[Sensor, SensorSettings]],
    ) -> None:
        self._setup = setup
        self._signals = signals
        self._made: list[DataContainer] = []
        self._channels: dict[MessageDecoder, str] = {}
        self._sensors: list[FrameSensor | ScanSensor] = []
        self._messages_of: dict[str, list[MessageDecoder]] = {}
        self._signed = {s.name for s, own in sensors if any(e.sign for e in own.keys.values())}
        for sensor, settings in sensors:
            signals.asked_for = self._messages_of[sensor.name] = []
            self._sensors.append(self._sensor(sensor, settings))

    def narrow(self, sensors: Collection[str]) -> None:
        """From now on, decodes only the messages that these sensors need."""
        # Those that take their sign from a gear tell each other which way the truck goes.
        kept = {*sensors, *(self._signed if self._signed.intersection(sensors) else ())}
        self._signals.keep_only({each for name in kept for each in self._messages_of.get(name, ())})

    def decode(self, frame: Frame) -> list[DataContainer] | None:
        """Returns the reports that a frame completes, or None if no sensor uses it."""
        uses = self._signals.for_frame(frame)
        if not uses:
            if frame.is_extended and self._signals.unmarked:
                self._note_unmarked(frame)
            return None
        for decoder in uses:
            first = self._channels.setdefault(decoder, frame.channel)
            if first != frame.channel and not decoder.is_j1939:
                raise UserError(
                    f"The id of {decoder.message.name} is on both {bus_name(first)} and "
                    f"{bus_name(frame.channel)}. Give the adapter '{self._setup.name}' a 'channel'."
                )
            try:
                decoder.take(frame, self._setup.findings)
            except (ValueError, TypeError, OverflowError) as error:
                self._setup.findings.skip(
                    f"frames of {frame.label} that make no report", str(error)
                )
        return self._taken()

    def finish(self) -> list[DataContainer]:
        """Returns the reports that are still held back when the input ends."""
        for sensor in self._sensors:
            sensor.finish()
        return self._taken()

    def _note_unmarked(self, frame: Frame) -> None:
        if name := self._signals.unmarked.get(pgn_of(frame.id)):
            self._setup.findings.note(
                f"{frame.label} has the PGN of {name}, which its DBC does not mark as J1939. If "
                f"this is a J1939 bus, give the adapter '{self._setup.name}' the type j1939."
            )

    def _taken(self) -> list[DataContainer]:
        made = self._made.copy()
        self._made.clear()
        return made

    def _sensor(self, sensor: Sensor, settings: SensorSettings) -> FrameSensor | ScanSensor:
        at: tuple[str, ...] = ("sensors", sensor.name)
        signals, emit = self._signals, self._made.append
        try:
            if not settings.keys:
                raise ValueError("needs 'keys', each with the signal that it is made of")
            check_keys(sensor, settings.keys)
            if settings.scan:
                return ScanSensor(
                    sensor, settings, settings.scan, signals, self._setup.findings, emit
                )
            keys = []
            for name in settings.keys:
                at = ("sensors", sensor.name, "keys", name)
                keys.append(Key(sensor, name, settings, signals))
            return FrameSensor(sensor, keys, emit)
        except ValueError as error:
            raise self._setup.error(at, error) from None
