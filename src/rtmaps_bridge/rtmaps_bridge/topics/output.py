"""Publishes an actuator's commands, or a result, as a message of any type."""

import time
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from fusion_core import DataContainer, UserError
from fusion_core.adapters import Output, Settings
from fusion_core.clock import SECOND_NS
from fusion_core.data.units import conversion
from rtmaps_bridge.mapping.outgoing import Source
from rtmaps_bridge.topics.field_paths import FieldPath, PathError
from rtmaps_bridge.topics.live import need_ros
from rtmaps_bridge.topics.mapped import Topic


class OutputSettings(Settings):
    topic: Topic
    type: str = Field(pattern=r"^\w+/(msg/)?\w+$")
    fields: dict[str, Source] = Field(min_length=1)


class TopicOutput(Output):
    """`keys` are an actuator's, with their units; a result's are not known. Raises ValueError."""

    def __init__(self, name: str, settings: OutputSettings, keys: Mapping[str, str] | None) -> None:
        self._name = name
        self._settings = settings
        self._is_command = keys is not None
        self._keys = keys or {}
        self._fields = [(FieldPath(path), source) for path, source in settings.fields.items()]
        self._conversions: dict[tuple[str, str], tuple[float, float]] = {}
        for _, source in self._fields if keys is not None else ():
            source.check_key(keys or {})
            self._conversion(source, keys or {})
        self._publisher: Any = None

    def open(self) -> None:
        try:
            need_ros()
            from rtmaps_bridge.ros.topic_publisher import TopicPublisher

            settings = self._settings
            self._publisher = TopicPublisher(
                self._name, settings.topic, settings.type, self._is_command
            )
            # Now, rather than when the truck is moving.
            self._message(None, {}, 0)
        except (UserError, PathError, ValueError, IndexError) as error:
            self.close()
            raise UserError(f"'{self._name}' cannot be published: {error}") from None

    def close(self) -> None:
        if self._publisher:
            self._publisher.close()
            self._publisher = None

    def send(self, report: DataContainer) -> None:
        self._publisher.publish(self._message(report, report.units, report.stamp_ns))

    def release(self) -> None:
        self._publisher.publish(self._message(None, self._keys, time.time_ns()))

    def _message(
        self, values: Mapping[str, Any] | None, units: Mapping[str, str], stamp_ns: int
    ) -> Any:
        message = self._publisher.new_message()
        stamp = getattr(getattr(message, "header", message), "stamp", None)
        if hasattr(stamp, "nanosec") and stamp is not None:
            stamp.sec, stamp.nanosec = divmod(stamp_ns, SECOND_NS)
        for path, source in self._fields:
            value = source.fill(values, *self._conversion(source, units))
            if value is None and self._is_command:
                value = source.fill(None)
            if value is None:
                raise ValueError(f"it has no key '{source.key}'")
            if path.is_list:
                value = () if values is None else value
                self._publisher.resize(*path.lists(message), len(value))
            path.write(message, value)
        return message

    def _conversion(self, source: Source, units: Mapping[str, str]) -> tuple[float, float]:
        pair = (units.get(source.key or "", ""), source.unit or "")
        if not all(pair):
            return 1.0, 0.0
        if pair not in self._conversions:
            self._conversions[pair] = conversion(*pair)
        return self._conversions[pair]
