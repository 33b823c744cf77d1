"""The filter in complex numbers, beside the textbook's in matrices."""

import cmath
from random import Random

import numpy as np
import pytest

from fusion_plugins.motion.ego import Motion
from fusion_plugins.tracking.track_filter import (
    Detection,
    TrackFilter,
    Transition,
    covariance,
    squared_mahalanobis,
)


def matrix(p, q):
    return np.array([[(p + q).real, (q - p).imag], [(p + q).imag, (p - q).real]])


def vector(*values):
    return np.array([part for each in values for part in (each.real, each.imag)])


def textbook(track):
    between = matrix(*track.cross_covariance)
    spread = np.block(
        [
            [matrix(*track.position_covariance), between],
            [between.T, matrix(*track.velocity_covariance)],
        ]
    )
    return vector(track.position, track.velocity), spread


def assert_same(track, state, spread):
    for ours, theirs in zip(textbook(track), (state, spread), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_it_predicts_rewinds_and_corrects_as_the_matrices_do(seed):
    uniform = Random(seed).uniform

    def detection():
        place, velocity = (complex(uniform(-9, 9), uniform(-9, 9)) for _ in range(2))
        spreads = [covariance(uniform(0.1, 4), uniform(0.1, 4), 1j ** uniform(0, 4)) for _ in "pv"]
        return Detection(place, spreads[0], velocity, spreads[1])

    track = TrackFilter(detection())
    for _ in range(5):
        dt, turn, seen = uniform(0, 1), uniform(-1, 1), detection()
        step, (state, spread) = Transition(Motion(dt, True, turn=turn)), textbook(track)
        forward = np.kron([[1, dt], [0, 1]], matrix(cmath.rect(1, -turn), 0j))
        noise = np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], matrix(*step.process_noise))
        track.rewind(step)
        track.predict(step, without_noise=True)
        assert_same(track, state, spread)
        state, spread = forward @ state, forward @ spread @ forward.T + noise
        track.predict(step)
        assert_same(track, state, spread)
        error, both = vector(seen.position, seen.velocity) - state, spread.copy()
        both[:2, :2] += matrix(*seen.position_covariance)
        both[2:, 2:] += matrix(*seen.velocity_covariance)
        assert squared_mahalanobis(seen.position - track.position, *track.position_covariance)[
            0
        ] == pytest.approx(error[:2] @ np.linalg.solve(spread[:2, :2], error[:2]))
        gain = spread @ np.linalg.inv(both)
        track.correct(seen)
        assert_same(track, state + gain @ error, spread - gain @ spread)
