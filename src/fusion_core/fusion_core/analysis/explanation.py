"""Explains why an actuator did what it did, from the gate's decision back to the raw sensors."""

from collections.abc import Iterator
from typing import NamedTuple

from fusion_core.analysis.recent_reports import RecentReports
from fusion_core.analysis.value_text import values_text
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.origin import Cause
from fusion_core.data.topics import ACTUATOR_PREFIX, PLUGIN_PREFIX, REQUEST_PREFIX, SHADOW_PREFIX
from fusion_core.gate.rules import LIMITED_BY_BRAKES, REFUSED_BY_BRAKES
from fusion_core.gate.timing import LIFE_NS
from fusion_core.profile.actuators import ACCELERATION_KEYS, DECISION_KEYS

# A plugin has a memory, so a result also rests on what its last results rested on.
MEMORY_NS = SECOND_NS
_OVERRIDES = {
    "brake": "the driver's brake",
    "kick_down": "the driver's kick-down",
    "steering_torque": "the driver's steering",
    "accelerator": "the driver's accelerator",
    "driver_unknown": "the gate, which could not see the driver",
    "emergency_braking": "the gate, since the driver had not engaged it after emergency braking",
    "not_engaged": "the gate, which waited for the driver to engage it",
    "reverse": "the gate, since the truck was in reverse",
    "parking_brake": "the parking brake",
}


class Line(NamedTuple):
    """One line of an explanation, and how deep it is indented."""

    depth: int
    text: str


def actuators_in(recent: RecentReports) -> list[str]:
    """Lists the actuators that have had a request or a decision."""
    prefixes = ACTUATOR_PREFIX, REQUEST_PREFIX
    return sorted({name.removeprefix(each) for each in prefixes for name in recent.names(each)})


def plugin_text(plugin: str, introduction: DataContainer) -> str:
    """Says in a sentence which class and version a plugin is, and with what parameters."""
    parameters = values_text(introduction, (k for k in introduction if k.startswith("parameter.")))
    version = f", version {introduction['version']}" if introduction["version"] else ""
    return f"{plugin} is {introduction['class']}{version}, with {parameters or 'no parameters'}."


class Explanation:
    """Explains one actuator's command at one time, as indented `lines` of text.

    There are no lines if no plugin asked for the actuator then.
    """

    def __init__(self, recent: RecentReports, actuator: str, at_ns: int) -> None:
        self._recent = recent
        self._actuator = actuator
        self._at_ns = at_ns
        self._shown: set[tuple[str, int, int]] = set()
        self.lines = list(self._explain())

    def _explain(self) -> Iterator[Line]:
        recent, name = self._recent, self._actuator
        decision = next(recent.until(ACTUATOR_PREFIX + name, self._at_ns), None)
        if decision and decision.origin.expires_ns <= self._at_ns:
            decision = None
        requests, winner = self._active_requests(), decision["winner"] if decision else ""
        if not decision and not requests:
            return
        if decision and winner:
            gates = DECISION_KEYS + (ACCELERATION_KEYS if name == "acceleration" else ())
            own = [key for key in decision if key not in gates]
            yield Line(
                0, f"{name}: {values_text(decision, own)} went out at {self._time(decision)}."
            )
            yield from self._winner(decision)
        else:
            yield Line(0, f"{name}: nothing went out.")
        for plugin, request in requests.items():
            if plugin != winner:
                asked = f"{plugin} asked for {values_text(request)}"
                yield Line(1, f"{asked}, {self._why_not(request, decision)}.")
                if not winner:
                    yield from self._provenance(request, 2)
        if decision and decision["override"]:
            who = _OVERRIDES.get(decision["override"], decision["override"])
            yield Line(1, f"The request that would have won was overridden by {who}.")

    def _winner(self, decision: DataContainer) -> Iterator[Line]:
        winner, cause = decision["winner"], next(iter(decision.origin.causes), None)
        request = cause and self._recent.find(cause.sensor, cause.last_ns, cause.last_sequence)
        if cause and request and request.origin.source != winner:
            # Two plugins may number their requests alike.
            same = self._recent.until(cause.sensor, cause.last_ns)
            request = next((e for e in same if e.origin.source == winner), None)
        if not request:
            yield Line(1, f"{winner} won, but its request is not in the recording.")
            return
        yield Line(
            1,
            f"{winner} asked for {values_text(request)} at {self._time(request)}, and won.",
        )
        yield from self._limits(decision)
        yield from self._provenance(request, 1)

    def _limits(self, decision: DataContainer) -> Iterator[Line]:
        held = list(filter(None, decision["limit"].split(", ")))
        answers = [each for each in held if each in (REFUSED_BY_BRAKES, LIMITED_BY_BRAKES)]
        if ours := ", ".join(each for each in held if each not in answers):
            speed = values_text(decision, ["truck_speed"]) if "truck_speed" in decision else ""
            yield Line(1, f"It was held back by the limit on: {ours}{speed and f', at {speed}'}.")
        for answer in answers:
            yield Line(1, f"It was {answer}, by their own report.")
        if not held:
            yield Line(1, "No limit held it back.")

    def _active_requests(self) -> dict[str, DataContainer]:
        newest: dict[str, DataContainer] = {}
        own = REQUEST_PREFIX + self._actuator
        for sensor in (
            own,
            *(n for n in self._recent.names(SHADOW_PREFIX) if n.endswith(f".{own}")),
        ):
            for request in self._recent.until(sensor, self._at_ns):
                if request.stamp_ns > self._at_ns - LIFE_NS:
                    newest.setdefault(request.origin.source, request)
        return {plugin: request for plugin, request in sorted(newest.items()) if len(request)}

    def _why_not(self, request: DataContainer, decision: DataContainer | None) -> str:
        if request.sensor.startswith(SHADOW_PREFIX):
            return "but runs in shadow"
        if decision and decision["winner"]:
            return "and lost"
        return (
            "and was overridden"
            if decision and decision["override"]
            else "but the gate refused it, or had not yet heard of it"
        )

    def _provenance(self, report: DataContainer, depth: int) -> Iterator[Line]:
        """Says which plugin made the report, and which reports it rests on."""
        plugin = report.origin.source
        if (plugin, 0, 0) not in self._shown:
            self._shown.add((plugin, 0, 0))
            yield Line(depth, self._describe_plugin(plugin, report))
        causes = report.origin.causes
        for cause in causes:
            yield from self._cause(cause, depth)
        if report.sensor in self._recent.results:
            for cause in self._earlier_causes(report, {each.sensor for each in causes}):
                yield from self._cause(cause, depth, "earlier, ")

    def _describe_plugin(self, plugin: str, report: DataContainer) -> str:
        # An introduction is stamped like the report that it goes before, or by the clock.
        found = self._recent.until(PLUGIN_PREFIX + plugin, max(report.stamp_ns, self._at_ns))
        introduction = next(found, None)
        if introduction is None:
            return f"The recording does not say which version {plugin} was."
        return f"{plugin_text(plugin, introduction)} It read:"

    def _earlier_causes(self, report: DataContainer, known: set[str]) -> list[Cause]:
        spans: dict[str, Cause] = {}
        for before in self._recent.until(report.sensor, report.stamp_ns):
            is_earlier = before.origin.sequence < report.origin.sequence
            if is_earlier and before.stamp_ns >= report.stamp_ns - MEMORY_NS:
                for cause in before.origin.causes:
                    last = spans.setdefault(cause.sensor, cause)
                    spans[cause.sensor] = last._replace(first_ns=min(cause.first_ns, last.first_ns))
        return [cause for sensor, cause in spans.items() if sensor not in known]

    def _cause(self, cause: Cause, depth: int, lead_in: str = "") -> Iterator[Line]:
        recent, key = self._recent, (cause.sensor, cause.last_ns, cause.last_sequence)
        report = recent.find(*key)
        count = sum(
            each.stamp_ns >= cause.first_ns for each in recent.until(cause.sensor, cause.last_ns)
        )
        when = f"at {recent.seconds(cause.last_ns):.3f} s"
        if count > 1 and cause.first_ns < cause.last_ns:
            when = (
                f"{count} reports from {recent.seconds(cause.first_ns):.3f} s on, the last {when}"
            )
        what = values_text(report) if report else "not in the recording"
        yield Line(depth + 1, f"{lead_in}{cause.sensor} {when}: {what}")
        # Each result is followed once, or a plugin that reads its own would never end.
        if report and cause.sensor in recent.results and (cause.sensor, 0, 1) not in self._shown:
            self._shown.add((cause.sensor, 0, 1))
            yield from self._provenance(report, depth + 2)

    def _time(self, report: DataContainer) -> str:
        return f"{self._recent.seconds(report.stamp_ns):.3f} s"
