"""A hosted instance that a recording hears of, even if it never sends anything."""

import math
from collections.abc import Callable

from fusion_core.engine.hosts.hosted_instance import HostedInstance
from fusion_core.plugin.instance import Step
from fusion_core.plugin.system import Until


class IntroducedInstance(HostedInstance):
    """Lets the plugin be introduced once a step's work is done, so that this delays no output."""

    introduce_if_due: Callable[[int], None]

    def step(self, step: Step, method: int = 0, period_s: float = math.inf) -> None:
        super().step(step, method, period_s)
        if not self.is_muted:
            self.introduce_if_due(self.now_ns)

    def wait(self, until: Until) -> None:
        if not self.is_muted:
            self.introduce_if_due(self.now_ns)
        super().wait(until)
