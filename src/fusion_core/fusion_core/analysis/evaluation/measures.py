"""Works out the figures that every run has, and those of each of its functions."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import attrgetter

import numpy as np

from fusion_core.analysis.cache.traces import Trace
from fusion_core.analysis.episodes import Episode
from fusion_core.analysis.evaluation.columns import Array, Columns, Number
from fusion_core.analysis.evaluation.job import Figure
from fusion_core.analysis.interventions import Intervention
from fusion_core.analysis.streams import Stream
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.profile.profile import Profile

LEAD = "lead"
# Nothing is known of what was driven in a longer pause of the speed.
_MAX_PAUSE_S = 5.0
# Below this, in m/s, a speed is the noise of a truck that stands.
_LEAST_SPEED = 0.1
_IDLE_STATES = ("off", "stands down")
_M_PER_KM = 1000.0

PER_100_KM, ACTIVE_KM, INTERVENTIONS = "per_100_km", "active_km", "interventions"
LEAST_TTC, EMERGENCY_BRAKINGS = "least_time_to_collision_s", "emergency_brakings"


def is_status(stream: Stream) -> bool:
    """Whether this is a function's state: stored under its own name, or with a reason."""
    is_own = stream.sensor.rpartition(".")[2] == stream.source
    keys = set(stream.keys)
    return stream.topic == topics.RESULTS and (
        keys >= {"state", "reason"} or (is_own and not keys.isdisjoint(("state", "active")))
    )


def per_100_km(count: float, active_km: Figure) -> float | None:
    return 100 * count / active_km if isinstance(active_km, float) and active_km else None


class Measures:
    """Measures one run by its speed, its `lead` and its functions' states."""

    def __init__(self, profile: Profile, streams: Sequence[Stream], columns: Columns) -> None:
        self._actuators = list(profile.actuators)
        self._streams = streams
        self._columns = columns
        self._times, self._speeds = self._known(profile.main_sensor("wheels"), _speed)
        self._has_lead = any(each.sensor == LEAD for each in streams)
        self._lead_times, self._ttcs = self._known(LEAD, _time_to_collision)
        steps_s = np.diff(self._times)
        mean_speeds = (np.abs(self._speeds[1:]) + np.abs(self._speeds[:-1])) / 2
        # Each of the steps between two speeds.
        self._driven_s = steps_s * ((steps_s <= _MAX_PAUSE_S) & (mean_speeds >= _LEAST_SPEED))
        self._metres = self._driven_s * mean_speeds
        self._middles = self._times[1:] - steps_s / 2

    def interventions(self, episodes: Iterable[Episode], origin_ns: int) -> list[Intervention]:
        """In the order of time, each with the truck's speed and the time to collision."""
        placed = (self._placed(Intervention.of(each, origin_ns)) for each in episodes)
        return sorted(placed, key=attrgetter("start_s"))

    def _placed(self, intervention: Intervention) -> Intervention:
        start_s, speed = intervention.start_s, None
        before, after = np.searchsorted(
            self._times, [start_s - _MAX_PAUSE_S, start_s + _MAX_PAUSE_S]
        )
        if after > before:
            speed = float(np.interp(start_s, self._times[before:after], self._speeds[before:after]))
        # The lead that it began with came a little earlier.
        first = max(np.searchsorted(self._lead_times, start_s) - 1, 0)
        ttcs = self._ttcs[first : np.searchsorted(self._lead_times, intervention.end_s, "right")]
        return intervention.model_copy(
            update={"speed": speed, "time_to_collision_s": self._least(ttcs)}
        )

    def of_run(self, duration_s: float, obeyed: Sequence[Episode]) -> dict[str, Figure]:
        has_speed = len(self._times) > 1
        return {
            "duration_s": duration_s,
            "driven_s": float(self._driven_s.sum()) if has_speed else None,
            "distance_km": self._km(self._metres),
            LEAST_TTC: self._least(self._ttcs),
            EMERGENCY_BRAKINGS: sum(Intervention.of(each, 0).is_emergency for each in obeyed),
        }

    def of_function(
        self, name: str, trace: Trace, interventions: Sequence[Intervention]
    ) -> dict[str, Figure]:
        counts = Counter(each.actuator for each in interventions if each.function == name)
        active_km = self._km(self._metres[self._is_active(trace, self._middles)])
        figures: dict[str, Figure] = {
            ACTIVE_KM: active_km,
            INTERVENTIONS: counts.total(),
            PER_100_KM: per_100_km(counts.total(), active_km),
            LEAST_TTC: self._least(self._ttcs[self._is_active(trace, self._lead_times)]),
            **{f"{INTERVENTIONS}.{actuator}": counts[actuator] for actuator in self._actuators},
        }
        return {f"{name}.{key}": value for key, value in figures.items()}

    def was_ever_active(self, trace: Trace) -> bool:
        """Also while the truck stood, or its speed was not known."""
        if status := next(filter(is_status, trace.streams), None):
            return bool((self._columns.of(status, _is_active)[2] > 0).any())
        if not trace.required:
            return self._has_any_input(trace)
        streams = self._named([each for sensors, _ in trace.required for each in sensors])
        stamps = (self._columns.of(each, _speed).stamp_s for each in streams)
        return any(self._is_active(trace, each).any() for each in stamps)

    def _is_active(self, trace: Trace, times: Array) -> Array:
        """By its own word, or else while it has all the inputs that it requires."""
        is_active = np.full(len(times), self._has_any_input(trace))
        if status := next(filter(is_status, trace.streams), None):
            since, _, states = self._columns.of(status, _is_active)
            return np.concatenate([[False], states > 0])[np.searchsorted(since, times, "right")]
        for sensors, max_age_s in trace.required:
            stamps = [self._columns.of(each, _speed).stamp_s for each in self._named(sensors)]
            newest = np.sort(np.concatenate([[-math.inf], *stamps]))
            ages_s = times - newest[np.searchsorted(newest, times, "right") - 1]
            is_active &= np.isfinite(ages_s) & (ages_s <= max_age_s)
        return is_active

    def _has_any_input(self, trace: Trace) -> bool:
        """False if it reads sensors, and the run has none of them."""
        asked = [each for each in trace.asked if not each.startswith(topics.ACTUATOR_PREFIX)]
        return not asked or any(True for _ in self._named(asked))

    def _known(self, sensor: str, number: Number) -> tuple[Array, Array]:
        """A sensor's numbers by their stamps."""
        columns = [self._columns.of(each, number)[1:] for each in self._named([sensor])]
        times, values = np.concatenate([np.zeros((2, 0)), *columns], axis=1)
        order = np.argsort(times, kind="stable")
        known = order[~np.isnan(values[order])]
        return times[known], values[known]

    def _named(self, sensors: Collection[str]) -> Iterator[Stream]:
        return (each for each in self._streams if each.sensor in sensors)

    def _km(self, metres: Array) -> float | None:
        return float(metres.sum()) / _M_PER_KM if len(self._times) > 1 else None

    def _least(self, ttcs: Array) -> float | None:
        return float(ttcs.min(initial=math.inf)) if self._has_lead else None


def _speed(report: DataContainer) -> object:
    speed = report.get("speed")
    return speed if isinstance(speed, int | float) and math.isfinite(speed) else None


def _time_to_collision(lead: DataContainer) -> object:
    return lead.get("time_to_collision", math.inf)


def _is_active(status: DataContainer) -> object:
    state = status.get("state")
    return status.get("active", not (isinstance(state, str) and state in _IDLE_STATES))
