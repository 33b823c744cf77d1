"""A sampled quantity, readable and integrable at any recent time."""

from bisect import bisect_right


class TimeSeries:
    """Interpolates samples linearly, and holds the value beyond them. Times are in seconds."""

    def __init__(self, max_age_s: float) -> None:
        self.newest_s = float("-inf")
        self._max_age_s = max_age_s
        self._times: list[float] = []
        self._values: list[float] = []
        self._sums: list[float] = []

    def __bool__(self) -> bool:
        return bool(self._times)

    def add(self, time_s: float, value: float) -> None:
        """Adds a sample, which may be out of order."""
        times, values, sums = self._times, self._values, self._sums
        if time_s >= self.newest_s and times:
            sums.append(sums[-1] + (values[-1] + value) / 2 * (time_s - self.newest_s))
            times.append(time_s)
            values.append(value)
        else:
            self._insert(time_s, value)
        self.newest_s = times[-1]

    def at(self, time_s: float) -> tuple[float, float]:
        """Returns the value, and its integral from some fixed time; zeros without any sample."""
        times, values = self._times, self._values
        if not times:
            return 0.0, 0.0
        after = bisect_right(times, time_s)
        before = after - 1 if after else 0
        first, since_s = values[before], time_s - times[before]
        value = first
        if 0 < after < len(times):
            value += (values[after] - first) * since_s / (times[after] - times[before])
        return value, self._sums[before] + (first + value) / 2 * since_s

    def is_known(self, time_s: float) -> bool:
        """Returns whether a sample lies within the maximum age of this time."""
        if abs(time_s - self.newest_s) <= self._max_age_s:
            return True
        after = bisect_right(self._times, time_s + self._max_age_s)
        return after > 0 and time_s - self._times[after - 1] <= self._max_age_s

    def period_s(self) -> float:
        """Returns the mean time between samples, or zero with fewer than two."""
        times = self._times
        return (times[-1] - times[0]) / (len(times) - 1) if len(times) > 1 else 0.0

    def forget_before(self, time_s: float) -> None:
        count = bisect_right(self._times, time_s) - 1
        if count > 0:
            del self._times[:count], self._values[:count], self._sums[:count]

    def _insert(self, time_s: float, value: float) -> None:
        times, values, sums = self._times, self._values, self._sums
        position = bisect_right(times, time_s)
        times.insert(position, time_s)
        values.insert(position, value)
        sums.insert(position, 0.0)
        for n in range(max(position, 1), len(times)):
            sums[n] = sums[n - 1] + (values[n - 1] + values[n]) / 2 * (times[n] - times[n - 1])
