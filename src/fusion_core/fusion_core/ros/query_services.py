"""The DCDB behind ROS services. All of this runs on the executor's thread."""

from collections.abc import Callable
from typing import Any

from fusion_msgs.msg import DataContainer as Message
from fusion_msgs.msg import Lap, SensorInfo
from fusion_msgs.msg import Status as StatusMessage
from fusion_msgs.srv import GetLatest, GetRange, ListLaps, ListSensors, WaitFor
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.serialization import deserialize_message
from rclpy.task import Future

from fusion_core.backends.backend import Backend
from fusion_core.backends.waiting import Wanted, start_wait, widened
from fusion_core.data import topics
from fusion_core.ros import qos
from fusion_core.ros.engine_node import EngineNode
from fusion_core.ros.names import relative
from fusion_core.store.answer import Answer
from fusion_core.store.pages import Page, Pages
from fusion_core.store.summary import SensorSummary
from fusion_core.wire.codec import Codec

MAX_PENDING_WAITS = 1000


class QueryServices:
    """Answers the query services from the core's back end."""

    def __init__(self, node: EngineNode, backend: Backend) -> None:
        process = node.process
        self._executor = process.executor
        self._wake_reader = node.subscriptions.reader.wake
        self._receivers = node.engine.receivers
        self._backend = backend
        self._store = backend.memory
        self._profile = node.engine.profile
        self._pages = Pages()
        self._codec = Codec()
        self._pending = 0
        # Reentrant, or one pending wait would hold up all other calls.
        group = ReentrantCallbackGroup()
        for service_type, name, serve in (
            (GetLatest, topics.GET_LATEST, self._get_latest),
            (GetRange, topics.GET_RANGE, self._get_range),
            (WaitFor, topics.WAIT_FOR, self._wait_for),
            (ListSensors, topics.LIST_SENSORS, self._list_sensors),
            (ListLaps, topics.LIST_LAPS, self._list_laps),
        ):
            process.node.create_service(
                service_type, relative(name), serve, qos_profile=qos.SERVICES, callback_group=group
            )

    def _get_latest(self, request: Any, response: Any) -> Any:
        return self._respond(
            request,
            response,
            lambda: self._backend.latest(request.sensor, request.count, request.lap),
        )

    def _get_range(self, request: Any, response: Any) -> Any:
        return self._respond(
            request,
            response,
            lambda: self._backend.between(
                request.sensor, request.start_ns, request.end_ns, request.lap
            ),
        )

    async def _wait_for(self, request: Any, response: Any) -> Any:
        answered = Future(executor=self._executor)
        wanted = Wanted(request.sensor, request.count, request.after_ns)

        def done(held: Answer) -> None:
            answered.set_result(held)
            self._executor.wake()

        if not request.page:
            if self._pending >= MAX_PENDING_WAITS:
                return _refuse(response, f"{MAX_PENDING_WAITS} waits are pending already")
            try:
                start_wait(self._backend, wanted, request.timeout_s, done)
            except ValueError as error:
                return _refuse(response, str(error))
            self._wake_reader()  # So that it sees the new deadline.
            self._pending += 1
            await answered
            self._pending -= 1
        return self._respond(
            request, response, lambda: widened(self._backend, wanted, answered.result())
        )

    def _list_laps(self, request: Any, response: Any) -> Any:
        response.laps = [Lap(**lap._asdict()) for lap in self._backend.laps()]
        return response

    def _respond(self, request: Any, response: Any, query: Callable[[], Answer]) -> Any:
        pages = self._pages
        try:
            page: Page = pages.following(request.page) if request.page else pages.first(query())
        except ValueError as error:
            return _refuse(response, str(error))
        response.status = StatusMessage(code=int(page.status), text=page.status.name)
        encode = self._codec.encode
        response.reports = [deserialize_message(encode(each), Message) for each in page.reports]
        response.total, response.next_page = page.total, page.next_page
        return response

    def _list_sensors(self, request: Any, response: Any) -> Any:
        receivers = self._receivers.values()
        response.sensors = [self._describe(summary) for summary in self._store.sensors()]
        response.lost = sum(receiver.lost for receiver in receivers)
        response.malformed = sum(receiver.malformed for receiver in receivers)
        response.foreign = sum(receiver.foreign for receiver in receivers)
        response.refused = self._store.refused
        return response

    def _describe(self, summary: SensorSummary) -> SensorInfo:
        newest, counts = summary.newest, summary.counts
        units = newest.units if newest else {}
        return SensorInfo(
            sensor=summary.sensor,
            role=self._profile.role_of(summary.sensor) or "",
            keys=list(newest or ()),
            units=[units.get(key, "") for key in newest or ()],
            stored=summary.stored,
            oldest_ns=summary.oldest_ns or 0,
            newest_ns=newest.stamp_ns if newest else 0,
            received=counts.received,
            late=counts.late,
            evicted=counts.evicted,
            lost=sum(r.lost_by_sensor[summary.sensor] for r in self._receivers.values()),
            wild=counts.wild,
        )


def _refuse(response: Any, reason: str) -> Any:
    response.status = StatusMessage(code=StatusMessage.REFUSED, text=f"REFUSED: {reason}")
    return response
