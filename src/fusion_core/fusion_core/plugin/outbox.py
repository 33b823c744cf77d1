"""Numbers one plugin's results and requests, and sends them on their way."""

from fusion_core.data.container import DataContainer, with_origin
from fusion_core.data.origin import Cause
from fusion_core.gate.timing import LIFE_NS
from fusion_core.store.dcdb import DCDB
from fusion_core.wire import topics
from fusion_core.wire.codec import fits_header
from fusion_core.wire.numbering import Numbering, Outlet


class Outbox:
    def __init__(self, source: str, run_id: int, store: DCDB, outlet: Outlet) -> None:
        self._store = store
        self._outlet = outlet
        self._results = Numbering(source, run_id)
        self._requests = Numbering(source, run_id)

    def result(self, report: DataContainer, causes: tuple[Cause, ...]) -> None:
        if not fits_header(report.stamp_ns):
            raise ValueError(f"the stamp {report.stamp_ns} ns is beyond ROS time")
        report = with_origin(report, self._results.next(report.sensor, 0, causes))
        # Sent first, so that it leaves before any result that it causes.
        self._outlet(topics.RESULTS, report)
        self._store.insert(report)

    def request(self, report: DataContainer, causes: tuple[Cause, ...]) -> None:
        """A request without values withdraws the one before it."""
        expires_ns = report.stamp_ns + (LIFE_NS if len(report) else 0)
        origin = self._requests.next(report.sensor, expires_ns, causes)
        self._outlet(topics.REQUESTS, with_origin(report, origin))
