"""Prints how perception and the driver functions do on what they were not written for.

    python benchmarks/exam.py [PART ...] [--out DIR]

It needs FUSION_RECORDINGS, FUSION_CASES and, for ncap and alks, ESMINI_LIB.
"""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from scoring.exam import PARTS, Exam

_ROW = "{:<62}{:<46}{:<26}{}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--out", type=Path, help="keeps each evaluation and its report there")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    folders = [os.environ.get(name) for name in ("FUSION_RECORDINGS", "FUSION_CASES")]
    if not all(folders):
        sys.exit("Name the real recordings in FUSION_RECORDINGS, and the cases in FUSION_CASES.")
    print(_ROW.format("", "result", "goal", ""))
    is_met = True
    with TemporaryDirectory() as scratch:
        exam = Exam(Path(str(folders[0])), Path(str(folders[1])), arguments.out or Path(scratch))
        for part in arguments.parts or PARTS:
            for row in getattr(exam, part)():
                is_met &= row.is_met
                print(_ROW.format(*row[:3], "" if row.is_met else "MISSED"), flush=True)
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
