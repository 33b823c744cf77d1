"""Adds the standard topics to a replay's bag."""

from fusion_core.analysis.views.standard_messages import MAX_KEY_TOPICS, TYPES, StandardMessages
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.profile.profile import Profile


class BagViews:
    """Writes the standard messages for each report into a bag, for `--standard-topics`."""

    def __init__(self, bag: BagWriter, profile: Profile) -> None:
        self._bag = bag
        self._topics = set(TYPES)
        self._standard = StandardMessages(profile, self._has_room_for)

    def add(self, topic: str, arrival_ns: int, report: DataContainer) -> None:
        if topic in topics.SHOWN:
            for view, message_type, data in self._standard.messages(report):
                self._bag.write_bytes(view, message_type, arrival_ns, data)

    def _has_room_for(self, topic: str) -> bool:
        if len(self._topics) < MAX_KEY_TOPICS:
            self._topics.add(topic)
        return topic in self._topics
