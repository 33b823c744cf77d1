"""Joins the core's history to what a container hears itself, with no gap and no duplicate.

The history is fetched before the container subscribes. Each sender's first report then shows by
its number what was sent in between, and that is fetched too.
"""

import logging
from collections.abc import Callable, Iterable
from typing import NamedTuple

from fusion_core.data.container import DataContainer
from fusion_core.store.dcdb import DCDB

log = logging.getLogger("fusion")


class Stretch(NamedTuple):
    """What one sender numbered between two numbers, neither included."""

    source: str
    run_id: int
    after_sequence: int
    before_sequence: int

    def among(self, stored: Iterable[DataContainer]) -> tuple[list[DataContainer], bool]:
        """Its reports in the order sent, and whether the sender was heard up to its end."""
        source, run_id, after, before = self
        own = [each for each in stored if each.source == source and each.origin.run_id == run_id]
        found = [each for each in own if after < each.origin.sequence < before]
        is_heard = any(each.origin.sequence >= before - 1 for each in own)
        return sorted(found, key=lambda each: each.origin.sequence), is_heard


# Asks the core for a stretch, and gives None if it does not answer.
Fetch = Callable[[Stretch], list[DataContainer] | None]


class Backfill:
    """Finds what was sent after a store got the core's `history`, and before it subscribed."""

    def __init__(self, store: DCDB, history: list[DataContainer], fetch: Fetch) -> None:
        self._store = store
        self._fetch = fetch
        # For each sender, the stamp and number of its newest report in the history.
        self._ends: dict[tuple[str, int], tuple[int, int]] = {}
        for report in history:
            sender, end = report.origin.sender, (report.stamp_ns, report.origin.sequence)
            self._ends[sender] = max(self._ends.get(sender, end), end)

    def catch_up(self, first: DataContainer) -> list[DataContainer] | None:
        """What was missed before a sender's first report. None if the history has that one."""
        (source, run_id), sequence = first.origin.sender, first.origin.sequence
        if self._has(first):
            return None
        known = self._ends.pop((source, run_id), (0, 0))[1]
        # A sender that has started again since counts from 1.
        known = known if known < sequence else 0
        if known == sequence - 1:
            return []
        missed = self._fetch(Stretch(source, run_id, known, sequence))
        if missed is None:
            log.warning("The core did not answer, so the history of %s may have a gap.", source)
        return [report for report in missed or () if not self._has(report)]

    def _has(self, report: DataContainer) -> bool:
        stored = self._store.between(report.sensor, report.stamp_ns, report.stamp_ns)
        return any(each.origin.serial == report.origin.serial for each in stored)
