"""The process behind `fusion run --view`. It takes the run from `LiveFeed`, on standard input."""

import logging
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fusion_core.analysis.viewer.events import ERROR, INFO, WARN
from fusion_core.analysis.viewer.layout import Layout, Span, blueprint
from fusion_core.analysis.viewer.live_feed import Item, Logged, Start
from fusion_core.analysis.viewer.plots import check_plots
from fusion_core.analysis.viewer.recording import Recording
from fusion_core.analysis.viewer.sdk import Stream, new_stream
from fusion_core.analysis.viewer.settings import LOOPBACK
from fusion_core.analysis.viewer.web import WebViewer
from fusion_core.analysis.viewer.window import NO_WINDOW, Window
from fusion_core.clock import SECOND_NS
from fusion_core.errors import UserError
from fusion_core.profile import carried
from fusion_core.wire.codec import Codec

# The oldest data goes past these: what is kept for a page that opens late, and in the window.
_RELAY_MEMORY, _WINDOW_MEMORY = "256MiB", "2GiB"
# How often the scene and the plots are sent, and how often the rest and any new layout.
_MOVING_EVERY_S, _ALL_EVERY_S = 0.2, 2.0
_SPAN = Span(-30.0, 0.0)
# Threads note their times a little out of order. Past this, the clock has jumped back.
_MAX_DISORDER_NS = SECOND_NS // 10
_LAST_WAIT_S = 1.0


class LiveView:
    """Adds a live run to a recording. Its seconds go on counting when the run's clock goes back."""

    def __init__(self, stream: Stream, start: Start) -> None:
        profile = carried.read_back(start.profile_name, start.description, Path(start.profile_name))
        self.recording = Recording(stream, profile, start.labels, start.settings)
        self._stream = stream
        self._codec = Codec()
        self._origin_ns: int | None = None
        self._layout: Layout | None = None

    def add(self, item: Item) -> None:
        recording = self.recording
        if isinstance(item, Logged):
            is_error, is_warning = item.level >= logging.ERROR, item.level >= logging.WARNING
            level = ERROR if is_error else WARN if is_warning else INFO
            recording.events.log(recording.now_ns, level, item.who, item.text)
            return
        arrival_ns, data = item
        if self._origin_ns is None:
            self._origin_ns = arrival_ns
        elif arrival_ns - self._origin_ns < recording.now_ns - _MAX_DISORDER_NS:
            self._origin_ns = arrival_ns - recording.now_ns
            recording.events.log(recording.now_ns, INFO, "", "The clock has jumped back.")
        recording.add(max(arrival_ns - self._origin_ns, recording.now_ns), self._codec.decode(data))

    def send_moving(self) -> None:
        if self._layout:
            self.recording.flush_moving(self._layout)

    def send_all(self) -> None:
        """Sends the layout only if it is new, since it undoes the user's own changes."""
        self.recording.flush()
        layout = self.recording.layout(_SPAN)
        if layout != self._layout:
            self._layout = layout
            self._stream.send_blueprint(blueprint(layout))


def main() -> None:
    try:
        with suppress(EOFError):
            _show(pickle.load(sys.stdin.buffer))
    except UserError as error:
        print(f"warning: {error}", file=sys.stderr)


def _show(start: Start) -> None:
    settings, stream = start.settings, new_stream("live")
    relay = stream.serve_relay(bind_ip=LOOPBACK, grpc_port=0, server_memory_limit=_RELAY_MEMORY)
    view, window = LiveView(stream, start), None
    view.send_all()
    if settings.is_in_browser:
        server = WebViewer(relay, settings)
        print(f"The viewer is at {server.url}", file=sys.stderr, flush=True)
        server.open_browser()
    else:
        window = Window(
            "--memory-limit", _WINDOW_MEMORY, "--connect", relay, has_map=settings.has_map
        )
    moving_at = all_at = 0.0
    for batch in _batches():
        for item in batch:
            view.add(item)
        if (now := time.monotonic()) >= all_at:
            all_at = now + _ALL_EVERY_S
            view.send_all()
        elif now >= moving_at:
            moving_at = now + _MOVING_EVERY_S
            view.send_moving()
        if window and window.status is not None:
            if window.status:
                raise UserError(NO_WINDOW)
            return
    view.send_all()
    with suppress(RuntimeError):
        stream.flush(timeout_sec=_LAST_WAIT_S)
    check_plots(view.recording.signals.series, settings.plots)


def _batches() -> Iterator[list[Item]]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(sys.stdin.buffer)
