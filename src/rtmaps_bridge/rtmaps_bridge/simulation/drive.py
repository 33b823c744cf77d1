"""Steps the truck and its driver, and gives what the sensors report."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count

from fusion_core import DataContainer
from fusion_core.recordings.recording import Arrival
from rtmaps_bridge.simulation.driver import Driver
from rtmaps_bridge.simulation.sensors import SimulatedSensor
from rtmaps_bridge.simulation.truck import Truck

# Every sensor's period is a multiple of it.
STEP_NS = 10_000_000


def drive(
    truck: Truck,
    driver: Driver,
    sensors: Sequence[SimulatedSensor],
    start_ns: int,
    duration_ns: int,
) -> Iterator[Arrival]:
    """Reports in the order in which they arrive, each after its sensor's delay."""
    on_the_way: list[tuple[int, int, DataContainer]] = []
    order = count()
    for elapsed_ns in range(0, duration_ns + 1, STEP_NS):
        now_ns = start_ns + elapsed_ns
        while on_the_way and on_the_way[0][0] <= now_ns:
            arrival_ns, _, report = heapq.heappop(on_the_way)
            yield arrival_ns, report
        for sensor in sensors:
            if elapsed_ns % sensor.period_ns == 0:
                report = sensor.report(truck, now_ns)
                heapq.heappush(on_the_way, (now_ns + sensor.delay_ns, next(order), report))
        truck.step(*driver.demands(truck, elapsed_ns / 1e9), STEP_NS / 1e9)
