"""The base of recording formats that can leave out what is not wanted, without decoding it."""

from abc import abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from fusion_core.adapters.adapter import TopicReader
from fusion_core.adapters.recording import Arrival, Recording

EARLIEST_NS, LATEST_NS = -(2**63), 2**63 - 1


@dataclass(frozen=True)
class Selection:
    """What is wanted of a recording: by its own clock, with both ends included. None is all."""

    first_ns: int = EARLIEST_NS
    last_ns: int = LATEST_NS
    sensors: Collection[str] | None = None
    topics: Collection[str] | None = None


EVERYTHING = Selection()


class IndexedRecording(Recording):
    """A recording that seeks."""

    end_ns: int
    """When its last message arrived."""
    topic_readers: Collection[TopicReader]
    """The adapters that it feeds. It cannot seek while another recording feeds one of them."""

    @abstractmethod
    def selected(self, selection: Selection) -> Iterator[Arrival]:
        """Streams the selected reports just as `arrivals` does, and perhaps some others."""

    @abstractmethod
    def inputs(self) -> Iterator[Arrival]:
        """Streams the reports from the start, without what an earlier run made."""

    @abstractmethod
    def sensor_names(self) -> set[str]:
        """Finds the names of all its sensors, in less time than `arrivals` takes."""
