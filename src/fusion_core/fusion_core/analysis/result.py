"""Writes a replay's result: a bag, and a report of it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import Drive
from fusion_core.analysis.batched_sinks import BatchedSinks
from fusion_core.analysis.out_folder import REPORT_NAME, out_folder
from fusion_core.analysis.report.digest import Digest
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.bags.notes import run_notes
from fusion_core.data import topics
from fusion_core.engine.replay import RESULT, Options, Replay, Sink
from fusion_core.observers import Observers
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile


def replay(
    source: RecordedInput | Drive,
    profile: Profile,
    plugins: Sequence[PluginSpec],
    out: Path,
    options: Options,
    more_sinks: Sequence[Sink] = (),
) -> Digest:
    """Replays into the folder `out`. Raises StuckError, and then leaves no result."""
    with result(source, profile, plugins, out, options) as (digest, sinks):
        run = Replay(source, profile, plugins, [*sinks, *more_sinks], options)
        with digest.collecting_log(run.lockstep.clock):
            digest.failures = run.play()
        digest.outages = run.outages.all
    return digest


@contextmanager
def result(
    source: RecordedInput | Drive,
    profile: Profile,
    plugins: Sequence[PluginSpec],
    out: Path,
    options: Options,
    origin_ns: int | None = None,
) -> Iterator[tuple[Digest, list[Sink]]]:
    """Gives the sinks for a run's reports. The folder changes only if the block ends well.

    `origin_ns` is from when the seconds count, if a report may come before that.
    """
    from fusion_core.analysis.report.page import write_page

    cut_from = source.cut_from
    digest = Digest(profile, cut_from[0] if cut_from else origin_ns)
    with out_folder(out, source.paths, options.overwrite) as folder:
        with BagWriter(folder, run_notes(profile, source.labels, cut_from)) as bag:
            write = _inputs(bag.write) if options.inputs_only else bag.write
            if options.standard_topics:
                from fusion_core.analysis.views.bag_views import BagViews

                write = _both(write, BagViews(bag, profile).add)
            sinks = BatchedSinks([digest.add, write])
            yield digest, [sinks.add]
            with _noting_faults(digest):
                sinks.flush()
        page = folder / REPORT_NAME
        page.write_text("This report could not be made. The bag beside it is whole.\n")
        with _noting_faults(digest):
            write_page(page, digest, source, profile, plugins)


@contextmanager
def _noting_faults(digest: Digest) -> Iterator[None]:
    """The bag is whole, and must not go with the page."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        observers = Observers()
        observers.note(RESULT, error)
        digest.failures = observers.failures | digest.failures


def _both(first: Sink, second: Sink) -> Sink:
    return lambda *arrival: (first(*arrival), second(*arrival))


def _inputs(sink: Sink) -> Sink:
    return lambda topic, now_ns, report: topic == topics.DATA and sink(topic, now_ns, report)
