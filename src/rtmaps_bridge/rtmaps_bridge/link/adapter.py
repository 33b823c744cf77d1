"""The `rtmaps` adapter: reports from the link or a recording, and commands over the link."""

import ipaddress
import logging
import os
import re
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from fusion_core import DataContainer, UserError
from fusion_core.adapters import Adapter, AdapterSetup, Feed, Output, Settings
from rtmaps_bridge.link.protocol import DEFAULT_PORT, Sample
from rtmaps_bridge.link.server import Server
from rtmaps_bridge.link.streams import SensorSettings, StreamMapper

log = logging.getLogger("fusion")

# A shorter one could be guessed from an overheard hello.
_MIN_SECRET_LENGTH = 16


class LinkSettings(Settings):
    """Where the adapter listens for RTMaps, and the secret that a peer must know."""

    host: str = "127.0.0.1"
    port: int = Field(default=DEFAULT_PORT, ge=0, le=65535)
    secret: str = Field(default="", repr=False)
    """The text itself, or `$VARIABLE`."""


class RtmapsAdapter(Adapter):
    """Runs the link's server, and maps RTMaps' streams to sensors."""

    def __init__(self, setup: AdapterSetup) -> None:
        super().__init__(setup)
        self._setup = setup
        self._settings = settings = setup.settings(LinkSettings)
        if not settings.secret and not _is_loopback(settings.host):
            problem = "other machines can reach this address, so the link needs a 'secret'"
            raise setup.error(("adapters", self.name, "host"), problem)
        self.streams = StreamMapper(setup.profile, self.findings)
        for sensor, sensor_settings in setup.sensors(SensorSettings):
            try:
                self.streams.add(sensor, sensor_settings)
            except ValueError as error:
                raise setup.error(("sensors", sensor.name), error) from None
        for name, actuator in setup.actuators().items():
            setup.actuator(name, Settings)
            self.actuator_outputs[name] = _LinkOutput(self, name, actuator.keys)

    def start(self, feed: Feed) -> None:
        def deliver(sample: Sample, stamp_ns: int) -> None:
            with self.findings.surviving("samples from RTMaps that make no report"):
                for report in self.streams.reports(
                    sample.stream, stamp_ns, sample.values, sample.units
                ):
                    feed(report)

        host, port = self._settings.host, self._settings.port
        try:
            self.server = Server((host, port), self._secret(), self.findings, deliver)
        except OSError as error:
            raise UserError(
                f"The adapter '{self.name}' cannot listen on {host}, port {port}: "
                f"{error.strerror}. Stop what uses it, or give another 'host' or 'port'."
            ) from None
        log.info("Waiting for RTMaps on %s, port %d.", host, self.server.port)

    def stop(self) -> None:
        self.server.stop()

    def _secret(self) -> str:
        """Read only now, so that replaying a recording with the truck's profile needs none."""
        secret, at = self._settings.secret, ("adapters", self.name, "secret")
        if variable := re.fullmatch(r"\$\{?(\w+)\}?", secret):
            if not os.environ.get(variable[1]):
                raise self._setup.error(at, f"the environment variable {variable[1]} is not set")
            secret = os.environ[variable[1]]
        if secret and len(secret) < _MIN_SECRET_LENGTH:
            raise self._setup.error(at, f"needs {_MIN_SECRET_LENGTH} characters or more")
        return secret


class _LinkOutput(Output):
    """Sends one actuator's commands to every connected peer."""

    def __init__(self, adapter: RtmapsAdapter, name: str, keys: Mapping[str, Any]) -> None:
        self._adapter = adapter
        self._name = name
        self._keys = keys

    def send(self, report: DataContainer) -> None:
        values = {key: report[key] for key in self._keys if key in report}
        self._adapter.server.command(self._name, values, report.origin.expires_ns)

    def release(self) -> None:
        self._adapter.server.command(self._name, None, 0)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
