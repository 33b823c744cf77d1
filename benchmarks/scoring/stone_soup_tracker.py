"""The reference: Stone Soup's global-nearest-neighbour Kalman tracker."""

import time
from collections.abc import Sequence
from datetime import datetime, timezone

import numpy as np
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.deleter.time import UpdateTimeStepsDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.initiator.simple import MultiMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition import linear
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import MultiTargetTracker
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import KalmanUpdater

from fusion_core import DataContainer
from scoring.figures import Frame

# The threshold that suits it best on these drives.
MIN_SCORE = 0.9


def tracked(scans: Sequence[DataContainer]) -> tuple[list[Frame], float]:
    """The tracks after each scan, and the seconds that one took."""
    motion = linear.CombinedLinearGaussianTransitionModel([linear.ConstantVelocity(5.0)] * 2)
    sensor = LinearGaussian(4, (0, 2), np.eye(2) * 0.3**2)
    updater = KalmanUpdater(sensor)
    associator = GNNWith2DAssignment(
        DistanceHypothesiser(KalmanPredictor(motion), updater, Mahalanobis(), missed_distance=4.0)
    )
    deleter = UpdateTimeStepsDeleter(2)
    prior = GaussianState([0, 0, 0, 0], np.diag([1.0, 15.0**2, 1.0, 15.0**2]))
    initiator = MultiMeasurementInitiator(
        prior, deleter, associator, updater, measurement_model=sensor, min_points=2
    )
    detections = []
    for scan in scans:
        when = datetime.fromtimestamp(scan.stamp_ns / 1e9, timezone.utc)
        places = np.column_stack([scan["x"], scan["y"]])[scan["score"] >= MIN_SCORE]
        detections.append((when, {Detection(p, when, measurement_model=sensor) for p in places}))
    frames, start = [], time.perf_counter()
    for when, tracks in MultiTargetTracker(initiator, deleter, detections, associator, updater):
        places = np.array([complex(each.state_vector[0], each.state_vector[2]) for each in tracks])
        frames.append(Frame(when.timestamp(), [each.id for each in tracks], places))
    return frames, (time.perf_counter() - start) / len(scans)
