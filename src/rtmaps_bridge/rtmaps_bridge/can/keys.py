"""Computes one key of a sensor from CAN signals."""

import re
from typing import Any, NamedTuple

from fusion_core.adapters import Sensor, is_same_unit
from rtmaps_bridge.can.key_source import SOURCE_TIMEOUT_NS, KeySource, SwitchSource
from rtmaps_bridge.can.settings import KeySettings, SensorSettings
from rtmaps_bridge.can.signals import Condition, MessageDecoder, Sender, SignalRegistry, SignalState
from rtmaps_bridge.mapping.mounting import wanted_unit
from rtmaps_bridge.mapping.scaling import Scaling, as_name, make_scaling

# No sensor of a vehicle's motion measures more, so a signal in g that runs higher may be in grams.
_HIGHEST_G = 500
_TEMPERATURE = re.compile(r"temp|tmp", re.IGNORECASE)


class Term(NamedTuple):
    """One signal that a key is made from, with its scaling and the condition for its validity."""

    decoder: MessageDecoder
    state: SignalState
    scaling: Scaling
    valid: Condition


class Key:
    """Computes a key's value from its signals: selected or combined, scaled and signed.

    `within` is the message that a signal's bare name belongs to. Raises ValueError.
    """

    def __init__(
        self,
        sensor: Sensor,
        name: str,
        of_sensor: SensorSettings,
        signals: SignalRegistry,
        within: Any = None,
    ) -> None:
        self.name = name
        self._settings = settings = of_sensor.keys[name]
        self._pinned = of_sensor.sender if settings.sender is None else settings.sender
        self.terms: list[Term] = []
        unit = wanted_unit(sensor, name)
        if settings.text and (unit is not None or settings.signal is None):
            raise ValueError(
                "only one 'signal', for a key of your own, can be 'text'; use 'values'"
            )
        for each in dict.fromkeys(settings.signal or settings.mean or settings.highest or ()):
            decoder, state = signals.register_signal(each, within)
            if self._pinned is not None and not decoder.is_j1939:
                raise ValueError(f"'sender' is a J1939 address, and {each} is no J1939 signal")
            scaling = _scaling(settings, decoder, state, unit)
            if name == "accelerator" and sensor.role == "driver":
                _check_pedal(settings, state)
            unit = scaling.unit if unit is None and scaling.unit else unit
            valid = signals.condition({**of_sensor.when, **settings.when}, decoder.message)
            self.terms.append(Term(decoder, state, scaling, valid))
        self.unit = unit or ""
        message = self.terms[0].decoder.message
        self._negative = signals.condition(settings.negative_when, message)
        self._sign_state = (
            signals.register_signal(settings.sign, message)[1] if settings.sign else None
        )
        is_act = sensor.role == "driver" and name in ("cruise_engaged", "kick_down")
        can_change = self._pinned is None and settings.signal and self.terms[0].decoder.is_j1939
        self._source = (
            SwitchSource() if is_act and (can_change or len(self.terms) > 1) else KeySource()
        )

    def samples(
        self, decoder: MessageDecoder, stamp_ns: int, sender: Sender
    ) -> list[tuple[int, Any]]:
        """Returns the stamps and values to report for a frame of this message."""
        if self._pinned not in (None, sender[1]):
            return []
        if self._settings.signal is None:
            value = self._combined(decoder, stamp_ns, sender)
            return self._source.offer(
                0, ("", 0) if self._settings.highest else sender, stamp_ns, value
            )
        samples: list[tuple[int, Any]] = []
        for preference, term in enumerate(self.terms):
            if term.decoder is decoder and term.state.is_in_frame:
                value = self.current_value(term, stamp_ns, sender)
                samples += self._source.offer(preference, sender, stamp_ns, value)
        return samples

    def flush(self) -> list[tuple[int, Any]]:
        """Returns the samples that are still held back when the input ends."""
        return self._source.flush()

    def current_value(self, term: Term, now_ns: int, sender: Sender) -> Any:
        """Returns one term's value as this sender last gave it, or None if stale or invalid."""
        reading = term.state.latest.get(sender)
        if reading is None or not term.state.is_fresh(sender, now_ns, SOURCE_TIMEOUT_NS):
            return None
        if not term.valid.holds(now_ns, sender):
            return None
        if self._settings.text:
            return term.state.name_of(reading.value) or f"{reading.value:g}"
        value = term.scaling.apply(float(reading.value))
        return None if value is None else self._signed(value, now_ns, sender)

    def _combined(self, decoder: MessageDecoder, now_ns: int, sender: Sender) -> float | None:
        if self._settings.highest:
            if not any(
                term.decoder is decoder and sender in term.state.latest for term in self.terms
            ):
                return None
            values = [
                self.current_value(term, now_ns, each)
                for term in self.terms
                for each in term.state.latest
                if self._pinned in (None, each[1])
            ]
            return max((value for value in values if value is not None), default=None)
        # A mean over several messages is reported once a round: with the last that the list names.
        last = self.terms[-1]
        if last.decoder is not decoder or not last.state.is_in_frame:
            return None
        values = [self.current_value(term, now_ns, sender) for term in self.terms]
        return None if None in values else float(sum(values) / len(values))

    def _signed(self, value: float, now_ns: int, sender: Sender) -> float:
        if self._negative.parts and self._negative.holds(now_ns, sender):
            return -value + 0.0
        state = self._sign_state
        if state is None:
            return value
        if gear := state.value(now_ns, sender):
            state.direction = -1.0 if gear < 0 else 1.0
        elif value == 0 and self.unit != "m/s^2":
            # In neutral a truck rolls on the way that it was going, until it stands.
            state.direction = 1.0
        return state.direction * value + 0.0


def _scaling(
    settings: KeySettings, decoder: MessageDecoder, state: SignalState, unit: str | None
) -> Scaling:
    signal = state.signal
    if settings.values is not None:
        numbers = {as_name(state.number_of(given)): new for given, new in settings.values.items()}
        settings = settings.model_copy(update={"values": numbers})
    given = (signal.unit or "").strip()
    if unit is None and settings.unit is None and _is_ambiguous(given, signal):
        unit = given
    try:
        return make_scaling(settings, given, unit)
    except ValueError as error:
        raise ValueError(
            f"{signal.name}: {error}. Give its unit: "
            f"{{signal: {decoder.message.name}.{signal.name}, unit: ...}}"
        ) from None


def _is_ambiguous(unit: str, signal: Any) -> bool:
    """Whether the signal casts doubt on what its unit usually means."""
    if unit == "g":
        return _highest(signal) > _HIGHEST_G
    return bool(_TEMPERATURE.search(signal.name)) and is_same_unit(unit, "deg")


def _highest(signal: Any) -> float:
    return float(signal.maximum or (2**signal.length - 1) * signal.scale + signal.offset)


def _check_pedal(settings: KeySettings, state: SignalState) -> None:
    """A pedal in percent that passed for a fraction would look like a kick-down."""
    signal, highest = state.signal, _highest(state.signal)
    is_plain = settings.unit is None and is_same_unit(signal.unit or "", "")
    if is_plain and highest * settings.scale > 2:
        raise ValueError(
            f"{signal.name} runs to {highest:g}, and the key from 0 to 1. Give its 'unit'"
        )
