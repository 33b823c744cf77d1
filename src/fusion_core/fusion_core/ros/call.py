"""A service call from a thread beside the executor's."""

from collections import deque
from queue import Empty, SimpleQueue
from typing import Any

# A minute of attempts.
_MAX_PENDING = 60


class Call:
    """One request, which may be sent many times. An answer to any of them counts.

    DDS repairs a loss only after seconds, and holds all later answers back until then.
    """

    def __init__(self, client: Any, request: Any, executor: Any) -> None:
        self._client = client
        self._request = request
        self._executor = executor
        self._pending: deque[Any] = deque()
        self._answered: SimpleQueue[Any] = SimpleQueue()

    def attempt(self, timeout_s: float) -> Any:
        """Sends it again and waits. Gives the response, or None."""
        if self._answered.empty():
            if not self._client.service_is_ready():
                return None
            self._pending.append(self._client.call_async(self._request))
            self._pending[-1].add_done_callback(self._answered.put)
            self._executor.wake()
            if len(self._pending) > _MAX_PENDING:
                self._client.remove_pending_request(self._pending.popleft())
        try:
            return self._answered.get(timeout=timeout_s).result()
        except Empty:
            return None

    def close(self) -> None:
        for future in self._pending:
            self._client.remove_pending_request(future)
