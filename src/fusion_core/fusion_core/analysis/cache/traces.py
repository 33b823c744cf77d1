"""What the cache keeps of an input and of a plugin's run, and when that may stand in for it.

A plugin does the same whenever it is given the same reports at the same points of a run. So a
trace holds for any run in which the streams that the plugin has asked for come out as they did.
That is known only afterwards, since they may depend on the plugin itself. But if they do come out
so, then at no instant can the plugin have parted from its trace.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from fusion_core.analysis.record import Record
from fusion_core.analysis.streams import Stream
from fusion_core.data import topics

# The sender, the sensor and the digest of a stream that a plugin has seen.
Seen = tuple[str, str, str]
# No plugin's name is empty.
_GATE = ""


class DecodedInput(Record):
    """A recording's reports as plugins get them: converted, checked and numbered."""

    origin_ns: int
    ticks: list[int]
    """Times that the clock passes through: the first, the last, and the ends of each long pause."""
    streams: list[Stream]
    files: dict[str, str]
    """The signature of each file that was opened."""
    labels: list[str]
    remarks: list[str]
    """The warnings of reading it."""
    is_divisible: bool
    """Whether a run on some of its streams goes as one on all of them does."""


class Shared(Record):
    """One of a plugin's modules, after a run."""

    constants: str
    """A digest of its variables."""
    others: list[str]
    """The digests of the other plugins that import it."""


class Trace(Record):
    """One run of one plugin: what it has asked for, what that was, and what it has sent."""

    asked: list[str]
    seen: list[Seen]
    streams: list[Stream]
    required: list[tuple[list[str], float]]
    """For each input that it requires: the sensors that may give it, and its greatest age in s."""
    files: dict[str, str]
    written: list[str]
    modules: dict[str, Shared]
    warnings: list[str]
    fullness: float
    """Of the store in that run, at its fullest."""


class Traces(Record):
    """The last runs of one plugin on one input, the newest first."""

    traces: list[Trace]


class Asked(Record):
    """What a plugin of some name last asked for on an input, whatever its code and parameters."""

    sensors: list[str]


def seen_by(
    plugin: str, asked: Collection[str], order: Sequence[str], streams: Iterable[Stream]
) -> list[Seen]:
    """The others' streams that a plugin has asked for, and its own place, in the order of turns."""
    seen = [(plugin, "", "")] + [
        (_GATE if each.topic == topics.ACTUATORS else each.source, each.sensor, each.digest)
        for each in streams
        if each.sensor in asked
        and (
            each.topic == topics.ACTUATORS
            or (each.topic == topics.RESULTS and each.source != plugin)
        )
    ]
    turns = [*order, _GATE]
    return sorted(seen, key=lambda each: (turns.index(each[0]), each[1]))


def likely_traces(known: Mapping[str, Sequence[Trace]]) -> dict[str, Trace]:
    """Picks traces that fit each other. A plugin gets none if one that it reads has to run.

    The gate always runs, and is expected to decide as it did.
    """
    left = {name: list(traces) for name, traces in known.items() if traces}

    def fits(name: str, trace: Trace) -> bool:
        return all(
            source in (name, _GATE)
            or any(
                digest == each.digest for other in left.get(source, ()) for each in other.streams
            )
            for source, _, digest in trace.seen
        )

    while True:
        fitting = {name: [e for e in traces if fits(name, e)] for name, traces in left.items()}
        if any(len(fitting[name]) < len(left[name]) for name in left):
            left = {name: traces for name, traces in fitting.items() if traces}
        elif several := next((name for name, traces in left.items() if traces[1:]), None):
            del left[several][1:]
        else:
            return {name: traces[0] for name, traces in left.items()}
