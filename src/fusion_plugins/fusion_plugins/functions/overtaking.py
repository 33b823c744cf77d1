"""The `overtaking` plugin: an example of a function that steers."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fusion_core import DataContainer, Input, Parameter, Plugin, on
from fusion_plugins.functions.next_lane import FAR_M, beam_ends, is_free, is_seen, is_walled_off
from fusion_plugins.functions.status import NO_LEAD, TIMEOUT_S, FunctionStatus, too_slow

LANE_KEYS = ("left", "right", "heading", "curvature")
SCAN_KEYS = ("ranges", "angle_min", "angle_increment")
SCAN_AGE_S = 0.5
# It steers for a point this far ahead, and moves that point sideways at this speed.
LOOK_AHEAD_S, SIDEWAYS_SPEED = 1.3, 0.7
# It is back once the truck is this near the lane's middle.
SETTLED_M = 0.15
# The lead must be this much slower than the truck would like to go.
SLOWER_BY = 2.0
# With less time to a collision, it would not be clear of the lead before emergency braking acts.
MIN_TIME_S = 7.0
TAKE_OVER_NS = 2_000_000_000
STUCK_SCANS = 8


class Overtaking(Plugin):
    """Passes a slow vehicle on the left when the driver signals, and the next lane is free."""

    rests_in_pauses = True

    lane = Input("lane", max_age_s=0.4, required=False)
    tracks = Input("tracks", max_age_s=0.4, required=False)
    lead = Input("lead", max_age_s=0.4, required=False)
    speed = Input("wheels", "speed", unit="m/s", max_age_s=0.5, required=False)
    turn_signal = Input("driver", "turn_signal", max_age_s=0.5, required=False, by_period=True)
    brake = Input("driver", "brake", max_age_s=0.5, required=False, by_period=True)
    set_speed = Input(
        "driver", "set_speed", unit="m/s", max_age_s=0.5, required=False, by_period=True
    )

    least_speed = Parameter(12.0, unit="m/s", minimum=5.0, doc="Below this it starts nothing.")

    def init(self) -> None:
        self.status = FunctionStatus(self.system, "overtaking")
        self.stepped_ns = self.system.now_ns()
        self.rear_radars = [self.radars_behind(side) for side in (1, -1)]
        self.phase, self.may_start = "idle", True
        # The lane that the camera sees, the one to be in, and the aim: all in lanes from the first.
        self.seen_lane, self.wanted_lane, self.aim_lane = 0, 0, 0.0
        self.lane_centre = 0.0
        self.warning_until_ns = 0

    @on("lead", timeout_s=TIMEOUT_S)
    def decide(self, _: DataContainer | None) -> None:
        lane, tracks, speed = self.lane, self.tracks, self.speed
        if lane and not _is_complete(lane):
            lane = None
        now_ns = self.system.now_ns()
        elapsed_s, self.stepped_ns = (now_ns - self.stepped_ns) / 1e9, now_ns
        if now_ns < self.warning_until_ns:
            self.system.command("warning", {"level": 2, "cause": "take_the_wheel"})
        is_overridden = self.system.value("actuator.steer", "override", 0.2)
        if self.status.stand_down(
            lane=lane,
            tracks=tracks,
            lead=self.lead,
            speed=speed,
            brake=self.brake,
            rear_view=self.rear_view(),
        ):
            if self.phase != "idle":
                self.warning_until_ns = now_ns + TAKE_OVER_NS
            self.release_steering()
            return
        self.count_lanes(lane)
        reason = ""
        if self.phase == "idle":
            # One signal starts one pass. A signal that is not known has not been turned off.
            self.may_start = self.may_start or self.turn_signal not in (1, None)
            reason = self.start_if_asked(lane, tracks, speed)
        elif is_overridden:
            reason = "its steering was overridden"
            self.release_steering()
        else:
            self.advance_phase(lane, tracks)
        self.status.set(
            self.phase, reason, active=self.phase != "idle" or speed >= self.least_speed
        )
        if self.phase != "idle":
            self.steer(lane, speed, elapsed_s)

    def start_if_asked(self, lane: DataContainer, tracks: DataContainer, speed: float) -> str:
        """Starts pulling out if the driver signals, the lead is slow and the lane is free.

        Returns why it does not, or nothing.
        """
        lead = self.lead
        reason = self.why_not_asked(lead) or self.why_not_worth_it(lead, speed)
        if speed < self.least_speed:
            return too_slow(self.least_speed)
        if reason or not self.is_free(lane, tracks, 1):
            return reason or "the left lane is not free"
        if reason := self.why_not_open(lane):
            return reason
        self.phase, self.may_start = "pulling out", False
        self.seen_lane, self.wanted_lane, self.aim_lane = 0, 1, 0.0
        return ""

    def why_not_asked(self, lead: DataContainer) -> str:
        if self.turn_signal != 1:
            return "the driver does not signal left"
        if not self.may_start:
            return "the signal has been on since the last pass"
        if not lead["present"]:
            return NO_LEAD
        return "the driver brakes" if self.brake else ""

    def why_not_worth_it(self, lead: DataContainer, speed: float) -> str:
        is_slow = speed - lead["closing_speed"] < max(speed, self.set_speed or 0.0) - SLOWER_BY
        if not is_slow:
            return f"the lead is not {SLOWER_BY:g} m/s too slow"
        if lead["gap"] >= FAR_M:
            return f"the lead is over {FAR_M:g} m ahead"
        if lead["gap"] < MIN_TIME_S * lead["closing_speed"]:
            return f"the lead is under {MIN_TIME_S:g} s from a collision"
        return ""

    def why_not_open(self, lane: DataContainer) -> str:
        """Only a laser shows that there is a lane on the left, and no barrier."""
        scans = list(self.scans())
        if None in scans:
            return "the laser has fallen silent"
        beams = [beam_ends(scan) for scan in scans if scan]
        if any(is_walled_off(ends[has_met], lane, 1) for ends, has_met in beams):
            return "the laser sees something in the left lane"
        if not any(is_seen(ends, lane, 1, self.system.vehicle.bumper) for ends, _ in beams):
            return "no laser sees the left lane"
        return ""

    def scans(self) -> Iterator[dict[str, Any] | None]:
        """Yields the scan of each laser that has reported, with its place, or None if stale."""
        for laser in self.system.sensors("laser"):
            for report in self.system.latest(laser.name, 1):
                scan = {key: self.system.value(laser.name, key, SCAN_AGE_S) for key in SCAN_KEYS}
                is_fresh = all(value is not None for value in scan.values())
                mount = laser.mount
                place = {"mount_x": mount.x, "mount_y": mount.y, "mount_yaw": mount.yaw}
                yield {**place, **report, **scan} if is_fresh else None

    def advance_phase(self, lane: DataContainer, tracks: DataContainer) -> None:
        """Moves on to the next phase of the manoeuvre, or aborts the lane change."""
        side, is_there = self.wanted_lane - self.seen_lane, self.aim_lane == self.wanted_lane
        # A turn signal that is not known may be calling it off.
        is_called_off = side == 1 and (self.brake or self.turn_signal in (-1, None))
        is_closed = side == 1 and self.why_not_open(lane)
        if is_called_off or is_closed or (side and not self.is_free(lane, tracks, side)):
            # The truck is still in its lane, and stays there. A signal that stays on still counts.
            self.wanted_lane, self.may_start = self.seen_lane, side == 1 and not is_called_off
            self.phase = "passing" if self.seen_lane else "pulling in"
        elif self.phase == "pulling out" and is_there:
            self.phase = "passing"
        elif self.phase == "passing" and is_there and self.is_free(lane, tracks, -1):
            self.phase, self.wanted_lane = "pulling in", 0
        elif self.phase == "pulling in" and is_there and abs(self.lane_centre) < SETTLED_M:
            self.release_steering()

    def steer(self, lane: DataContainer, speed: float, elapsed_s: float) -> None:
        """Commands the curvature towards a point ahead, by pure pursuit."""
        width = lane["left"] - lane["right"]
        step = SIDEWAYS_SPEED * elapsed_s / width
        self.aim_lane = min(max(self.wanted_lane, self.aim_lane - step), self.aim_lane + step)
        ahead = LOOK_AHEAD_S * max(speed, self.least_speed)
        left = self.lane_centre + (self.aim_lane - self.seen_lane) * width + lane["heading"] * ahead
        self.system.command("steer", {"curvature": lane["curvature"] + 2 * left / ahead**2})

    def count_lanes(self, lane: DataContainer) -> None:
        """Counts a lane change whenever the camera's lane jumps by its width."""
        lane_centre, width = (lane["left"] + lane["right"]) / 2, lane["left"] - lane["right"]
        self.seen_lane += round((lane_centre - self.lane_centre) / width)
        self.lane_centre = lane_centre

    def is_free(self, lane: DataContainer, tracks: DataContainer, side: int) -> bool:
        vehicle = self.system.vehicle
        speed = self.speed or 0.0
        min_speed = max(speed, self.set_speed or 0.0) - SLOWER_BY
        return is_free(
            tracks, lane, side, vehicle.bumper - vehicle.length, vehicle.bumper, speed, min_speed
        )

    def release_steering(self) -> None:
        self.phase = "idle"
        self.system.release("steer")

    def radars_behind(self, side: int) -> list[str]:
        """Returns the names of the radars that look back along this side."""
        back = side * math.radians(170)
        return [
            each.name
            for each in self.system.sensors("radar")
            if each.field_of_view
            and abs(math.remainder(back - each.mount.yaw, math.tau)) < each.field_of_view.angle / 2
        ]

    def rear_view(self) -> bool | None:
        """Returns True if a rear radar is alive on each side, and else None.

        An empty lane and a dead radar look the same in the tracks.
        """
        return all(any(map(self.is_alive, side)) for side in self.rear_radars) or None

    def is_alive(self, radar: str) -> bool:
        """One that is stuck shows things that move, in the same places as a moment ago."""
        if (x := self.system.value(radar, "x", 0.4)) is None:
            return False
        if not np.size(x):
            return True
        scans = self.system.latest(radar, STUCK_SCANS)
        is_same = len(scans) == STUCK_SCANS and np.array_equal(scans[0].get("x", ()), x)
        return not (is_same and np.any(np.abs(scans[-1].get("vx", 0.0)) > 1.0))


def _is_complete(lane: DataContainer) -> bool:
    is_known = all(math.isfinite(lane.get(key, math.nan)) for key in LANE_KEYS)
    return is_known and lane["left"] > lane["right"]
