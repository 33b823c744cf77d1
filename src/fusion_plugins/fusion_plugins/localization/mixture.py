"""Keeps several poses at once where the sensors allow for several, as a Gaussian sum."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from fusion_plugins.localization import model
from fusion_plugins.localization.model import YAW
from fusion_plugins.localization.pose_filter import PoseFilter

# With so many first headings, one is near enough for the filter's linear model.
_HEADINGS = 12
# With the heading known this well, in rad, that model holds.
_HEADING_FOUND = 0.3
# This share of receivers is late by more than so many seconds.
_LATE_SHARE, _LATE_S = 0.1, 0.2
# After a stop: how often a truck reverses, and how often one that has reversed goes on doing so.
_REVERSING_SHARE, _REVERSING_ON_SHARE = 0.12, 0.4
# Reversing gets unlikely over this distance, and beyond this speed in m/s within a few metres.
_REVERSING_M, _REVERSING_SPEED = 300.0, 3.5
# A candidate is dropped when it is so many times e less likely than the best, or so far down.
MAX_LOG_ODDS, _MAX_CANDIDATES = 12.0, 12
# The filters take errors as independent that are not, and so overstate the odds by this power.
_TEMPERING = 0.6
# Candidates that differ by less than so many sigma are the same.
_SAME_SIGMAS = 0.7


class OnRoad(NamedTuple):
    """The stretch of road that a candidate drives on."""

    way: int
    segment: int
    is_forward: bool


@dataclass(slots=True)
class Candidate:
    """One account of where the truck is."""

    filter: PoseFilter
    log_weight: float = 0.0
    has_late_receiver: bool = False
    road: OnRoad | None = None
    reprieve: float = 0.0
    """Above 0 while it is off the map, has led there, and no bend has yet told against it."""

    def fork(self, share: float = 1.0) -> "Candidate":
        """Returns a copy, with this share of the weight."""
        log_weight = self.log_weight + math.log(share)
        return replace(self, filter=self.filter.copy(), log_weight=log_weight)


def forked(
    found: list[Candidate], fork: Callable[[Candidate], Iterator[Candidate]]
) -> list[Candidate]:
    return [child for each in found for child in fork(each)]


def with_any_heading(candidate: Candidate) -> Iterator[Candidate]:
    for n in range(_HEADINGS):
        turned = candidate.fork(1 / _HEADINGS)
        turned.filter.reset_state(YAW, math.tau * n / _HEADINGS, math.pi / _HEADINGS)
        yield turned


def with_any_delay(candidate: Candidate) -> Iterator[Candidate]:
    yield candidate.fork(1 - _LATE_SHARE)
    late = candidate.fork(_LATE_SHARE)
    late.has_late_receiver = True
    late.filter.reset_state(model.GNSS_DELAY, *model.LATE_RECEIVER[:2])
    yield late


def in_either_direction(candidate: Candidate) -> Iterator[Candidate]:
    """Forks a candidate as the truck moves off, with a speed that has no sign."""
    reversing = _REVERSING_ON_SHARE if candidate.filter.is_reversed else _REVERSING_SHARE
    for is_reversed, share in ((False, 1 - reversing), (True, reversing)):
        directed = candidate.fork(share)
        directed.filter.is_reversed = is_reversed
        yield directed


def admit_delay(candidate: Candidate) -> None:
    """Lets the fixes alone decide the delay of a receiver that proves later than usual."""
    pose, index = candidate.filter, model.GNSS_DELAY
    if not candidate.has_late_receiver and pose.state[index] > _LATE_S:
        candidate.has_late_receiver = True
        pose.covariance[index, index] = max(pose.covariance[index, index], _LATE_S**2)


def weigh_reversing(candidates: list[Candidate], metres: float, speed: float) -> None:
    """Lowers the weight of those that have reversed so far, at this speed."""
    for each in candidates:
        if each.filter.is_reversed:
            each.log_weight -= abs(metres) * (1 / _REVERSING_M + max(speed - _REVERSING_SPEED, 0.0))


def reduced(candidates: list[Candidate], *, keeps_many: bool = False) -> list[Candidate]:
    """Merges candidates that are alike, and drops the unlikely. The best comes first, at zero."""
    candidates = sorted(candidates, key=lambda each: -each.log_weight)
    floor = candidates[0].log_weight - MAX_LOG_ODDS
    kept: list[Candidate] = []
    for each in candidates:
        if each.log_weight < floor:
            break
        if each.has_late_receiver and kept and _is_on_time(each.filter):
            continue
        if same := next((other for other in kept if _are_alike(other, each)), None):
            same.log_weight += math.log1p(math.exp(each.log_weight - same.log_weight))
            same.reprieve = max(same.reprieve, each.reprieve)
        elif keeps_many or len(kept) < _MAX_CANDIDATES:
            kept.append(each)
    kept.sort(key=lambda each: -each.log_weight)
    best = kept[0].log_weight
    for each in kept:
        each.log_weight -= best
    return kept


class Spread(NamedTuple):
    """The mean square error of the best candidate's pose, given all candidates."""

    position_m: float
    """The root, in the direction in which it is largest."""
    yaw: float


def spread(candidates: list[Candidate]) -> Spread:
    best = candidates[0].filter
    total = east = both = north = yaw = 0.0
    for each in candidates:
        pose, weight = each.filter, math.exp(each.log_weight * _TEMPERING)
        apart = 0j if pose is best else best.position.offset_to(pose.position)
        own_east, own_both, own_north = pose.position_covariance()
        east += weight * (own_east + apart.real**2)
        both += weight * (own_both + apart.real * apart.imag)
        north += weight * (own_north + apart.imag**2)
        yaw += weight * (pose.covariance.item(YAW, YAW) + _turn_between(best, pose) ** 2)
        total += weight
    largest = (east + north) / 2 + math.hypot((east - north) / 2, both)
    return Spread(math.sqrt(largest / total), min(math.sqrt(yaw / total), math.pi))


def has_heading(candidates: list[Candidate]) -> bool:
    """Whether those that go in the best one's direction know their heading well enough."""
    is_reversed = candidates[0].filter.is_reversed
    alike = [each for each in candidates if each.filter.is_reversed == is_reversed]
    return spread(alike).yaw <= _HEADING_FOUND


def _is_on_time(pose: PoseFilter) -> bool:
    sigma_s = math.sqrt(pose.covariance.item(model.GNSS_DELAY, model.GNSS_DELAY))
    return pose.state[model.GNSS_DELAY] + sigma_s < _LATE_S


def _turn_between(one: PoseFilter, other: PoseFilter) -> float:
    return math.remainder(other.state[YAW] - one.state[YAW], math.tau)


def _are_alike(one: Candidate, other: Candidate) -> bool:
    pose, others = one.filter, other.filter
    if (
        one.has_late_receiver != other.has_late_receiver
        or pose.is_reversed != others.is_reversed
        or (one.road and one.road.way) != (other.road and other.road.way)
        or _turn_between(pose, others) ** 2 > _SAME_SIGMAS**2 * pose.covariance.item(YAW, YAW)
    ):
        return False
    east, both, north = pose.position_covariance()
    apart = pose.position.offset_to(others.position)
    squared = north * apart.real**2 - 2 * both * apart.real * apart.imag + east * apart.imag**2
    return squared <= _SAME_SIGMAS**2 * (east * north - both**2)
