"""Turns `--sweep` into the variants that each drive is run with."""

import math
import re
from collections.abc import Sequence
from itertools import product

from fusion_core.engine.loading.choice import parse_setting
from fusion_core.errors import UserError

MAX_RUNS = 1_000_000
_TOKEN = re.compile(r"""\s*(?:"(?:\\.|[^"\\])*"|'[^']*')|.""", re.DOTALL)

# A 'PLUGIN.PARAMETER=VALUE' for each parameter that is swept.
Variant = tuple[str, ...]


def variants_of(sweeps: Sequence[str]) -> list[Variant]:
    """Each combination of the values in each 'PLUGIN.PARAMETER=A,B,C'. Raises UserError."""
    axes: dict[str, list[str]] = {}
    for sweep in sweeps:
        name, _, listed = sweep.partition("=")
        name, values = name.strip(), _split(listed)
        try:
            if not all(values):
                raise UserError
            for value in values:
                parse_setting(f"{name}={value}")
        except UserError:
            example = "emergency_braking.deceleration=5,6,7"
            raise UserError(f"--sweep {sweep}: write it like '{example}'.") from None
        if name in axes:
            raise UserError(f"--sweep: {name} is given twice. Give all its values at once.")
        axes[name] = [f"{name}={value}" for value in dict.fromkeys(values)]
    check_size(math.prod(map(len, axes.values())))
    return list(product(*axes.values()))


def check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise UserError(f"That would be {runs:,} runs, and a batch may have {MAX_RUNS:,}.")


def _split(listed: str) -> list[str]:
    """At the commas outside of brackets and quotes."""
    values, depth = [""], 0
    for token in _TOKEN.findall(listed):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            values.append("")
        else:
            values[-1] += token
    return [each.strip() for each in values]
