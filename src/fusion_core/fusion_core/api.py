"""Reads, replays, simulates and evaluates from Python, as in a notebook or a test.

A mistake in the arguments or files raises `fusion_core.UserError`.
"""

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import SIMULATED_PROFILE, Drive, make_simulator
from fusion_core.adapters.stretch import Stretch
from fusion_core.analysis import result
from fusion_core.analysis.cache.folder import default_cache
from fusion_core.analysis.drives import profile_beside
from fusion_core.analysis.evaluation import evaluate as batch
from fusion_core.analysis.evaluation.evaluation import Evaluation
from fusion_core.analysis.interventions import Intervention
from fusion_core.analysis.kept_run import KeptRun
from fusion_core.analysis.run_data import Recorded, Run
from fusion_core.bags.notes import profile_for
from fusion_core.cli.progress import progress
from fusion_core.engine.loading.choice import with_settings
from fusion_core.engine.loading.plugin_choice import PluginChoice
from fusion_core.engine.replay import Options, Replay
from fusion_core.engine.stall_watch import PATIENCE_S, StuckError
from fusion_core.errors import UserError
from fusion_core.plugin.base import Plugin, default_name
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile import carried
from fusion_core.profile.profile import Profile

__all__ = [
    "Evaluation",
    "Intervention",
    "PluginError",
    "Run",
    "evaluate",
    "read",
    "replay",
    "simulate",
]

File = str | os.PathLike[str]
# Each a class, or a name or file as on the command line. One alone needs no list.
Plugins = type[Plugin] | File | Sequence[type[Plugin] | File]
Figures = Callable[[Run], object] | File


class PluginError(RuntimeError):
    """A plugin has failed, so the run does not show what it would do."""


def read(
    *inputs: File,
    vehicle: File | None = None,
    from_s: float | None = None,
    to_s: float | None = None,
) -> Run:
    """Opens the recordings of one drive, or an earlier run's folder. No plugin runs."""
    paths = _paths(inputs)
    profile = profile_for(paths, _vehicle(vehicle, paths))
    source = Recorded(paths, profile, Stretch(from_s, to_s))
    return Run(", ".join(map(str, inputs)), profile, source.origin_ns, source)


def replay(
    *inputs: File,
    vehicle: File | None = None,
    plugins: Plugins = (),
    only: Plugins = (),
    plugin_dir: File | None = None,
    parameters: Mapping[str, Any] | None = None,
    from_s: float | None = None,
    to_s: float | None = None,
    out: File | None = None,
    overwrite: bool = False,
    patience_s: float = PATIENCE_S,
) -> Run:
    """As `fusion replay`, in this process. It writes a bag only with `out`. Raises PluginError."""
    paths, chosen = _paths(inputs), _Chosen(plugins, only, plugin_dir, parameters)
    profile = chosen.choice.profile(paths, _vehicle(vehicle, paths))
    running = [*chosen.choice.entries(profile)[0], *chosen.classes]
    if not only and (left_out := carried.left_out(profile, "plugins=", running)):
        raise UserError(" ".join([*left_out, "To do without, give the others with only=."]))
    source = RecordedInput(paths, profile, stretch=Stretch(from_s, to_s))
    return _play(source, profile, chosen, out, Options(overwrite, patience_s=patience_s))


def simulate(
    scenario: File,
    *,
    seed: int = 1,
    vehicle: File | None = None,
    plugins: Plugins = (),
    only: Plugins = (),
    plugin_dir: File | None = None,
    parameters: Mapping[str, Any] | None = None,
    out: File | None = None,
    overwrite: bool = False,
    patience_s: float = PATIENCE_S,
) -> Run:
    """As `fusion simulate`, for one scenario and seed. Raises PluginError."""
    profile, chosen = (
        Profile(str(vehicle or SIMULATED_PROFILE)),
        _Chosen(plugins, only, plugin_dir, parameters),
    )
    drive = make_simulator(profile).one_drive(str(scenario), seed)
    return _play(drive, profile, chosen, out, Options(overwrite, patience_s=patience_s))


def evaluate(
    *inputs: File,
    out: File | None = None,
    vehicle: File | None = None,
    plugins: Plugins = (),
    only: Plugins = (),
    plugin_dir: File | None = None,
    parameters: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    seeds: int | Iterable[int] = 1,
    figures: Figures | Sequence[Figures] | Mapping[str, Callable[[Run], object]] = (),
    limits: str | Sequence[str] = (),
    against: File | None = None,
    bags: bool = False,
    cache: bool = True,
    scheduler: str | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    patience_s: float = PATIENCE_S,
) -> Evaluation:
    """As `fusion evaluate`. It writes the tables and the report only with `out`."""
    chosen = _Chosen(plugins, only, plugin_dir, parameters)
    if chosen.classes:
        raise UserError("Other processes run an evaluation, so give each plugin as a file or name.")
    request = batch.Request(
        _paths(inputs),
        Path(out) if out else None,
        str(vehicle) if vehicle else None,
        chosen.choice,
        [
            f"{name}={','.join(map(_text_of, _listed(values)))}"
            for name, values in (sweep or {}).items()
        ],
        range(1, seeds + 1) if isinstance(seeds, int) else list(seeds),
        _figure_sources(figures),
        _listed(limits),
        Path(against) if against else None,
        bags,
        default_cache() if cache else None,
        scheduler,
        jobs,
        overwrite,
        patience_s,
    )
    with progress("Evaluating", with_time_left=True) as on_progress:
        return batch.evaluate(request, on_progress)


class _Chosen:
    """The plugins of a call: the classes, and all else as the command line would have it."""

    def __init__(
        self,
        added: Plugins,
        only: Plugins,
        folder: File | None,
        parameters: Mapping[str, Any] | None,
    ) -> None:
        added, only = _listed(added), _listed(only)
        self.classes = {default_name(e): e for e in (*only, *added) if isinstance(e, type)}
        named = ([each for each in some if not isinstance(each, type)] for some in (added, only))
        settings = [f"{name}={_text_of(value)}" for name, value in (parameters or {}).items()]
        self.choice = PluginChoice.of(next(named), next(named), folder, settings)
        self._has_only_classes = bool(only) and not self.choice.only

    def load(self, profile: Profile, patience_s: float) -> list[PluginSpec]:
        """A class takes the place of a plugin of its name, and has that one's settings."""
        choice = self.choice
        specs = {each.name: each for each in replace(choice, settings=()).load(profile, patience_s)}
        if self._has_only_classes:
            unwanted = profile.plugins.keys() - {*choice.added, *self.classes}
            specs = {name: each for name, each in specs.items() if name not in unwanted}
        for name, cls in self.classes.items():
            specs[name] = (
                replace(specs[name], cls=cls, version="")
                if name in specs
                else PluginSpec(name, cls)
            )
        return with_settings(list(specs.values()), choice.settings)


def _play(
    source: RecordedInput | Drive,
    profile: Profile,
    chosen: _Chosen,
    out: File | None,
    options: Options,
) -> Run:
    kept = KeptRun(profile)
    try:
        specs = chosen.load(profile, options.patience_s)
        if isinstance(source, Drive):
            source.check_needs({*profile.plugins, *(each.name for each in specs)})
        if out:
            as_run = chosen.choice.as_run(profile, specs)
            failures = result.replay(
                source, as_run, specs, Path(out).absolute(), options, [kept.add]
            ).failures
        else:
            failures = Replay(source, profile, specs, [kept.add], options).play()
    except StuckError as stuck:
        failures = {stuck.plugin: stuck.failure}
    if failures:
        kept.discard()
        raise PluginError(" ".join(f"{name} failed: {how}" for name, how in failures.items()))
    origin_ns = source.cut_from[0] if source.cut_from else None
    criteria = source.verdicts() if isinstance(source, Drive) else ()
    return kept.finish(source.name, [each.name for each in specs], origin_ns, criteria)


def _listed(given: Any) -> list[Any]:
    is_one = isinstance(given, str | type) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def _paths(inputs: Sequence[File]) -> list[Path]:
    paths = [Path(each).expanduser() for given in inputs for each in _listed(given)]
    if not paths:
        raise UserError("Give at least one input.")
    return paths


def _vehicle(given: File | None, paths: Sequence[Path]) -> str | None:
    return str(given) if given else profile_beside(paths)


def _text_of(value: Any) -> str:
    """A parameter's value as it would be typed."""
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    if isinstance(value, float) and math.isinf(value):
        return ".inf" if value > 0 else "-.inf"
    return json.dumps(value, ensure_ascii=False, default=os.fspath)


def _figure_sources(figures: Any) -> tuple[Path | bytes, ...]:
    if isinstance(figures, Mapping):
        return tuple(map(cloudpickle.dumps, figures.items()))
    return tuple(
        cloudpickle.dumps((getattr(each, "__name__", "figure"), each))
        if callable(each)
        else Path(each)
        for each in _listed(figures)
    )
