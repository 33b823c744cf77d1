"""Encodes the J1939 requests to the brakes (XBR) and to the engine (TSC1)."""

import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rtmaps_bridge.can.database_file import load_bundled

DBC = Path(__file__).with_name("j1939.dbc")

PRIORITIES = {"highest": 0, "high": 1, "medium": 2, "low": 3}
# TSC1's control modes. The first is XBR's too.
OFF, TORQUE_CONTROL, TORQUE_LIMIT = 0, 2, 3
# The brakes apply whichever is harder, our demand or the driver's.
_XBR_GREATER_OF_THE_TWO = 2
_XBR_SERVICE_BRAKES_ONLY, _XBR_WITH_ENDURANCE_BRAKES = 0, 2


class Request(NamedTuple):
    """An encoded frame, with its extended id."""

    id: int
    data: bytes


def xbr(
    demand: float | None,
    priority: int,
    source: int,
    brakes: int,
    count: int,
    *,
    may_use_retarder: bool = False,
) -> Request:
    """Encodes an external brake request. `demand` is in m/s², or None to release."""
    endurance = _XBR_WITH_ENDURANCE_BRAKES if may_use_retarder else _XBR_SERVICE_BRAKES_ONLY
    request = _encoded(
        "XBR",
        brakes << 8 | source,
        Demand=demand or 0.0,
        EnduranceBrakeMode=endurance,
        Priority=priority,
        ControlMode=OFF if demand is None else _XBR_GREATER_OF_THE_TWO,
    )
    total = _byte_sum(request, count % 16)
    return _with_checksum(request, count % 16, (total + total // 16) % 16)


class Tsc1(NamedTuple):
    """Encodes torque requests, from the fields that are the same in all of a sender's frames."""

    source: int
    engine: int
    priority: int
    purpose: int
    """1 for P1, and so on."""

    def request(self, mode: int, torque: float, count: int | None) -> Request:
        """Encodes one frame. `torque` is in percent; without a count there is no checksum."""
        signals: dict[str, float] = {"ControlMode": mode}
        if mode != OFF:
            signals |= {"Priority": self.priority, "Purpose": self.purpose - 1, "Torque": torque}
        if mode == TORQUE_LIMIT:
            # This mode limits the engine's speed too, and the highest value is no limit.
            signals["Speed"] = math.inf
        request = _encoded("TSC1", self.engine << 8 | self.source, **signals)
        if count is None:
            return request
        total = _byte_sum(request, count % 8)
        return _with_checksum(request, count % 8, (total + total // 8 + total // 64 % 4) % 8)


@cache
def _message(name: str) -> Any:
    return load_bundled(DBC)[name]


def _encoded(name: str, addresses: int, **values: float) -> Request:
    """Whatever is not given is sent as ones, which means not available."""
    message, raw = _message(name), {}
    for signal in message.signals:
        raw[signal.name] = 2**signal.length - 1
        if signal.name in values:
            value = min(max(values[signal.name], signal.minimum), signal.maximum)
            raw[signal.name] = round((value - signal.offset) / signal.scale)
    data = message.encode(raw, scaling=False, padding=True, strict=False)
    return Request(message.frame_id & ~0xFFFF | addresses, data)


def _byte_sum(request: Request, counter: int) -> int:
    return sum(request.data[:7]) + counter + sum(request.id.to_bytes(4, "little"))


def _with_checksum(request: Request, counter: int, checksum: int) -> Request:
    return Request(request.id, request.data[:7] + bytes([checksum << 4 | counter]))
