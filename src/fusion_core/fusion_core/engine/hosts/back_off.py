"""How long something that has failed waits for its next try."""

from collections.abc import Sequence

# For a plugin. The first pause is short, since one bad report is the commonest cause.
PAUSES_S = (0.1, 0.5, 1.0, 2.0, 4.0)
# After running this long, a failure counts as the first again.
FORGIVEN_S = 60.0


class BackOff:
    """Counts failures in a row, and gives a longer pause for each."""

    def __init__(self, pauses_s: Sequence[float], forgiven_s: float = FORGIVEN_S) -> None:
        self.failures = 0
        self._forgiven_s = forgiven_s
        self._pauses_s = pauses_s

    def after_failure(self, lived_s: float) -> float | None:
        """The pause, or None to give up."""
        self.failures = 1 if lived_s >= self._forgiven_s else self.failures + 1
        return self._pauses_s[self.failures - 1] if self.failures <= len(self._pauses_s) else None
