"""Both ends of /fusion/get_history."""

import time
from array import array
from typing import Any

from fusion_msgs.msg import Status as StatusMessage
from fusion_msgs.srv import GetHistory

from fusion_core.clock import Clock, SimulatedClock
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.intake.backfill import Stretch
from fusion_core.ros import qos
from fusion_core.ros.names import relative
from fusion_core.ros.process import Process
from fusion_core.store.answer import Status, answer
from fusion_core.store.dcdb import DCDB
from fusion_core.store.pages import Pages
from fusion_core.wire.bundle import bundle, unbundle
from fusion_core.wire.codec import Codec

# By `nbytes`. On the wire it is about half, which fits Fast DDS's shared memory segment.
_PAGE_BYTES = 256 * 2**10
# The container's intake stands still while it asks for a stretch.
_STRETCH_TIMEOUT_S = 0.5
# While the core gives no answer at all, it passes no commands either.
_ANSWER_TIMEOUT_S = 2.0
_RETRY_S = 0.01


class HistoryService:
    """Gives a container the core's store, or a stretch of it, in pages."""

    def __init__(self, process: Process, store: DCDB) -> None:
        self._store = store
        self._pages = Pages(_PAGE_BYTES, keeps_finished=False)
        self._codec = Codec()
        process.node.create_service(
            GetHistory, relative(topics.GET_HISTORY), self._serve, qos_profile=qos.SERVICES
        )

    def _serve(self, request: Any, response: Any) -> Any:
        try:
            if request.page:
                page = self._pages.following(request.page)
            else:
                with self._store.lock:
                    response.now_ns = self._store.now_ns() or 0
                    reports, is_heard = self._store.all_reports(), True
                if request.source:
                    stretch = Stretch(*(getattr(request, name) for name in Stretch._fields))
                    reports, is_heard = stretch.among(reports)
                page = self._pages.first(answer(reports, Status(int(not is_heard))))
        except ValueError as error:
            response.status = StatusMessage(code=StatusMessage.REFUSED, text=f"REFUSED: {error}")
            return response
        response.status = StatusMessage(code=int(page.status), text=page.status.name)
        response.messages = array("B", bundle(map(self._codec.encode, page.reports)))
        response.next_page = page.next_page
        return response


class HistoryClient:
    """Fetches the core's store for a container."""

    def __init__(self, process: Process, clock: Clock) -> None:
        self._process = process
        self._clock = clock
        self._client = process.node.create_client(GetHistory, relative(topics.GET_HISTORY))
        self._decode = Codec().decode

    def fetch_all(self) -> list[DataContainer]:
        """All that the core holds. Raises Interrupted."""
        page = 0
        while True:
            response = self._process.call_until(self._client, GetHistory.Request(page=page))
            if response.status.code == StatusMessage.REFUSED:
                page, history = 0, []
                continue
            if not page:
                history, now_ns = list[DataContainer](), response.now_ns
            history += self._reports(response)
            if not (page := response.next_page):
                break
        # So that a jump of the clock since then clears this history like any other.
        if now_ns and isinstance(self._clock, SimulatedClock):
            self._clock.set(now_ns)
        return history

    def fetch(self, stretch: Stretch) -> list[DataContainer] | None:
        give_up, page = time.monotonic() + _STRETCH_TIMEOUT_S, 0
        reports: list[DataContainer] = []
        while True:
            request = GetHistory.Request(**stretch._asdict(), page=page)
            response = self._process.call(self._client, request, _ANSWER_TIMEOUT_S)
            if response is None or response.status.code == StatusMessage.REFUSED:
                return None
            if not page and response.status.code and time.monotonic() < give_up:
                time.sleep(_RETRY_S)  # The stretch's end is still on its way to the core.
                continue
            reports += self._reports(response)
            if not (page := response.next_page):
                return reports

    def _reports(self, response: Any) -> list[DataContainer]:
        return list(map(self._decode, unbundle(bytes(response.messages))))
