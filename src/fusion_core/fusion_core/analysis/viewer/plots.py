"""Chooses the plots that the viewer opens with."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from fusion_core.analysis.viewer.signals import Series
from fusion_core.errors import UserError, choices
from fusion_core.profile.profile import Profile

_MAX_OWN = 4
# With fewer, as for a raw recording, further sensors fill the room.
_MIN_PLOTS = 3
# A longer time to collision matters to nobody, and would flatten the rest.
_TIME_TO_COLLISION_S = (-0.5, 10.5)


class Plot(NamedTuple):
    """One chart, with series of one unit."""

    title: str
    series: tuple[Series, ...]
    limits: tuple[float, float] | None = None


def choose_plots(
    known: Mapping[str, Mapping[str, Series]],
    profile: Profile,
    own_plugins: Collection[str],
    asked: Sequence[str],
) -> list[Plot]:
    """Gives those asked for that there are, then the usual ones, then users' own results."""

    def usual(title: str, *keys: tuple[str, str]) -> Plot:
        return Plot(title, tuple(known[s][key] for s, key in keys if key in known.get(s, ())))

    wheels, imu = map(profile.main_sensor, ("wheels", "imu"))
    every = [series for keys in known.values() for series in keys.values()]
    plots = [_alone(series) for name in asked for series in every if series.name == name]
    plots += [
        usual("speed (m/s)", (wheels, "speed"), ("lead", "speed")),
        usual("acceleration (m/s^2)", (imu, "accel_x"), ("actuator.acceleration", "value")),
        usual("gap to lead (m)", ("lead", "gap")),
        usual("time to collision (s)", ("lead", "time_to_collision"))._replace(
            limits=_TIME_TO_COLLISION_S
        ),
        usual("steering (1/m)", ("actuator.steer", "value")),
    ]
    plots = [each for each in plots if each.series]
    # Each result's first key comes before any result's second.
    in_turn = [s for s in chain(*zip_longest(*(keys.values() for keys in known.values()))) if s]
    shown = {series for plot in plots for series in plot.series}
    rest = [series for series in in_turn if series not in shown]
    own = [series for series in rest if series.source in own_plugins]
    plots += map(_alone, own[:_MAX_OWN])
    others = sorted((s for s in rest if s not in own), key=lambda series: series.sensor != imu)
    return list(dict.fromkeys([*plots, *map(_alone, others[: max(_MIN_PLOTS - len(plots), 0)])]))


def check_plots(known: Mapping[str, Mapping[str, Series]], asked: Sequence[str]) -> None:
    """Raises UserError for a name that is no numeric key."""
    names = sorted(series.name for keys in known.values() for series in keys.values())
    for name in asked:
        if name not in names:
            alike = [each for each in names if each.startswith(f"{name.partition('.')[0]}.")]
            raise UserError(
                f"--plot needs the SENSOR.KEY of a number, and there is no '{name}'. "
                f"{choices(name, alike or names)}"
            )


def _alone(series: Series) -> Plot:
    return Plot(series.title, (series,))
