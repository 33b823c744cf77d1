"""Feeds the grid, and stores the free area."""

import cmath
import math

import numpy as np

from fusion_core import DataContainer, Parameter, Plugin, every, on
from fusion_plugins.free_space.grid import NEAR_CELLS, OccupancyGrid
from fusion_plugins.motion.ego import EgoMotion

UNITS = {"x": "m", "y": "m", "ahead": "m"}
GRID_UNITS = {"resolution": "m", "x": "m", "y": "m", "yaw": "rad"}
# What no beam has confirmed fades by a step this often: free space within ten seconds.
_FADE_EVERY_S = 2.0
_MAX_DELAY_S = 1.0
_MAX_PAUSE_S = 5.0
# Scans come a little early or late.
_PERIOD_TOLERANCE = 0.9


class FreeSpace(Plugin):
    """Keeps a rolling occupancy grid from all lasers, and stores the free area in it."""

    rests_in_pauses = True

    cell = Parameter(0.2, unit="m", minimum=0.1, maximum=1.0, doc="The side of a cell.")
    reach = Parameter(40.0, unit="m", minimum=5.0, maximum=100.0, doc="How far the grid reaches.")
    period_s = Parameter(
        0.1, unit="s", minimum=0.0, doc="A laser's scans that come sooner than this are skipped."
    )
    grid_period_s = Parameter(1.0, unit="s", minimum=0.0, doc="Time between two stored grids.")

    def init(self) -> None:
        self.sizes = self.cell, self.reach
        self.ego: EgoMotion | None = None
        self.used_s: dict[str, float] = {}
        self.faded_s = self.stored_s = -math.inf
        self.logged: set[str] = set()

    def create_grid(self, stamp_ns: int) -> EgoMotion:
        """Creates the grid. That waits for the first scan, since most trucks have no laser."""
        ego = self.ego = EgoMotion(self.system)
        self.grid = OccupancyGrid(*self.sizes)
        # The truck's pose in the grid's frame, as far as its motion is measured.
        self.time_s, self.position, self.yaw = ego.seconds(stamp_ns), 0j, 0.0
        width, cell = self.system.vehicle.width, self.grid.cell_m
        across = np.linspace(-width / 2, width / 2, math.ceil(width / cell * 2) + 1)
        self.lane = np.arange(0.0, self.grid.reach_m, cell / 2)[:, None] + 1j * across
        return ego

    @every(1.0)
    def refresh(self) -> None:
        if self.ego:
            self.ego.refresh()

    @on("laser")
    def add_scan(self, scan: DataContainer) -> None:
        """Adds a scan to the grid, and stores the free area."""
        # A blinded laser confirms nothing, so the free area goes stale.
        if not (self.is_valid_scan(scan) and (scan["ranges"] > 0).any()):
            return
        ego = self.ego or self.create_grid(scan.stamp_ns)
        time_s, grid = ego.seconds(scan.stamp_ns), self.grid
        is_soon = (
            time_s < self.used_s.get(scan.sensor, -math.inf) + self.period_s * _PERIOD_TOLERANCE
        )
        if is_soon or time_s < self.time_s - _MAX_DELAY_S:
            return
        self.used_s[scan.sensor] = time_s
        position, yaw = self.pose_at(ego, time_s)
        if time_s >= self.faded_s + _FADE_EVERY_S:
            self.faded_s = time_s
            grid.fade()
        heading, mount = (
            cmath.rect(1.0, yaw),
            complex(scan.get("mount_x", 0), scan.get("mount_y", 0)),
        )
        scanner, first = (
            position + mount * heading,
            yaw + scan.get("mount_yaw", 0) + scan["angle_min"],
        )
        max_range_m = scan.get("range_max", math.inf)
        grid.add(scanner, first, scan["angle_increment"], scan["ranges"], max_range_m)
        outline = (grid.outline(scanner) - position) / heading
        values = {
            "x": outline.real,
            "y": outline.imag,
            "ahead": self.free_distance_ahead(position, heading, mount),
        }
        self.system.store("free_space", values, units=UNITS)
        if time_s >= self.stored_s + self.grid_period_s * _PERIOD_TOLERANCE:
            self.stored_s = time_s
            self.store_grid(position, yaw)

    def pose_at(self, ego: EgoMotion, time_s: float) -> tuple[complex, float]:
        """Advances the truck's pose in the grid's frame, and returns position and yaw."""
        ego.update()
        measured_s = max(ego.odometry.measured_until(time_s), self.time_s)
        measured = ego.between(max(self.time_s, measured_s - _MAX_PAUSE_S), measured_s)
        if not measured.is_known or measured_s - self.time_s > _MAX_PAUSE_S:
            # The old scans cannot be placed any more.
            self.grid.clear()
        self.position += measured.shift * cmath.rect(1.0, self.yaw)
        self.time_s, self.yaw = measured_s, self.yaw + measured.turn
        rest = ego.between(measured_s, time_s)
        return self.position + rest.shift * cmath.rect(1.0, self.yaw), self.yaw + rest.turn

    def free_distance_ahead(self, position: complex, heading: complex, mount: complex) -> float:
        """Returns the free distance straight ahead of the bumper, at the truck's width."""
        bumper, cell = self.system.vehicle.bumper, self.grid.cell_m
        evidence = self.grid.at(position + (self.lane + bumper) * heading).max(axis=1)
        distances = self.lane[:, 0].real
        is_near = distances < max(mount.real - bumper, 0.0) + NEAR_CELLS * cell
        is_blocked = np.where(is_near, evidence > 0, evidence >= 0)
        first = is_blocked.argmax() if is_blocked.any() else len(distances)
        # Nothing is claimed for the stretch that the scanner cannot see, unless it sees beyond.
        return 0.0 if is_near[: max(first, 1)].all() else float(distances[first - 1])

    def store_grid(self, position: complex, yaw: float) -> None:
        grid, (states, counts) = self.grid, self.grid.runs()
        corner = (grid.corner - position) * cmath.rect(1.0, -yaw)
        values = {
            "resolution": grid.cell_m,
            "size": len(grid.cells),
            "x": corner.real,
            "y": corner.imag,
            "yaw": math.remainder(-yaw, math.tau),
            "states": states,
            "counts": counts,
        }
        self.system.store("occupancy", values, units=GRID_UNITS)

    def is_valid_scan(self, scan: DataContainer) -> bool:
        """Returns whether a scan has the keys that the grid needs, and warns once if not."""
        ranges, step = scan.get("ranges"), scan.get("angle_increment", math.nan)
        numbers = [scan.get(key, 0.0) for key in ("mount_x", "mount_y", "mount_yaw")]
        is_finite = math.isfinite(step + scan.get("angle_min", math.nan) + sum(numbers))
        if isinstance(ranges, np.ndarray) and len(ranges) > 1 and step and is_finite:
            return True
        if scan.sensor not in self.logged:
            self.logged.add(scan.sensor)
            self.system.log.warning(
                "'%s' is skipped: it needs ranges, angle_min and angle_increment.", scan.sensor
            )
        return False
