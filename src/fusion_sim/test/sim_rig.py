"""Helpers for the simulator's tests."""

import numpy as np

from fusion_core import DataContainer
from fusion_core.data.container import with_origin
from fusion_sim.drive import START_NS

CRITERIA = "criteria: [{measure: final_speed, at_least: 0}]\n"
BUMPER = 5.1


def seconds(report):
    return (report.stamp_ns - START_NS) / 1e9


def reports_of(drive, sensor):
    return [each for _, each in drive if each.sensor == sensor]


def points(scans):
    return np.concatenate([each["x"] + 1j * each["y"] for each in scans])


def truth_of(drive, sensor="truth"):
    told = []
    drive.on_truth = told.append
    list(drive)
    return [each for each in told if each.sensor == sensor]


def decision(actuator, until_s, **values):
    report = DataContainer(f"actuator.{actuator}", START_NS, {"winner": "p", **values})
    return with_origin(report, ("gate", 0, 1, 1, START_NS + round(until_s * 1e9), ()))


def play(drive, *commands):
    """Gives each decision from its time on, and returns the reports and the truth's samples."""
    reports = []
    for _, report in drive:
        reports.append(report)
        for from_s, each in commands:
            if drive.world.time_s >= from_s:
                drive.obey(each)
    return reports, drive._judge.samples
