"""The compiled filter's loops, beside the textbook's products of matrices."""

import numpy as np
import pytest

from fusion_plugins.tracking.kernels import kalman


@pytest.fixture(params=range(3))
def parts(request):
    random = np.random.default_rng(request.param)
    root = random.normal(size=(5, 5))
    return random, random.normal(size=5), root @ root.T


def test_propagation(parts):
    random, mean, covariance = parts
    transition = random.normal(size=(5, 5))
    expected = transition @ mean, transition @ covariance @ transition.T
    kalman.propagate.__wrapped__(mean, covariance, transition, np.empty((6, 5)))
    assert mean == pytest.approx(expected[0])
    assert covariance == pytest.approx(expected[1])


def test_numbers_taken_in_one_by_one_give_the_joint_correction(parts):
    random, mean, covariance = parts
    rows, measured, noise = random.normal(size=(3, 5)), random.normal(size=3), [0.2, 1.0, 3.0]
    gain = covariance @ rows.T @ np.linalg.inv(rows @ covariance @ rows.T + np.diag(noise))
    expected = mean + gain @ (measured - rows @ mean), covariance - gain @ rows @ covariance
    for row, value, variance in zip(rows, measured, noise, strict=True):
        kalman.correct.__wrapped__(mean, covariance, row, value - row @ mean, variance, np.empty(5))
    assert mean == pytest.approx(expected[0])
    assert covariance == pytest.approx(expected[1])
