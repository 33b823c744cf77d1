"""Decides which topic of the ROS graph a name in the profile stands for."""

from collections.abc import Callable, Iterable, Mapping

from fusion_core.nodes import topics

_SHARED = ("/tf", "/tf_static")


class TopicNames:
    """Applies a truck's namespace and its remaps, given how its node resolves a name."""

    def __init__(self, namespace: str, resolve: Callable[[str], str]) -> None:
        self._namespace = namespace
        self._resolve = resolve
        # When one of these falls silent, no topic outside the namespace stands in for it.
        self._seen_inside: set[str] = set()
        self._own_outputs = {resolve(namespace + each) for each in topics.SENSOR_LIKE_VIEWS}

    def is_remapped(self, topic: str) -> bool:
        return any(self._resolve(each) != each for each in (topic, self._namespace + topic))

    def to_publish(self, topic: str) -> str:
        """A truck's outputs stay in its namespace, unless a remap leads out of it."""
        is_inside = topic.startswith(f"{self._namespace}/")
        return topic if is_inside or self._resolve(topic) != topic else self._namespace + topic

    def to_read(self, published: Mapping[str, str], named: Iterable[str]) -> dict[str, str]:
        """For each name as the profile would give it, the name to subscribe to.

        `named` are those that the profile does give. Only they, and tf, may lie outside the
        namespace, unless another truck has that place.
        """
        trucks = {
            each.removesuffix(topics.DATA) for each in published if each.endswith(topics.DATA)
        }
        others = tuple(
            f"{each}/" for each in trucks if not f"{self._namespace}/".startswith(f"{each}/")
        )
        inside = [
            each.removeprefix(self._namespace)
            for each in published
            if each.startswith(f"{self._namespace}/") and not each.startswith(others)
        ]
        named = {*named, *_SHARED}
        found = {}
        for topic in (*named, *inside):
            name = self.to_publish(topic)
            if self._resolve(name) in published:
                self._seen_inside.add(topic)
            elif topic in _SHARED or not (topic in self._seen_inside or "" in trucks):
                name = topic if topic in named else name
            if self._resolve(name) in published.keys() - self._own_outputs:
                found[topic] = name
        # What a remap or the profile has given another name is not offered under its own too.
        renamed = {
            self._resolve(name): topic
            for topic, name in found.items()
            if topic in named or self._resolve(name) != name
        }
        return {
            topic: name
            for topic, name in found.items()
            if topic in named or renamed.get(self._resolve(name), topic) == topic
        }
