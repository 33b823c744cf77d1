"""The public names with which a simulator judges a run by conditions, and by users' functions."""

from fusion_core.analysis.conditions.slips import slip_in
from fusion_core.analysis.conditions.syntax import parse
from fusion_core.analysis.conditions.watch import names_in
from fusion_core.analysis.run_observer import RunObserver, load_function

__all__ = ["RunObserver", "load_function", "names_in", "parse", "slip_in"]
