"""Maps a demanded acceleration to the engine's torque."""

from typing import Any

import numpy as np

from fusion_core.adapters import number


class TorqueMap:
    """The engine's torque, in percent, for each acceleration; or such a table for each speed."""

    def __init__(self, given: Any) -> None:
        if not isinstance(given, dict) or not given:
            raise ValueError("should be like {0: 10, 1.0: 80}: percent of torque for each m/s²")
        tables = given if all(isinstance(each, dict) for each in given.values()) else {0: given}
        self._tables = dict(sorted((number(s, "m/s"), _table(each)) for s, each in tables.items()))

    def torque(self, demand: float, speed: float | None) -> float:
        """Interpolates the torque. With the speed unknown, it is the least that any speed gives."""
        torques = [float(np.interp(demand, *table)) for table in self._tables.values()]
        if speed is None:
            return min(torques)
        return float(np.interp(abs(speed), list(self._tables), torques))


def _table(given: dict[Any, Any]) -> tuple[list[float], list[float]]:
    points = sorted(
        (number(demand, "m/s^2"), number(torque, "%")) for demand, torque in given.items()
    )
    demands, torques = [each[0] for each in points], [each[1] for each in points]
    if len(points) < 2 or torques != sorted(torques) or torques[0] < 0 or torques[-1] > 125:
        raise ValueError("needs two points or more, with the torque rising within 0 to 125 percent")
    if demands[0] != 0:
        raise ValueError("must start at 0 m/s²; any deceleration goes to the brakes")
    return demands, torques
