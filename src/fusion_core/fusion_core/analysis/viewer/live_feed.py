"""Hands a live run's reports and log to the viewer's process, without ever waiting for it."""

import logging
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, NamedTuple, cast

from fusion_core.analysis.viewer.settings import ViewSettings
from fusion_core.data.container import DataContainer
from fusion_core.profile import carried
from fusion_core.profile.profile import Profile
from fusion_core.wire.codec import Codec

log = logging.getLogger("fusion")

# It gives way to the run from its start. It imports nothing from the working folder, where a plugin
# may be named like a module.
_COMMAND = (
    sys.executable,
    "-c",
    "import os, sys; hasattr(os, 'nice') and os.nice(10); sys.path[:] = filter(None, sys.path); "
    "from fusion_core.analysis.viewer.live_process import main; main()",
)
MAX_WAITING = 8192
# A report that is larger than its share of this finds the queue full sooner.
_MAX_WAITING_BYTES = 32 * 2**20
# At most this many in each period, so that a flood of reports costs the run little more time.
_BATCH, _PERIOD_S = 250, 0.05
_LAST_WAIT_S = 3.0


class Start(NamedTuple):
    """What the viewer's process is told first. Lists of `Item` follow."""

    profile_name: str
    description: carried.Description
    labels: Sequence[str]
    settings: ViewSettings


class Logged(NamedTuple):
    """A record of the log."""

    level: int
    who: str
    text: str


# The time of arrival with an encoded report, or a record of the log.
Item = tuple[int, bytes] | Logged


class LiveFeed(logging.Handler):
    """Takes a live run's reports, and its log while it is open.

    The viewer has a process of its own, so that neither its work nor its crash reaches the gate.
    What it is too slow for is dropped and counted.
    """

    def __init__(
        self,
        profile: Profile,
        labels: Sequence[str],
        settings: ViewSettings,
        command: Sequence[str] = _COMMAND,
    ) -> None:
        super().__init__(logging.INFO)
        self.dropped = 0
        self._start = Start(profile.name, carried.describe(profile), labels, settings)
        self._command = command
        self._waiting: deque[tuple[int, DataContainer] | Logged] = deque()
        self._is_open = True
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._feed, name="viewer", daemon=True)

    def __enter__(self) -> "LiveFeed":
        # In a session of its own, Ctrl-C does not end it before it has the run's last reports.
        self._process = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
        )
        self._thread.start()
        log.addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        log.removeHandler(self)
        self._ending.set()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_LAST_WAIT_S)
        self._process.kill()
        self._process.wait()
        self._thread.join(_LAST_WAIT_S)
        if self.dropped:
            log.warning("The viewer was too slow for %s reports.", f"{self.dropped:,}")

    def add(self, now_ns: int, report: DataContainer) -> None:
        """Takes a report, on the thread that made it."""
        self._put((now_ns, report), report.nbytes)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            text = self.format(record)
        except Exception:  # A plugin's wrong format, which the terminal's handler meets too.
            text = str(record.msg)
        self._put(Logged(record.levelno, record.name.partition(".")[2], text), len(text))

    def _put(self, item: tuple[int, DataContainer] | Logged, nbytes: int) -> None:
        if not self._is_open:
            return
        count = len(self._waiting)
        if count < MAX_WAITING and count * nbytes < _MAX_WAITING_BYTES:
            self._waiting.append(item)
        else:
            self.dropped += 1

    def _feed(self) -> None:
        codec, waiting = Codec(), self._waiting
        # It fails when the viewer has ended, which says why itself.
        with suppress(OSError), cast(IO[bytes], self._process.stdin) as pipe:
            pickle.dump(self._start, pipe)
            while not self._ending.wait(_PERIOD_S) or waiting:
                batch: list[Item] = []
                for _ in range(min(len(waiting), _BATCH)):
                    item = waiting.popleft()
                    if isinstance(item, Logged):
                        batch.append(item)
                        continue
                    try:
                        batch.append((item[0], codec.encode(item[1])))
                    except Exception:  # Such as a stamp beyond ROS time.
                        self.dropped += 1
                pickle.dump(batch, pipe)
                pipe.flush()
        self._is_open = False
        waiting.clear()
