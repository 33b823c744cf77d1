"""Writes a run or a recording as one Rerun file, with its layout."""

from collections.abc import Callable
from pathlib import Path

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.analysis.out_folder import BAG_NAME, REPORT_NAME
from fusion_core.analysis.report.logged import logged_in
from fusion_core.analysis.viewer.events import WARN
from fusion_core.analysis.viewer.layout import Span, blueprint
from fusion_core.analysis.viewer.plots import check_plots
from fusion_core.analysis.viewer.recording import Recording
from fusion_core.analysis.viewer.sdk import new_stream
from fusion_core.analysis.viewer.settings import ViewSettings
from fusion_core.clock import SECOND_NS, to_ns
from fusion_core.errors import UserError
from fusion_core.profile.profile import Profile

_REPORTS_BETWEEN_PROGRESS = 5000
# Of a longer run, the plots show the time around the cursor.
_MAX_WHOLE_S, _AROUND_CURSOR = 60.0, Span(-15.0, 15.0)
# The report's times are rounded to a tenth of a second.
_ROUNDING_S = 0.1


def write_rrd(
    path: Path,
    source: RecordedInput,
    profile: Profile,
    settings: ViewSettings,
    on_progress: Callable[[float], object] = lambda share: None,
) -> tuple[float, float]:
    """Writes the file, and gives its first and last second of the run.

    Raises UserError if the settings name a time or a key that the input does not have.
    """
    stream = new_stream(source.name)
    stream.save(path)
    try:
        recording = Recording(stream, profile, source.labels, settings)
        # Without a layout, a viewer that is still loading would make a view of every key.
        stream.send_blueprint(blueprint(recording.layout(_AROUND_CURSOR)))
        first_s, last_s = _add_reports(recording, source, on_progress)
        _add_log(recording, source, first_s, last_s)
        recording.flush()
        check_plots(recording.signals.series, settings.plots)
        at_s = settings.at_s
        if at_s is not None and not first_s - _ROUNDING_S <= at_s <= last_s + _ROUNDING_S:
            raise UserError(
                f"--at {at_s:g} is outside what is shown, from {first_s:.1f} to {last_s:.1f} s."
            )
        span = _AROUND_CURSOR if last_s - first_s > _MAX_WHOLE_S else Span(first_s, last_s, False)
        stream.send_blueprint(blueprint(recording.layout(span)))
        stream.flush()
    finally:
        stream.disconnect()
    return first_s, last_s


def _add_reports(
    recording: Recording, source: RecordedInput, on_progress: Callable[[float], object]
) -> tuple[float, float]:
    cut_from, origin_ns, first_ns = source.cut_from, 0, 0
    for number, (arrival_ns, report) in enumerate(source):
        if not number:
            origin_ns = cut_from[0] if cut_from else arrival_ns
            first_ns = arrival_ns - origin_ns
        recording.add(arrival_ns - origin_ns, report)
        if number % _REPORTS_BETWEEN_PROGRESS == 0:
            on_progress(source.progress)
    return first_ns / SECOND_NS, recording.now_ns / SECOND_NS


def _add_log(recording: Recording, source: RecordedInput, first_s: float, last_s: float) -> None:
    for path in source.paths:
        folder = path.parent if path.name == f"{BAG_NAME}.mcap" else path
        for seconds, who, text in logged_in(folder / REPORT_NAME):
            if first_s - _ROUNDING_S <= seconds <= last_s + _ROUNDING_S:
                recording.events.log(to_ns(min(max(seconds, first_s), last_s)), WARN, who, text)
