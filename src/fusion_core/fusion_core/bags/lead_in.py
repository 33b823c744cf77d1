"""Gives adapters what they need from before a stretch of a bag, to convert that stretch rightly."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from fusion_core.adapters.findings import Findings
from fusion_core.bags.storage import Channel, Message
from fusion_core.clock import SECOND_NS, to_ns

# What a driver says only once, and what an adapter learns only once, comes this soon as a rule.
_HEAD_NS = 10 * SECOND_NS


@dataclass(frozen=True)
class LeadIn:
    """Picks a bag's first seconds, and as much before a stretch as each channel is remembered."""

    read: Callable[[Collection[Channel], int, int], Iterator[Message]]
    """Gives the messages of some channels from one time to another, both included."""
    memory_s: Callable[[Channel], float]
    rewind: Callable[[], None]
    findings: Findings

    def messages(
        self, channels: Collection[Channel], first_ns: int, last_ns: int
    ) -> Iterator[Message]:
        """Convert each before taking the next, since `memory_s` depends on what has been seen."""
        head_ns = min(first_ns + _HEAD_NS, last_ns)
        memories_s = dict.fromkeys(channels, 0.0)
        while True:
            given = Counter[Channel]()
            for message in self.read(channels, first_ns, head_ns):
                given[message[0]] += 1
                yield message
            doubts, rest = len(self.findings.doubts), [c for c in channels if given[c] < c.count]
            memories_s |= {each: max(memories_s[each], self.memory_s(each)) for each in rest}
            starts_ns = {each: max(last_ns - to_ns(memories_s[each]), head_ns + 1) for each in rest}
            yield from self._from_each(starts_ns, last_ns)
            longer_s = {
                each: memory_s
                for each in rest
                if starts_ns[each] > head_ns + 1
                and (memory_s := self.memory_s(each)) > memories_s[each]
            }
            if not longer_s:
                return
            memories_s |= longer_s
            # These may have come of what was left out.
            del self.findings.doubts[doubts:]
            self.rewind()

    def _from_each(self, starts_ns: Mapping[Channel, int], last_ns: int) -> Iterator[Message]:
        """Reads each channel from its own start, in the order of the whole bag."""
        for first_ns, next_ns in pairwise(sorted({*starts_ns.values(), last_ns + 1})):
            begun = [each for each, start_ns in starts_ns.items() if start_ns <= first_ns]
            yield from self.read(begun, first_ns, next_ns - 1)
