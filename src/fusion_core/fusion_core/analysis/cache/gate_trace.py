"""Follows the gate through a run, so that a later run can take it up where the requests part.

The gate decides on the requests and a few sensors alone. A change to a function that seldom acts
leaves most requests as they were, and the gate would take more time than that function.
"""

import base64
import hashlib
import io
import math
import pickle
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fusion_core.analysis.cache.folder import digest_of
from fusion_core.analysis.episodes import Episodes
from fusion_core.analysis.record import Record
from fusion_core.analysis.streams import Stream, digests_before
from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.replay import LockstepRun
from fusion_core.gate.monitor import monitored_sensors
from fusion_core.profile.profile import Profile
from fusion_core.wire.codec import Codec

_FIRST_SPACING_NS = 8 * SECOND_NS
_MAX_CHECKPOINTS = 64
# A cache may be shared, so reading a state from it makes nothing but the gate's own objects.
_STATE_MODULES = (
    *("fusion_core.gate.", "fusion_core.analysis.episodes"),
    *(f"fusion_core.data.{each}" for each in ("container", "numbering", "origin", "period")),
)
_CONTAINERS = (("collections", "Counter"), ("collections", "deque"))


class Checkpoint(Record):
    """The gate and what it has decided, as an instant begins."""

    time_ns: int
    state: str
    given: str = ""
    """A digest of all that the plugins have given it until then."""


class GateTrace(Record):
    """The checkpoints of the last run on one input."""

    checkpoints: list[Checkpoint]


class GateFollower:
    """Takes a run's decisions: their episodes, each actuator's digest, and checkpoints.

    It goes on from the last of `checkpoints`, if any. `warnings` are the gate's so far.
    """

    def __init__(
        self, run: LockstepRun, warnings: dict[str, None], checkpoints: Sequence[Checkpoint] = ()
    ) -> None:
        assert run.engine.gate
        self.checkpoints = list(checkpoints)
        self.episodes = Episodes(math.inf)
        self._digests: dict[str, bytes] = {}
        self._run, self._loop, self._warnings = run, run.engine.gate, warnings
        self._encode = Codec().encode
        profile = run.engine.profile
        # What a state refers to, and does not hold.
        self._fixed = [profile, *profile.actuators.values(), self._loop.gate.outlet]
        self._spacing_ns, self._due_ns = _FIRST_SPACING_NS, 0
        if checkpoints:
            state = base64.b64decode(checkpoints[-1].state)
            gate, self.episodes, self._digests, told, self._spacing_ns = _Reader(
                state, self._fixed
            ).load()
            self._loop.start_from(gate)
            warnings |= told
            self._due_ns = checkpoints[-1].time_ns + self._spacing_ns
        run.engine.send_to(self._add, [topics.ACTUATORS])
        run.lockstep.clock.on_tick(self._tick)

    def streams(self) -> list[Stream]:
        """They have digests, and no files."""
        return [
            Stream(
                topic=topics.ACTUATORS,
                source=topics.GATE_SOURCE,
                sensor=sensor,
                keys=(),
                digest=digest.hex(),
            )
            for sensor, digest in self._digests.items()
        ]

    def _add(self, topic: str, decision: DataContainer) -> None:
        self.episodes.add(decision)
        if not self._run.is_closing:
            # The gate numbers all actuators together, so one's digest would change with any other.
            message = self._encode(decision, decision.origin._replace(sequence=0))
            before, turn = self._digests.get(decision.sensor, b""), self._run.lockstep.round
            self._digests[decision.sensor] = hashlib.sha256(
                b"%b%d%b" % (before, turn, message)
            ).digest()

    def _tick(self) -> None:
        now_ns = self._run.lockstep.clock.now_ns() or 0
        if now_ns < self._due_ns or not (gate := self._loop.state()):
            return
        if len(self.checkpoints) >= _MAX_CHECKPOINTS:
            self.checkpoints, self._spacing_ns = self.checkpoints[1::2], 2 * self._spacing_ns
        self._due_ns, state = now_ns + self._spacing_ns, io.BytesIO()
        _Writer(state, self._fixed).dump(
            (gate, self.episodes, self._digests, self._warnings, self._spacing_ns)
        )
        self.checkpoints.append(
            Checkpoint(time_ns=now_ns, state=base64.b64encode(state.getvalue()).decode())
        )


def digests_of_given(
    checkpoints: Sequence[Checkpoint],
    plugins: Mapping[str, Sequence[Stream]],
    profile: Profile,
    locate: Callable[[str], Path],
) -> list[str]:
    """The `given` of these checkpoints, in a run in which the plugins send these streams."""
    times, sensors = [each.time_ns for each in checkpoints], monitored_sensors(profile)
    by_stream = [
        digests_before(each, locate(each.digest), times)
        for streams in plugins.values()
        for each in streams
        if each.topic == topics.REQUESTS or each.sensor in sensors
    ]
    return [digest_of([each[n] for each in by_stream if each[n]]) for n in range(len(times))]


class _Writer(pickle.Pickler):
    """Writes a state, with a number in place of each fixed object."""

    def __init__(self, file: io.BytesIO, fixed: Sequence[object]) -> None:
        super().__init__(file)
        self._numbers = {id(each): number for number, each in enumerate(fixed)}

    def persistent_id(self, value: object) -> int | None:
        return self._numbers.get(id(value))


class _Reader(pickle.Unpickler):
    """Reads what `_Writer` has written."""

    def __init__(self, state: bytes, fixed: Sequence[object]) -> None:
        super().__init__(io.BytesIO(state))
        self._fixed = fixed

    def persistent_load(self, number: int) -> object:
        return self._fixed[number]

    def find_class(self, module: str, name: str) -> Any:
        is_allowed = module.startswith(_STATE_MODULES) or (module, name) in _CONTAINERS
        found = super().find_class(module, name) if is_allowed and "." not in name else None
        if getattr(found, "__module__", None) != module:
            raise pickle.UnpicklingError(f"{module}.{name} is no part of the gate")
        return found
