"""Sends what happened to Rerun: interventions and plugins' states as bars, and the log."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from fusion_core.analysis.value_text import values_text
from fusion_core.analysis.viewer.sdk import Stream, entity, rr, send
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.data.topics import ACTUATOR_PREFIX

INFO, WARN, ERROR = "INFO", "WARN", "ERROR"
# A bar's states get these in turn. Rerun's own choice may give two of them one colour.
_COLOURS = (0x4C6A8CFF, 0xC9A227FF, 0xC8552DFF, 0x3F8F6BFF, 0x8E63B5FF, 0x3D9DB3FF, 0xB5638CFF)


class Events:
    """Notes each change of a decision, or of a result with a `state`, and takes log entries."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._last: dict[str, tuple[str, str]] = {}
        self._bars: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        self._states: defaultdict[str, list[str]] = defaultdict(list)
        self._entries: list[tuple[int, str, str]] = []
        self.has_bars = False

    def add(self, time_ns: int, report: DataContainer) -> bool:
        """Takes the next report, and says whether an intervention starts with it."""
        if report.sensor.startswith(ACTUATOR_PREFIX):
            return self._add_decision(time_ns, report)
        if isinstance(state := report.get("state"), str):
            reason = str(report.get("reason", ""))
            if self._change(time_ns, "states", report.sensor, state, reason):
                self.log(time_ns, INFO, report.sensor, f"{state}, {reason}" if reason else state)
        return False

    def log(self, time_ns: int, level: str, who: str, text: str) -> None:
        line = f"{who}: {text}" if who else text
        self._entries.append((time_ns, level, line.encode(errors="replace").decode()))

    def flush(self) -> None:
        for path, changes in self._bars.items():
            times_ns, states = zip(*changes, strict=True)
            self._colour(path, states)
            send(self._stream, path, times_ns, rr.StateChange.columns(state=list(states)))
        self._bars.clear()
        if self._entries:
            times_ns, levels, lines = zip(*sorted(self._entries, key=lambda e: e[0]), strict=True)
            columns = rr.TextLog.columns(text=list(lines), level=list(levels))
            send(self._stream, "log", times_ns, columns)
            self._entries.clear()

    def _colour(self, path: str, states: Iterable[str]) -> None:
        known = self._states[path]
        every = list(dict.fromkeys(filter(None, [*known, *states])))[: len(_COLOURS)]
        if every != known:
            self._states[path] = every
            colours = np.array(_COLOURS[: len(every)], np.uint32)
            self._stream.log(path, rr.StateConfiguration(values=every, colors=colours), static=True)

    def _add_decision(self, time_ns: int, decision: DataContainer) -> bool:
        actuator = decision.sensor.removeprefix(ACTUATOR_PREFIX)
        winner, override = str(decision.get("winner", "")), str(decision.get("override", ""))
        shown = [key for key in ("level", "cause") if winner and key in decision]
        label = f"{winner} ({values_text(decision, shown)})" if shown else winner
        before = self._last.get(decision.sensor, ("", ""))[0]
        if not self._change(time_ns, "interventions", decision.sensor, label, override):
            return False
        if winner and label != before:
            is_plain = not shown and "value" in decision
            value = f", {values_text(decision, ['value'])}" if is_plain else ""
            self.log(time_ns, WARN, actuator, label + value)
        elif before and not winner:
            self.log(time_ns, INFO, actuator, "released")
        if override:
            self.log(time_ns, INFO, actuator, f"a request is overridden: {override}")
        return bool(winner and not before)

    def _change(self, time_ns: int, group: str, sensor: str, state: str, detail: str) -> bool:
        last = self._last.get(sensor)
        if last == (state, detail) or (last is None and len(self._last) >= MAX_SENSORS):
            return False
        self._last[sensor], self.has_bars = (state, detail), True
        if last is None or last[0] != state:
            path = entity("events", group, sensor.removeprefix(ACTUATOR_PREFIX))
            self._bars[path].append((time_ns, state))
        return True
