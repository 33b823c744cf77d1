"""Turns a run's reports into a Rerun recording, a batch at a time."""

from collections.abc import Sequence

from fusion_core.analysis.own_results import bundled_plugins
from fusion_core.analysis.scene.sensed import number
from fusion_core.analysis.viewer.events import Events
from fusion_core.analysis.viewer.layout import Layout, Span
from fusion_core.analysis.viewer.plots import choose_plots
from fusion_core.analysis.viewer.route import Routes
from fusion_core.analysis.viewer.scene_entities import SceneEntities
from fusion_core.analysis.viewer.sdk import Stream
from fusion_core.analysis.viewer.settings import ViewSettings
from fusion_core.analysis.viewer.signals import Signals
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.data.topics import PLUGIN_PREFIX
from fusion_core.plugin.drawing import is_drawing
from fusion_core.profile import carried
from fusion_core.profile.profile import Profile

# Reports wait until they take this much memory. Long columns are quick to send and to draw.
_BATCH_BYTES = 32 * 2**20
# How far ahead the scene shows, once the truck has been faster than each speed in m/s.
_AHEAD_M = {0.0: 50.0, 9.0: 90.0, 20.0: 130.0}
_BEHIND_M = 12.0


class Recording:
    """Takes reports in the order of their arrival, with its time in nanoseconds into the run."""

    def __init__(
        self, stream: Stream, profile: Profile, labels: Sequence[str], settings: ViewSettings
    ) -> None:
        self.signals = Signals(stream)
        self.events = Events(stream)
        self.now_ns = 0
        self._scene = SceneEntities(stream, profile)
        self._routes = Routes(stream, profile, settings.has_map)
        self._profile = profile
        self._settings = settings
        self._title = " ".join(["From above, in metres.", *labels])
        self._plugins = set(carried.describe(profile).get("plugins", ()))
        self._bundled = bundled_plugins(profile)
        self._wheels = profile.main_sensor("wheels")
        self._top_speed = 0.0
        self._waiting_bytes = 0

    def add(self, time_ns: int, report: DataContainer) -> None:
        self.now_ns, sensor = time_ns, report.sensor
        if sensor.startswith(PLUGIN_PREFIX):
            if len(self._plugins) < MAX_SENSORS:
                self._plugins.add(report.source)
            return
        if sensor == self._wheels:
            self._top_speed = max(self._top_speed, number(report, "speed", 0.0))
        if not is_drawing(sensor):
            self.signals.add(time_ns, report)
        self._scene.add(time_ns, report)
        self._routes.add(time_ns, report)
        if self.events.add(time_ns, report):
            self._routes.mark(time_ns)
        self._waiting_bytes += report.nbytes
        if self._waiting_bytes > _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        """Sends what has been added."""
        self._waiting_bytes = 0
        self.signals.flush()
        self._scene.flush(self.now_ns)
        self._routes.flush()
        self.events.flush()

    def flush_moving(self, layout: Layout) -> None:
        """Sends only the scene and what is plotted. A viewer takes long over many short columns."""
        self.signals.flush({series.sensor for plot in layout.plots for series in plot.series})
        self._scene.flush(self.now_ns)
        self.events.flush()

    def layout(self, span: Span) -> Layout:
        """Gives the layout that suits what has been sent."""
        vehicle, settings = self._profile.vehicle, self._settings
        own_plugins = self._plugins - self._bundled
        ahead_m = max(far for speed, far in _AHEAD_M.items() if self._top_speed >= speed)
        return Layout(
            self._title,
            (vehicle.length - vehicle.bumper + _BEHIND_M, ahead_m),
            span,
            tuple(choose_plots(self.signals.series, self._profile, own_plugins, settings.plots)),
            self._routes.best,
            settings.has_map,
            self.events.has_bars,
            settings.at_s,
            self._routes.roads.credit,
        )
