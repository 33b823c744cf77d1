"""Publishes actuators' commands, or a result, as a message of any type."""

import time
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from fusion_core import DataContainer, UserError
from fusion_core.adapters import SECOND_NS, Settings, SharedOutput, conversion
from rtmaps_bridge.mapping.outgoing import FieldAssignments, Source
from rtmaps_bridge.topics.field_paths import FieldPath, PathError
from rtmaps_bridge.topics.live import require_ros
from rtmaps_bridge.topics.mapped import Topic


class OutputSettings(Settings):
    """The topic and type to publish, and what fills each field."""

    topic: Topic
    type: str = Field(pattern=r"^\w+/(msg/)?\w+$")
    fields: dict[str, Source] = Field(min_length=1)


class TopicOutput(SharedOutput):
    """Fills and publishes one topic's messages, for a result or for all its actuators."""

    def __init__(self, name: str, settings: OutputSettings) -> None:
        self._name = name
        self._settings = settings
        self._assignments = FieldAssignments()
        self._paths: dict[str, FieldPath] = {}
        # For the keys of the actuators. Those of a result are not known beforehand.
        self._units: dict[str, Mapping[str, str]] = {}
        self._is_command = False
        self._conversions: dict[tuple[str, str], tuple[float, float]] = {}
        self._publisher: Any = None

    def add(self, name: str, settings: OutputSettings, keys: Mapping[str, str] | None) -> None:
        """Adds the fields of a result, or of an actuator with these `keys`. Raises ValueError."""
        if settings.type.replace("/msg/", "/") != self._settings.type.replace("/msg/", "/"):
            raise ValueError(f"'{self._name}' publishes this topic as {self._settings.type}")
        self._is_command = keys is not None
        for path, source in settings.fields.items():
            self._assignments.add(name, path, source)
            self._paths[path], self._units[path] = FieldPath(path), keys or {}
            if keys is not None:
                source.check_key(keys)
                self._conversion(source, keys)

    def open(self) -> None:
        try:
            require_ros()
            from rtmaps_bridge.ros.topic_publisher import TopicPublisher

            settings = self._settings
            self._publisher = TopicPublisher(
                self._name, settings.topic, settings.type, self._is_command
            )
            # Now, rather than when the truck is moving.
            self._message({})
        except (UserError, PathError, ValueError, IndexError) as error:
            self.close()
            raise UserError(f"'{self._name}' cannot be published: {error}") from None

    def close(self) -> None:
        if self._publisher:
            self._publisher.close()
            self._publisher = None

    def send_together(self, commands: Mapping[str, DataContainer]) -> None:
        self._publisher.publish(self._message(commands))

    def _message(self, reports: Mapping[str, DataContainer]) -> Any:
        message = self._publisher.new_message()
        stamp = getattr(getattr(message, "header", message), "stamp", None)
        if hasattr(stamp, "nanosec") and stamp is not None:
            stamp_ns = max((each.stamp_ns for each in reports.values()), default=time.time_ns())
            stamp.sec, stamp.nanosec = divmod(stamp_ns, SECOND_NS)
        for target, source, values in self._assignments.of(reports):
            path = self._paths[target]
            units = values.units if isinstance(values, DataContainer) else self._units[target]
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
