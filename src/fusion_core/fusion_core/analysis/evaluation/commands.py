"""Words the command that opens an intervention in the viewer."""

import math
import re
import shlex
from pathlib import Path

from fusion_core.analysis.evaluation.job import Job
from fusion_core.analysis.interventions import Intervention

# What leads up to it, and what follows. Of a long one, the start is shown.
_BEFORE_S, _AFTER_S, _MAX_LENGTH_S = 2.0, 2.0, 20.0


def folder_name(run: str) -> str:
    """A name that any file system and any shell takes."""
    return re.sub(r"[^A-Za-z0-9]+", "_", run).strip("_")[-100:]


def opening_command(job: Job, run: str, intervention: Intervention, bag: Path | None) -> str:
    start_s = intervention.start_s
    if bag:
        return _view(str(bag), start_s)
    out, drive = f"out/events/{folder_name(run)}", job.drive
    if drive.is_scenario:
        words = ["simulate", str(drive.case), "--seed", str(job.seed)]
    else:
        out += f"_at_{math.floor(start_s)}"
        from_s = max(math.floor(start_s - _BEFORE_S), 0)
        to_s = math.ceil(min(intervention.end_s, start_s + _MAX_LENGTH_S) + _AFTER_S)
        words = ["clip", str(drive.path), "--from", str(from_s), "--to", str(to_s)]
    words += ["--vehicle", drive.vehicle] if drive.vehicle else []
    words += [*job.choice.as_options(), "--out", out, "--overwrite"]
    # A scenario that fails is still to be looked at.
    then = ";" if drive.is_scenario else " &&"
    return f"{shlex.join(['fusion', *words])}{then} {_view(out, start_s)}"


def _view(folder: str, at_s: float) -> str:
    return shlex.join(["fusion", "view", folder, "--at", f"{at_s:.2f}"])
