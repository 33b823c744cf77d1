"""A Kalman filter's two steps, on a mean and a covariance matrix that it changes in place."""

from fusion_core import compiled_part
from fusion_plugins.tracking.kernels.records import Matrix, Vector


@compiled_part
def propagate(mean: Vector, covariance: Matrix, transition: Matrix, scratch: Matrix) -> None:
    """Sets x to F x, and P to F P Fᵀ. `scratch` has one row more than P."""
    size = len(mean)
    for i in range(size):
        for j in range(size):
            total = 0.0
            for k in range(size):
                total += transition[i, k] * covariance[k, j]
            scratch[i, j] = total
        scratch[size, i] = 0.0
        for k in range(size):
            scratch[size, i] += transition[i, k] * mean[k]
    for i in range(size):
        mean[i] = scratch[size, i]
        for j in range(i + 1):
            total = 0.0
            for k in range(size):
                total += scratch[i, k] * transition[j, k]
            covariance[i, j] = covariance[j, i] = total


@compiled_part
def correct(
    mean: Vector, covariance: Matrix, row: Vector, innovation: float, noise: float, gain: Vector
) -> None:
    """Takes in one measured number, whose row of H and whose variance are given.

    `gain` is scratch space. Several numbers with independent errors are taken in one by one.
    """
    size, spread = len(mean), noise
    for i in range(size):
        gain[i] = 0.0
        for j in range(size):
            gain[i] += covariance[i, j] * row[j]
        spread += row[i] * gain[i]
    weight = 1 / spread
    for i in range(size):
        mean[i] += gain[i] * weight * innovation
        for j in range(size):
            covariance[i, j] -= gain[i] * gain[j] * weight


@compiled_part
def variance_along(covariance: Matrix, first: int, direction: complex) -> float:
    """Returns the variance of the pair of states from `first` on, along a unit vector."""
    x, y, second = direction.real, direction.imag, first + 1
    spread: float = x * x * covariance[first, first] + y * y * covariance[second, second]
    return spread + 2 * x * y * covariance[first, second]  # type: ignore[no-any-return]


@compiled_part
def widen(covariance: Matrix, first: int, direction: complex, variance: float) -> None:
    """Adds a variance along a unit vector to the pair of states from `first` on."""
    x, y, second = direction.real, direction.imag, first + 1
    covariance[first, first] += variance * x * x
    covariance[second, second] += variance * y * y
    covariance[first, second] += variance * x * y
    covariance[second, first] += variance * x * y
