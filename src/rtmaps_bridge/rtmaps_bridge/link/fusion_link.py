"""The RTMaps side of the link. Copy this one file, and name it in a Python Bridge component.

It has never run inside RTMaps itself. It keeps to Python 3.6, the standard library, and the calls
that the vendor's own examples make. docs/rtmaps.md describes its properties.
"""

import hashlib
import hmac
import json
import math
import os
import select
import socket
import threading
import time
from collections import deque
from typing import Any, Deque, Dict, List, Optional, Tuple

import rtmaps.core
import rtmaps.reading_policy
import rtmaps.types
from rtmaps.base_component import BaseComponent

VERSION = 1
RECONNECT_AFTER_S = 0.5
# The bridge pings four times a second, so after this long it is gone.
TIMEOUT_S = 5.0
# A command holds until its own expiry, and never longer than this, even if RTMaps' clock stops.
COMMAND_LIFE_S = 0.15
# Samples wait for a slow bridge up to this many. Then the oldest are dropped, and counted.
MAX_WAITING = 1000
MAX_LINE_BYTES = 2**20
TICK_S = 0.01


def parse_ports(text: str) -> List[Tuple[str, List[str]]]:
    """Parses 'wheels: speed; gnss: latitude, longitude' into port names and their keys."""
    ports = []
    for part in filter(str.strip, text.split(";")):
        name, _, keys = part.partition(":")
        ports.append((name.strip(), [key.strip() for key in keys.split(",") if key.strip()]))
    return ports


def as_values(data: Any, keys: List[str]) -> Dict[str, Any]:
    """Names a sample's elements by the port's keys.

    Keys that end in [] take the elements after the others' in turn: x[], y[] reads x y x y.
    """
    data = data.tolist() if hasattr(data, "tolist") else data
    elements = list(data) if isinstance(data, (list, tuple)) else [data]
    if not keys:
        return {str(position): element for position, element in enumerate(elements)}
    single = [key for key in keys if not key.endswith("[]")]
    arrays = [key[:-2] for key in keys if key.endswith("[]")]
    rest = elements[len(single) :]
    if len(elements) < len(single) or (arrays and len(rest) % len(arrays)):
        raise ValueError(
            "{} elements do not fit the keys {}".format(len(elements), ", ".join(keys))
        )
    values = dict(zip(single, elements))
    values.update({key: rest[position :: len(arrays)] for position, key in enumerate(arrays)})
    return values


def proof(secret: str, side: str, bridge_challenge: str, own_challenge: str) -> str:
    """Returns the HMAC by which one side shows that it knows the secret."""
    text = "{} {} {}".format(side, bridge_challenge, own_challenge)
    return hmac.new(secret.encode(), text.encode(), hashlib.sha256).hexdigest()


def encode_line(kind: str, **fields: Any) -> bytes:
    """Encodes one message of the link as a line of JSON."""
    return json.dumps(dict(fields, type=kind), separators=(",", ":")).encode() + b"\n"


class rtmaps_python(BaseComponent):
    """The component: sends its inputs to the bridge, and writes commands to its outputs.

    RTMaps dictates the names of the class, and of Dynamic, Birth, Core and Death.
    """

    def __init__(self) -> None:
        BaseComponent.__init__(self)
        self.force_reading_policy(rtmaps.reading_policy.REACTIVE)

    def Dynamic(self) -> None:
        self.add_property("host", "127.0.0.1")
        self.add_property("port", 7419)
        self.add_property("secret", "")
        self.add_property("sensors", "wheels: speed; imu: yaw_rate")
        self.add_property("actuators", "acceleration: demand")
        for name, _ in parse_ports(self.get_property("sensors")):
            self.add_input(name, rtmaps.types.ANY)
        for name, keys in parse_ports(self.get_property("actuators")):
            self.add_output(name, rtmaps.types.FLOAT64, 1 + len(keys))

    def Birth(self) -> None:
        self.sensor_keys = parse_ports(self.get_property("sensors"))
        self.actuator_keys = dict(parse_ports(self.get_property("actuators")))
        self.address = (self.get_property("host"), self.get_property("port"))
        self.secret = self.get_property("secret") or os.environ.get("FUSION_LINK_SECRET", "")
        self.last_samples: Dict[str, Any] = {}
        self.waiting: Deque[bytes] = deque(maxlen=MAX_WAITING)
        self.dropped = 0
        # For each actuator in use: when it is released, on the steady clock.
        self.deadlines: Dict[str, float] = {}
        self.warned: Dict[str, str] = {}
        self.is_authenticated = False
        self.ending = threading.Event()
        self.wake_sender, self.wake_receiver = socket.socketpair()
        self.wake_sender.setblocking(False)
        self.thread = threading.Thread(target=self.run_link, daemon=True)
        self.thread.start()

    def Core(self) -> None:
        for name, keys in self.sensor_keys:
            try:
                sample = self.inputs[name].ioelt
                stamp_us, data = int(sample.ts), sample.data
            except Exception:  # How an input looks before its first sample is not documented.
                continue
            if data is None:
                continue
            try:
                values = as_values(data, keys)
                # Core runs for a sample on any input, and the others still show their last.
                seen = (stamp_us, json.dumps(values))
            except (TypeError, ValueError) as error:
                self.warn(name, "the input {} cannot be sent: {}".format(name, error))
                continue
            if seen != self.last_samples.get(name):
                self.last_samples[name] = seen
                self.send_report(name, stamp_us, values)

    def Death(self) -> None:
        self.ending.set()
        self.thread.join()
        self.wake_sender.close()
        self.wake_receiver.close()

    def send_report(self, sensor: str, stamp_us: int, values: Dict[str, Any]) -> None:
        if not self.is_authenticated:
            return  # What was measured while the bridge was away is too old when it is back.
        now_us = rtmaps.core.current_time()
        self.dropped += len(self.waiting) == MAX_WAITING
        self.waiting.append(
            encode_line("report", sensor=sensor, stamp_us=stamp_us, sent_us=now_us, values=values)
        )
        try:
            self.wake_sender.send(b".")
        except BlockingIOError:
            return  # It has been rung enough.

    def run_link(self) -> None:
        """Keeps connecting to the bridge, and releases all actuators whenever the link ends."""
        while not self.ending.is_set():
            try:
                with socket.create_connection(self.address, timeout=RECONNECT_AFTER_S) as link:
                    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    link.setblocking(False)
                    self.serve(link)
            except (OSError, ValueError, KeyError, TypeError) as error:
                self.warn("link", "no link to {}, port {}: {}".format(*self.address, error))
            finally:
                self.is_authenticated = False
                self.waiting.clear()
                self.release_due(math.inf)
            self.ending.wait(RECONNECT_AFTER_S)

    def serve(self, link: socket.socket) -> None:
        """Serves one connection until it fails or the component ends."""
        self.challenges: Optional[Tuple[str, str]] = None
        received, unsent, heard = b"", b"", time.monotonic()
        while not self.ending.is_set():
            writing = [link] if unsent or self.waiting else []
            readable = select.select([link, self.wake_receiver], writing, [], TICK_S)[0]
            if self.wake_receiver in readable:
                self.wake_receiver.recv(4096)
            if link in readable:
                data, heard = link.recv(65536), time.monotonic()
                if not data or len(received) > MAX_LINE_BYTES:
                    raise OSError("the bridge has closed it")
                *lines, received = (received + data).split(b"\n")
                unsent += b"".join(self.answer(json.loads(line.decode())) for line in lines)
            if time.monotonic() - heard > TIMEOUT_S:
                raise OSError("the bridge has fallen silent")
            self.release_due(time.monotonic())
            while len(unsent) < 16384 and self.waiting:
                unsent += self.waiting.popleft()
            if unsent and select.select([], [link], [], 0)[1]:
                unsent = unsent[link.send(unsent) :]

    def answer(self, message: Dict[str, Any]) -> bytes:
        """Handles one message of the bridge, and returns the reply, which may be empty."""
        kind, now_us = message["type"], rtmaps.core.current_time()
        if kind == "error":
            raise OSError("the bridge says: {}".format(message["reason"]))
        if kind == "hello":
            self.challenges = (message["challenge"], os.urandom(16).hex())
            own = proof(self.secret, "peer", *self.challenges)
            return encode_line(
                "hello", version=VERSION, time_us=now_us, challenge=self.challenges[1], proof=own
            )
        if kind == "welcome" and self.challenges:
            # Commands are taken only from a bridge that knows the secret too.
            if not hmac.compare_digest(
                message["proof"], proof(self.secret, "bridge", *self.challenges)
            ):
                raise OSError("the bridge has another secret")
            self.is_authenticated = True
            self.warned.pop("link", None)
        elif kind == "ping":
            dropped, self.dropped = self.dropped, 0
            return encode_line("pong", id=message["id"], time_us=now_us, dropped=dropped)
        elif kind in ("command", "release") and self.is_authenticated:
            self.apply_command(message, now_us)
        return b""

    def apply_command(self, message: Dict[str, Any], now_us: int) -> None:
        name = message["actuator"]
        if name not in self.actuator_keys:
            self.warn(name, "the property 'actuators' has no {}".format(name))
        elif message["type"] == "release":
            self.release(name)
        elif message["expires_us"] > now_us:
            self.command(name, message["values"], (message["expires_us"] - now_us) / 1e6)

    def command(self, name: str, values: Dict[str, Any], life_s: float) -> None:
        keys = self.actuator_keys[name]
        if not any(key in values for key in keys):
            self.warn(name, "{} has the keys {}, so it is not sent".format(name, ", ".join(values)))
            return
        numbers = []
        for key in keys:
            value = values.get(key)
            if not isinstance(value, (int, float)):
                self.warn(name + key, "{} has no number for {}, so 0 is sent".format(name, key))
                value = 0.0
            numbers.append(float(value))
        self.deadlines[name] = time.monotonic() + min(life_s, COMMAND_LIFE_S)
        self.write(name, [1.0, *numbers])

    def release_due(self, now: float) -> None:
        for name in [name for name, deadline in self.deadlines.items() if deadline <= now]:
            self.release(name)

    def release(self, name: str) -> None:
        if self.deadlines.pop(name, None) is not None:
            self.write(name, [0.0] * (1 + len(self.actuator_keys[name])))

    def warn(self, subject: str, text: str) -> None:
        """Logs a warning in RTMaps, unless it repeats the last one on this subject."""
        if self.warned.get(subject) != text:
            self.warned[subject] = text
            rtmaps.core.report_warning("fusion_link: " + text)
