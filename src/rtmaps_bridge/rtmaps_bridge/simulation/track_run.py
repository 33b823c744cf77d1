"""Makes the bundled run: python -m rtmaps_bridge.simulation.track_run bags/test_track"""

import math
from collections.abc import Iterator
from pathlib import Path

import typer

from fusion_core.clock import SECOND_NS
from fusion_core.profile.model import Vehicle
from fusion_core.recordings.bag_writer import LABEL_KEY, BagWriter
from fusion_core.recordings.recording import Arrival
from fusion_core.wire import topics
from fusion_core.wire.numbering import Numbering
from rtmaps_bridge.simulation import sensors
from rtmaps_bridge.simulation.drive import drive
from rtmaps_bridge.simulation.driver import Driver
from rtmaps_bridge.simulation.road import Piece, Place, Road, bend
from rtmaps_bridge.simulation.truck import Truck

SEED = 1
DURATION_NS = 274 * SECOND_NS
# Date and place are made up: the first second of 2026, and open sea.
START_NS = 1_767_225_600 * SECOND_NS
LATITUDE, LONGITUDE = 56.0, 4.0
CRUISE_SPEED = 80 / 3.6
STANDING_S = 5.0

# An oval whose back straight swings into the infield and out again.
_STRAIGHT_M, _END_RADIUS_M, _SWING_RADIUS_M, _SWING_DEGREES = 1570.0, 260.0, 120.0, 60.0
_SWING = [bend(_SWING_RADIUS_M, turn * _SWING_DEGREES) for turn in (1, -2, 1)]
_BESIDE_SWING_M = _STRAIGHT_M / 2 - 2 * _SWING_RADIUS_M * math.sin(math.radians(_SWING_DEGREES))
TRACK = Road(
    Place(0.0, 0.0, math.radians(15)),
    [
        Piece(_STRAIGHT_M / 2),
        bend(_END_RADIUS_M, 180),
        Piece(_BESIDE_SWING_M),
        *_SWING,
        Piece(_BESIDE_SWING_M),
        bend(_END_RADIUS_M, 180),
        Piece(_STRAIGHT_M / 2),
    ],
)


def lap(truck: Truck, seed: int = SEED) -> Iterator[Arrival]:
    vehicle = Vehicle()
    fitted = [
        sensors.Wheels(seed),
        sensors.Imu(seed),
        sensors.Steering(seed, vehicle.wheelbase, vehicle.steering_ratio),
        sensors.Gnss(seed, LATITUDE, LONGITUDE),
    ]
    return drive(truck, Driver(TRACK, CRUISE_SPEED, STANDING_S), fitted, START_NS, DURATION_NS)


def write_bag(folder: Path, seed: int = SEED) -> None:
    """Write one simulated lap as a ROS 2 bag, into a folder that does not exist yet."""
    if folder.exists():
        raise typer.BadParameter(f"{folder} exists; remove it first")
    numbering = Numbering("simulated_truck")
    with BagWriter(folder, {LABEL_KEY: "Simulated data.", "seed": str(seed)}) as bag:
        for arrival_ns, report in lap(Truck(TRACK.place(0.0)), seed):
            bag.write(topics.DATA, arrival_ns, report, numbering.next(report.sensor))


if __name__ == "__main__":
    typer.run(write_bag)
