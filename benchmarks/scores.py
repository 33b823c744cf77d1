"""Prints every score of the fusion plugins beside its reference: benchmarks/scores"""

import os
import sys
from pathlib import Path
from statistics import median

from fusion_core.adapters.simulator import Verdict
from scoring import figures, position, stone_soup_tracker, surroundings, tracking

ROUNDS = 5
_ROW = "{:<62}{:>10}{:>18}{:>12}  {}"


def show(verdict: Verdict, reference: str = "") -> bool:
    side = "at least" if verdict.is_minimum else "at most"
    value, goal = (
        f"{verdict.value:.3f} {verdict.unit}",
        f"{side} {verdict.bound:.3g} {verdict.unit}",
    )
    print(_ROW.format(verdict.measure, value, goal, reference, "" if verdict.passes else "MISSED"))
    return verdict.passes


def tracking_rows(recordings: Path) -> list[bool]:
    met = []
    for name in tracking.DRIVES:
        scans, truth = tracking.read(recordings / name)
        # Ours runs as a plugin in a replay, with the lead and the store, and theirs bare.
        rounds = [
            (tracking.tracked(scans), stone_soup_tracker.tracked(scans)) for _ in range(ROUNDS)
        ]
        ours, theirs = (figures.mota(rounds[0][side][0], truth) for side in (0, 1))
        ours_s, theirs_s = (median(each[side][1] for each in rounds) for side in (0, 1))
        faster = f"{name}: times faster, at {ours_s * 1e3:.2f} ms a frame"
        met += [
            show(Verdict(f"{name}: MOTA", ours, 0.8, True, ""), f"{theirs:.3f}"),
            show(Verdict(faster, theirs_s / ours_s, 4, True, ""), f"{theirs_s * 1e3:.2f} ms"),
        ]
    return met


def main() -> None:
    if not os.environ.get("FUSION_RECORDINGS"):
        sys.exit("This needs the real recordings. Name their folder in FUSION_RECORDINGS.")
    recordings = Path(os.environ["FUSION_RECORDINGS"])
    print(_ROW.format("", "score", "goal", "reference", ""))
    met = [show(*row) for row in position.rows(recordings)]
    met += [show(*row) for row in position.map_rows(recordings)]
    met += tracking_rows(recordings)
    met += [show(*row) for row in surroundings.rows(recordings)]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
