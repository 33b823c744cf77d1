"""Evaluates drives, from the user's wishes to the folder of results."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from fusion_core.analysis.cache.folder import CacheFolder
from fusion_core.analysis.drives import BAGS, DriveFile, drives_in, settled_vehicle
from fusion_core.analysis.evaluation.batch import Batch
from fusion_core.analysis.evaluation.commands import folder_name, opening_command
from fusion_core.analysis.evaluation.earlier import Earlier
from fusion_core.analysis.evaluation.evaluation import Evaluation, Work
from fusion_core.analysis.evaluation.executors import Cluster, Executor, Local, cores
from fusion_core.analysis.evaluation.figures import load_figures
from fusion_core.analysis.evaluation.files import UNFINISHED, claimed, earlier_files, write_files
from fusion_core.analysis.evaluation.job import Job
from fusion_core.analysis.evaluation.limits import Limit
from fusion_core.analysis.evaluation.rows import Identity, Row, totals_of
from fusion_core.analysis.evaluation.run import profile_of
from fusion_core.analysis.evaluation.sweep import Variant, check_size, variants_of
from fusion_core.engine.loading.choice import (
    load_specs,
    make_spec,
    not_running,
    parse_setting,
    with_settings,
)
from fusion_core.engine.loading.plugin_choice import PluginChoice, shown_setting
from fusion_core.engine.stall_watch import PATIENCE_S, import_watched
from fusion_core.errors import UserError
from fusion_core.profile.model import PluginEntry


@dataclass(frozen=True)
class Request:
    """What the user has asked for: the options of `fusion evaluate`."""

    inputs: Sequence[Path]
    out: Path | None = None
    vehicle: str | None = None
    choice: PluginChoice = field(default_factory=PluginChoice)
    sweeps: Sequence[str] = ()
    seeds: Sequence[int] = (1,)
    figures: tuple[Path | bytes, ...] = ()
    limits: Sequence[str] = ()
    against: Path | None = None
    bags: bool = False
    cache: CacheFolder | None = None
    scheduler: str | None = None
    jobs: int | None = None
    overwrite: bool = False
    patience_s: float = PATIENCE_S


def evaluate(request: Request, on_progress: Callable[[float], object]) -> Evaluation:
    """Raises UserError for a mistake in the request. What is wrong with one run is in its row."""
    out = request.out and request.out.absolute()
    if request.bags and not out:
        raise UserError("Bags need a folder for the results.")
    if not request.seeds or (request.jobs is not None and request.jobs < 1):
        raise UserError("There must be at least one seed, and one run at a time.")
    limits, variants = list(map(Limit, request.limits)), variants_of(request.sweeps)
    earlier = Earlier.read(request.against) if request.against else None
    with ExitStack() as stack:
        # The workers start while the request is being checked.
        with closing(_executor(request)) as executor:
            drives = _drives(request, out)
            runs = _runs(request, drives, variants, out)
            _check(request, drives, variants)
            for limit in limits:
                limit.check_scope([identity.input for identity, _ in runs])
            unfinished = stack.enter_context(claimed(out, request.overwrite)) if out else None
            if request.cache:
                stack.callback(request.cache.trim)
            finished = Batch([job for _, job in runs], unfinished).run(executor, on_progress)
        rows, work = [], Work()
        for (identity, job), each in zip(runs, finished, strict=True):
            bag = out / BAGS / job.bag.name if out and job.bag else None
            commands = [
                opening_command(job, str(identity), e, bag) for e in each.outcome.interventions
            ]
            rows.append(Row(identity, each.outcome, commands, job.drive.suffix))
            work.add(each)
        missing = earlier.compare(rows) if earlier else None
        evaluation = Evaluation(rows, totals_of(rows), list(request.limits), work, missing)
        slips = [slip for limit in limits if (slip := limit.judge(rows, evaluation.totals))]
        if unfinished:
            write_files(evaluation, unfinished, [job.bag.name for _, job in runs if job.bag])
    if slips:
        raise UserError(" ".join(slips))
    return evaluation


def _drives(request: Request, out: Path | None) -> list[DriveFile]:
    found = drives_in(request.inputs, settled_vehicle(request.vehicle), scenarios=True)
    drives = [each._replace(path=Path(os.path.abspath(each.path))) for each in found]
    replaced = {each.resolve() for each in earlier_files(out)} if out else set()
    if any(each.path.resolve() in replaced for each in drives):
        raise UserError(f"{out} holds an input of this evaluation. Give another --out.")
    return drives


def _runs(
    request: Request, drives: Sequence[DriveFile], variants: Sequence[Variant], out: Path | None
) -> list[tuple[Identity, Job]]:
    check_size(len(variants) * sum(len(request.seeds) if e.is_scenario else 1 for e in drives))
    common = request.choice
    figures = tuple(each.absolute() if isinstance(each, Path) else each for each in request.figures)
    shown = {each: dict(shown_setting(e).split("=", 1) for e in each) for each in variants}
    runs: list[tuple[Identity, Job]] = []
    for drive in drives:
        name = drive.name.encode(errors="replace").decode()
        for seed in request.seeds if drive.is_scenario else [None]:
            for variant in variants:
                identity = Identity(input=name, seed=seed, swept=shown[variant])
                choice = replace(common, settings=(*common.settings, *variant))
                job = Job(
                    drive, seed, choice, request.patience_s, request.cache, Path.cwd(), figures
                )
                if out and request.bags:
                    job = replace(
                        job,
                        bag=out
                        / UNFINISHED
                        / BAGS
                        / f"{len(runs) + 1}_{folder_name(str(identity))}",
                    )
                runs.append((identity, job))
    return runs


def _executor(request: Request) -> Executor:
    if request.scheduler:
        return Cluster(request.scheduler, request.cache)
    return Local(request.jobs or cores())


def _check(request: Request, drives: Sequence[DriveFile], variants: Sequence[Variant]) -> None:
    """Refuses at once what would fail alike in every run: a wrong name, value or file."""
    choice = request.choice
    import_watched(lambda: load_figures(request.figures), request.patience_s)
    choice.check_files()
    settings = list(dict.fromkeys([*choice.settings, *(e for each in variants for e in each)]))
    unchecked, running = {each: parse_setting(each)[0] for each in settings}, dict[str, None]()
    strangers = choice.not_installed()
    for drive in drives:
        if not (unchecked or strangers):
            return
        specs = []
        with suppress(UserError, OSError):  # Its row will say so.
            profile = profile_of(drive, choice)
            entries, candidates = choice.entries(profile)
            running |= dict.fromkeys(entries)
            strangers = [e for e in strangers if e not in profile.plugins and not entries[e].file]
            named = {name: each for name, each in entries.items() if name in unchecked.values()}
            specs = import_watched(
                partial(load_specs, profile, named, candidates), request.patience_s
            )
        for setting, name in list(unchecked.items()):
            if name in running:
                del unchecked[setting]
                if any(each.name == name for each in specs):
                    with_settings(specs, [setting])
    if strangers and running:
        make_spec(strangers[0], PluginEntry())
    if unchecked and running:
        raise not_running(*next(iter(unchecked.items())), running)
