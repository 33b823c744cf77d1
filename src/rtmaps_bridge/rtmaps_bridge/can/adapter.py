"""The `can` adapter: one bus, its DBC files, and the sensors and actuators on it."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakValueDictionary

from fusion_core import DataContainer, UserError
from fusion_core.adapters import (
    Actuator,
    AdapterSetup,
    Converter,
    Feed,
    Output,
    Sensor,
    TopicReader,
    UnavailableError,
    choices,
    stamp_of,
)
from rtmaps_bridge.can.addresses import LISTEN_S, AddressConflictCheck
from rtmaps_bridge.can.bus import LiveBus
from rtmaps_bridge.can.database import Database
from rtmaps_bridge.can.decoder import Decoder
from rtmaps_bridge.can.frame import Frame, count_error_frame, count_remote_frame
from rtmaps_bridge.can.message_output import MessageOutput, MessageOutputSettings, frame_id_of
from rtmaps_bridge.can.settings import CanSettings, SensorSettings
from rtmaps_bridge.can.signals import SignalRegistry
from rtmaps_bridge.topics.live import absolute, listen

if TYPE_CHECKING:
    from rtmaps_bridge.can.survey import Survey

FRAME_TYPE = "can_msgs/msg/Frame"
FD_FRAME_TYPE = "ros2_socketcan_msgs/msg/FdFrame"
# The adapter of this process that sends each id on each channel. Two may share a bus.
_senders: WeakValueDictionary[tuple[str | None, int], "CanAdapter"] = WeakValueDictionary()


class CanAdapter(TopicReader):
    """Decodes one CAN bus into reports, live or from a log, and sends commands on it."""

    own_dbc: ClassVar[Path | None] = None
    """Set for J1939, where every extended id is matched by its PGN."""

    def __init__(self, setup: AdapterSetup) -> None:
        super().__init__(setup)
        self.setup = setup
        self.settings = settings = setup.settings(CanSettings)
        if settings.interface != "socketcan":
            from can.interfaces import BACKENDS

            if settings.interface not in BACKENDS:
                problem = (
                    f"python-can has no such interface. {choices(settings.interface, BACKENDS)}"
                )
                raise setup.error(("adapters", self.name, "interface"), problem)
        self._log_channels = _log_channels(settings)
        self._sensors = self.sensors()
        self._decoder: Decoder | None = None
        # cantools takes half a second to import, which a run without frames need not wait for.
        if settings.model_fields_set or setup.sensors(SensorSettings) or self.live_channel():
            self._decoder = self.new_decoder()
        self._live: Any = None
        self._messages: dict[tuple[int, bool], MessageOutput] = {}
        self.addresses = AddressConflictCheck()
        self.frame_watchers: list[Callable[[Frame], None]] = [self.addresses.take]
        """Each is given the other nodes' live frames."""
        for name, actuator in setup.actuators().items():
            try:
                if settings.channel is None or settings.topic:
                    raise ValueError(f"to send, '{self.name}' needs a 'channel' and no 'topic'")
                self.actuator_outputs[name] = self.output(name, actuator)
            except ValueError as error:
                raise setup.error(("actuators", name), error) from None

    @staticmethod
    def survey(recordings: Sequence[Path], databases: Sequence[Path]) -> "Survey":
        """Surveys recordings for `fusion inspect --dbc`, which finds this by the entry point."""
        from rtmaps_bridge.can.survey import survey_of

        return survey_of(recordings, databases)

    def sensors(self) -> list[tuple[Sensor, SensorSettings]]:
        """Returns the sensors that this bus feeds, with their settings."""
        return self.setup.sensors(SensorSettings)

    def output(self, name: str, actuator: Actuator) -> Output:
        """Returns the output for an actuator. Those in one message share it."""
        settings = self.setup.actuator(name, MessageOutputSettings)
        self._refuse_other_adapters(settings.message)
        signals = self._signals()
        message = signals.database.message(settings.message)
        frame_id = frame_id_of(message, settings, is_j1939=signals.is_j1939(message))
        output = self._messages.setdefault(
            (frame_id, message.is_extended_frame),
            MessageOutput(message, frame_id, signals, self.send, self.addresses),
        )
        output.add(name, settings, actuator)
        return output

    def live_channel(self) -> str | None:
        """Returns the channel to open, or None if live frames come from a topic."""
        return None if self.settings.topic else self.settings.channel

    def new_decoder(self) -> Decoder:
        return Decoder(self.setup, self._signals(), self._sensors)

    def is_own(self, log_channel: str) -> bool:
        """Returns whether a log's channel is this adapter's bus."""
        return not self._log_channels or log_channel in self._log_channels

    def rewind(self) -> None:
        self._decoder = None

    def finish(self) -> Iterable[DataContainer]:
        return self._decoder.finish() if self._decoder else ()

    def sensors_on(self, topic: str) -> Collection[str]:
        return [sensor.name for sensor, _ in self._sensors]

    def converters(self, topics: Mapping[str, str]) -> Mapping[str, Converter]:
        """Reads the profile's topic or, with neither topic nor channel, any topic of frames."""
        own = self.settings.topic
        readers = {FRAME_TYPE: self._from_topic, FD_FRAME_TYPE: self._from_fd_topic}
        found = {
            topic: partial(readers[type_name], topic)
            for topic, type_name in topics.items()
            if type_name in readers
            and (absolute(topic) == absolute(own) if own else self.settings.channel is None)
        }
        if found:
            self._decoder = self._decoder or self.new_decoder()
        return found

    def check_arming(self) -> None:
        """Listens for a node on one of our source addresses, before anything is sent."""
        if self.addresses.ours and (channel := self.live_channel()):
            bus = LiveBus(self.settings, channel, self.findings, self._watch)
            sleep(LISTEN_S)
            bus.stop()
        if conflicts := self.addresses.conflicts():
            raise UserError(" ".join(["The system is not armed.", *conflicts]))

    def start(self, feed: Feed) -> None:
        def take(frame: Frame, is_echo: bool) -> None:
            self._watch(frame, is_echo)
            for report in self._reports(frame):
                feed(report)

        if channel := self.live_channel():
            if self.settings.interface == "socketcan" and "bitrate" in self.settings.options:
                self.findings.note(f"SocketCAN ignores 'bitrate'. Set {channel}'s with `ip link`.")
            self._live = LiveBus(self.settings, channel, self.findings, take)
            return
        try:
            self._live = listen(self, feed)
        except UnavailableError as error:
            raise UnavailableError(f"it has no 'channel', and for a topic {error}") from None

    def stop(self) -> None:
        self._live.stop()
        for key in [key for key, sender in _senders.items() if sender is self]:
            del _senders[key]

    def send(self, frame_id: int, is_extended: bool, data: bytes, is_fd: bool = False) -> None:
        """Sends one frame on the live bus. Raises if it cannot go out now."""
        _senders[self.settings.channel, frame_id] = self
        self._live.send(frame_id, is_extended, data, is_fd)

    @cached_property
    def _database(self) -> Database:
        try:
            return Database(self.settings.dbc, self.settings.messages, self.own_dbc)
        except ValueError as error:
            raise self.setup.error(("adapters", self.name, "dbc"), error) from None

    def _watch(self, frame: Frame, is_echo: bool) -> None:
        if not self.actuator_outputs or is_echo:
            return
        if _senders.get((frame.channel, frame.id), self) is self:
            for watch in self.frame_watchers:
                watch(frame)

    def _refuse_other_adapters(self, message: str) -> None:
        profile = self.setup.profile
        for name, other in profile.actuators.items():
            if other.adapter in (None, self.name):
                continue
            channel = (profile.adapters[str(other.adapter)].model_extra or {}).get("channel")
            is_same_bus = str(channel) == self.settings.channel
            if is_same_bus and (other.model_extra or {}).get("message") == message:
                raise ValueError(
                    f"'{name}' is sent as {message} on this channel too, and each would switch "
                    "the other off. Send both 'to' one adapter"
                )

    def _signals(self) -> SignalRegistry:
        return SignalRegistry(self._database, all_j1939=self.own_dbc is not None)

    def _reports(self, frame: Frame) -> list[DataContainer]:
        self._decoder = self._decoder or self.new_decoder()
        reports = self._decoder.decode(frame)
        if reports is not None:
            return reports
        self.findings.leave(frame.label)
        return []

    def _from_topic(self, topic: str, message: Any) -> list[DataContainer]:
        if message.is_error:
            count_error_frame(self.findings, topic)
        elif message.is_rtr:
            count_remote_frame(self.findings, topic)
        else:
            stamp_ns, data = stamp_of(message.header.stamp), bytes(message.data[: message.dlc])
            return self._reports(Frame(stamp_ns, topic, message.id, message.is_extended, data))
        return []

    def _from_fd_topic(self, topic: str, message: Any) -> list[DataContainer]:
        """Its `len` counts bytes, and is no DLC. Some drivers pad `data` to 64."""
        if message.is_error:
            count_error_frame(self.findings, topic)
        elif message.len > len(message.data):
            self.findings.skip(f"frames on {topic} with less data than their 'len'")
        else:
            stamp_ns, data = stamp_of(message.header.stamp), bytes(message.data[: message.len])
            return self._reports(Frame(stamp_ns, topic, message.id, message.is_extended, data))
        return []


def _log_channels(settings: CanSettings) -> set[str]:
    if settings.log_channel or not settings.channel:
        return set(filter(None, [settings.log_channel]))
    # Linux counts its buses from 0, and the tools that write the other formats from 1.
    numbered = re.fullmatch(r"v?can(\d+)", settings.channel)
    return {settings.channel, *([str(int(numbered[1]) + 1)] if numbered else [])}
