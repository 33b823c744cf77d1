"""What stands by, over and in the road and reflects a radar: barriers, signs, clutter, the ground.

It is made from the seed, a stretch of road at a time, so that every radar sees the same things.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fusion_sim.world.stage import Stage

Array = np.ndarray[Any, Any]

# The right-hand barrier has a post that reflects well this often, and both have small ones.
POSTS_EVERY_M, _SMALL_POSTS_EVERY_M = 50.0, 4.0
POST_RCS, _SMALL_POST_RCS = 8.0, 0.0
SIGN_HEIGHT_M, SIGN_RCS = 5.5, 20.0
_CELL_M = 50.0
_CELLS_KEPT = 128

# The rest is fitted to the nuScenes drives, by benchmarks/clutter.py.
# Reflectors for each metre of road: on its two sides together, and on each m of its width.
BESIDE_PER_M, GROUND_PER_M2 = 3.6, 0.009
# How far from the road's edge those beside it stand, as a gamma distribution.
ASIDE_SHAPE, ASIDE_SCALE_M = 2.6, 4.2
RCS_MEAN, RCS_SIGMA, GROUND_RCS_MEAN = 7.5, 6.0, 1.0
# Each fades in and out with a period of its own, which is log-normal.
PERIOD_MEDIAN_S, PERIOD_SIGMA = 2.8, 1.2
# What lies flat only glints, since the beam grazes it: it is seen for this share of the usual time.
GROUND_DUTY = 0.25


class Reflectors(NamedTuple):
    """Points that stand still, as an array for each property."""

    position: Array
    height: Array
    rcs: Array
    duty: Array
    """For which share of the usual time it is seen."""
    pulsation: Array
    """Of its fading, in rad/s."""
    phase: Array


class Roadside:
    """Gives the fixed reflectors near a station."""

    def __init__(self, stage: Stage, signs: Sequence[float], seed: int) -> None:
        self._stage, self._road = stage, stage.road
        self._signs = [stage.start.station + each for each in signs]
        self._seed = seed % 2**64
        self._cell = lru_cache(_CELLS_KEPT)(self._make_cell)
        self._joined = lru_cache(8)(self._join)
        self._post = lru_cache(_CELLS_KEPT)(self._make_post)

    def posts(self, station: float, reach_m: float) -> list[complex]:
        """Returns the positions of the barrier's strong posts."""
        if not self._stage.barriers:
            return []
        first, last = ((station + each) / POSTS_EVERY_M for each in (-reach_m, reach_m))
        return list(map(self._post, range(math.floor(first), math.ceil(last) + 1)))

    def signs(self, station: float, reach_m: float) -> list[complex]:
        """Returns the position of the middle of each sign that hangs over the road."""
        return [
            self._road.pose(each).beside(sum(self._stage.edges(each)) / 2).position
            for each in self._signs
            if abs(each - station) <= reach_m
        ]

    def reflectors(self, station: float, reach_m: float) -> Reflectors:
        """Returns all that a radar's clusters may come from, but for the traffic."""
        first, last = (math.floor((station + each) / _CELL_M) for each in (-reach_m, reach_m))
        return self._joined(first, last)

    def _make_post(self, number: int) -> complex:
        return self._road.pose(number * POSTS_EVERY_M).beside(self._stage.barriers[0]).position

    def _join(self, first: int, last: int) -> Reflectors:
        cells = map(self._cell, range(first, last + 1))
        return Reflectors(*map(np.concatenate, zip(*cells, strict=True)))

    def _make_cell(self, number: int) -> Reflectors:
        random = np.random.default_rng([self._seed, number % 2**64])
        start = number * _CELL_M
        groups = [self._beside(start, random), self._ground(start, random), *self._built(start)]
        position = np.concatenate([points for points, _, _ in groups])
        height, rcs = (
            np.concatenate([np.full(len(each[0]), each[column]) for each in groups])
            for column in (1, 2)
        )
        count, natural = len(position), len(groups[0][0]) + len(groups[1][0])
        # What is built reflects alike, and a sign hardly fades.
        rcs += random.normal(0.0, RCS_SIGMA, count) * np.where(np.arange(count) < natural, 1, 0.3)
        period_s = random.lognormal(math.log(PERIOD_MEDIAN_S), PERIOD_SIGMA, count)
        phase, is_low = random.uniform(0.0, math.tau, count), height < SIGN_HEIGHT_M
        duty = np.ones(count)
        duty[len(groups[0][0]) : natural] = GROUND_DUTY
        return Reflectors(position, height, rcs, duty, math.tau / period_s * is_low, phase * is_low)

    def _beside(self, start: float, random: np.random.Generator) -> tuple[Array, float, float]:
        count = random.poisson(BESIDE_PER_M * _CELL_M)
        right, left = self._stage.edges(start + _CELL_M / 2)
        aside = random.gamma(ASIDE_SHAPE, ASIDE_SCALE_M, count)
        offsets = np.where(random.random(count) < 0.5, right - aside, left + aside)
        points = self._points(start + random.random(count) * _CELL_M, offsets)
        # Beside one stretch may be on the next, where the road turns.
        around = start + np.arange(-2 * _CELL_M, 3 * _CELL_M, 2.0)
        middles = self._points(around, np.full(len(around), (right + left) / 2))
        is_off_road = np.abs(points[:, None] - middles).min(axis=1) > (left - right) / 2
        return points[is_off_road], 0.0, RCS_MEAN

    def _ground(self, start: float, random: np.random.Generator) -> tuple[Array, float, float]:
        """Drain covers, joints and litter."""
        right, left = self._stage.edges(start + _CELL_M / 2)
        count = random.poisson(GROUND_PER_M2 * _CELL_M * (left - right))
        stations = start + random.random(count) * _CELL_M
        return self._points(stations, random.uniform(right, left, count)), 0.0, GROUND_RCS_MEAN

    def _built(self, start: float) -> list[tuple[Array, float, float]]:
        groups = []
        for offset in self._stage.barriers:
            stations = np.arange(start + 1.0, start + _CELL_M, _SMALL_POSTS_EVERY_M)
            posts = self._points(stations, np.full(len(stations), offset))
            groups.append((posts, 0.0, _SMALL_POST_RCS))
        if self._stage.barriers:
            groups.append((np.array([self._post(round(start / POSTS_EVERY_M))]), 0.0, POST_RCS))
        for station in self._signs:
            if start <= station < start + _CELL_M:
                offsets = np.arange(*self._stage.edges(station), 2.0)
                points = self._points(np.full(len(offsets), station), offsets)
                groups.append((points, SIGN_HEIGHT_M, SIGN_RCS))
        return groups

    def _points(self, stations: Array, offsets: Array) -> Array:
        poses = np.array(list(map(self._road.pose, stations.tolist())), complex).reshape(-1, 2)
        points: Array = poses[:, 0] + 1j * offsets * poses[:, 1]
        return points
