"""Every plugin's state, restarts and step time, and what is wrong with its input."""

import logging
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from fusion_core.data.container import DataContainer
from fusion_core.engine.hosts.back_off import FORGIVEN_S
from fusion_core.engine.hosts.host import Host
from fusion_core.engine.hosts.meter import HUNG_S
from fusion_core.engine.hosts.runner import Runner, State
from fusion_core.engine.process.places import place_in, stack_of
from fusion_core.health.check import LOOK_EVERY_S, RECENT_LOOKS, Check, Level, Problem, check

# Sensors need a few seconds to start, and so may an init() that loads a model.
_LOOKS_BEFORE_OVERDUE = 5
_SLOW_INIT_S = 10.0
_LOG_LEVELS = {Level.WARN: logging.WARNING, Level.ERROR: logging.ERROR}

_Newest = Mapping[str, DataContainer | None]


class PluginHealth:
    """Gives a check for each plugin of a host, and logs each problem once."""

    def __init__(self, host: Host) -> None:
        self.fatal: dict[str, str] = {}
        """For each plugin, the problems with its required inputs at the last look."""
        self._host = host
        self._watches: dict[Runner, _Watch] = {}

    def look(
        self,
        refusals: Mapping[str, Problem] | None = None,
        crashes: Mapping[str, str] | None = None,
        respawns: int = 0,
        *,
        at_end: bool = False,
    ) -> list[Check]:
        """Logs what is new. `refusals` say why a plugin, or its newest version, is not running.

        `crashes` say how a plugin has ended an earlier process, of which there were `respawns`.
        """
        store, runners, refusals = self._host.store, self._host.runners, dict(refusals or {})
        newest = {each.sensor: each.newest for each in store.sensors()}
        self._watches = {
            runner: self._watches.get(runner) or _Watch(runner) for runner in runners.values()
        }
        checks, self.fatal = [], {}
        for name, runner in runners.items():
            watch = self._watches[runner]
            problems = watch.problems(newest, self._host, at_end=at_end)
            if fatal := " ".join(each.text for each in problems if each.is_fatal):
                self.fatal[name] = fatal
            problems += [refusals.pop(name)] if name in refusals else []
            values, crash = watch.values(respawns), (crashes or {}).get(name, "")
            values["last_failure"] = failure = runner.failure or crash
            if failure and watch.has_recovered(failure):
                problems.append(Problem(Level.WARN, f"was restarted: {failure}."))
            checks.append(check("plugin", name, problems, values["state"], **values))
        return checks + [
            check("plugin", name, [problem], "", state="not running", restarts=respawns)
            for name, problem in refusals.items()
        ]


class _Totals(NamedTuple):
    """A plugin's counts at one look."""

    steps: int
    total_s: float
    longest_s: float
    overruns: int
    missed: int


class _Watch:
    """Finds one plugin's problems, and remembers which of them it has logged."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._totals = deque([_Totals(0, 0.0, 0.0, 0, runner.inherited_missed)], RECENT_LOOKS + 1)
        self._looks = 0
        self._told: set[str] = set()
        self._is_hung = False
        self._failed = ("", 0), 0

    def problems(self, newest: _Newest, host: Host, *, at_end: bool) -> list[Problem]:
        runner, meter = self._runner, self._runner.meter
        missed = runner.missed + (runner.backlog if at_end else 0)
        longest_s, meter.longest_s = meter.longest_s, 0.0
        self._totals.append(_Totals(meter.steps, meter.total_s, longest_s, meter.overruns, missed))
        self._looks += runner.state is not State.WAITING
        is_overdue = at_end or self._looks > _LOOKS_BEFORE_OVERDUE
        problems = [
            *self._failures(),
            *(self._lateness() if runner.task.is_real_time else ()),
            *self._misses(),
            *runner.binding.inputs.problems(newest, is_overdue=is_overdue, at_end=at_end),
            *self._rivals(),
            *self._inputs_written(),
            *self._flickers(),
        ]
        if is_overdue:
            problems += [
                Problem(Level.WARN, t) for t in runner.binding.typos.found(host.store, newest)
            ]
        for problem in problems:
            is_told_by_caller = at_end and problem.is_fatal and not runner.task.is_real_time
            if (
                not problem.is_logged
                and not is_told_by_caller
                and (problem.topic or problem.text) not in self._told
            ):
                runner.log.log(_LOG_LEVELS[problem.level], "%s", problem.text)
        self._told = {problem.topic or problem.text for problem in problems}
        return problems

    def values(self, respawns: int) -> dict[str, str]:
        runner, then, now = self._runner, self._totals[0], self._totals[-1]
        steps = now.steps - then.steps
        return {
            "state": "hung" if self._is_hung else runner.state.value,
            "restarts": str(runner.restarts + respawns),
            "step_ms": f"{(now.total_s - then.total_s) / steps * 1e3:.2f}" if steps else "",
            "longest_step_ms": f"{self._longest_s() * 1e3:.2f}" if steps else "",
            "overruns": str(now.overruns),
            "backlog": str(runner.backlog),
            "missed": str(now.missed),
            "version": runner.spec.version,
        }

    def has_recovered(self, failure: str) -> bool:
        """Whether it runs again, and the failure is recent enough to count."""
        if self._failed[0] != (failure, self._runner.restarts):
            self._failed = (failure, self._runner.restarts), self._looks
        is_recent = (self._looks - self._failed[1]) * LOOK_EVERY_S < FORGIVEN_S
        return is_recent and self._runner.state is State.RUNNING

    def _longest_s(self) -> float:
        return max(each.longest_s for each in list(self._totals)[1:])

    def _failures(self) -> list[Problem]:
        state = self._runner.state
        if state not in (State.RESTARTING, State.GIVEN_UP):
            return []
        level = Level.ERROR if state is State.GIVEN_UP else Level.WARN
        return [Problem(level, f"{state.value} after {self._runner.failure}.", is_logged=True)]

    def _lateness(self) -> list[Problem]:
        runner, problems = self._runner, []
        busy_s = runner.meter.busy_s()
        is_hung = busy_s > (HUNG_S if runner.state is State.RUNNING else _SLOW_INIT_S)
        if is_hung:
            place = place_in(stack_of(runner.task.thread_id))
            text = f"hangs for {busy_s:.0f} s{place}, and its requests have lapsed."
            problems.append(Problem(Level.ERROR, text, topic="hung"))
        elif self._is_hung:
            runner.log.warning("no longer hangs.")
        self._is_hung = is_hung
        if overruns := self._totals[-1].overruns - self._totals[0].overruns:
            text = (
                f"overran its period {overruns} times lately, with steps of up to "
                f"{self._longest_s() * 1e3:.0f} ms."
            )
            problems.append(Problem(Level.WARN, text, topic="overrun"))
        return problems

    def _misses(self) -> list[Problem]:
        missed = self._totals[-1].missed
        if missed == self._totals[0].missed:
            return []
        return [Problem(Level.WARN, f"has missed {missed:,} reports so far.", topic="missed")]

    def _flickers(self) -> list[Problem]:
        return [
            Problem(Level.WARN, f"asks for {actuator} every {pause_s * 1e3:.0f} ms, but a request "
                    "lasts 150 ms, so it flickers. Ask from @every(0.05).", topic=actuator)
            for actuator, pause_s in self._runner.outbox.flickers().items()
        ]  # fmt: skip

    def _rivals(self) -> list[Problem]:
        return [
            Problem(Level.ERROR, f"stores '{sensor}', which {other or 'another node'} sends too. "
                    "Rename one of them, in its code or under 'results' in the profile.")
            for sensor, other in self._runner.outbox.present_rivals().items()
        ]  # fmt: skip

    def _inputs_written(self) -> list[Problem]:
        return [
            Problem(Level.ERROR, f"has stored '{sensor}', which an adapter feeds. Rename the "
                    "result, in its code or under 'results' in the profile.")
            for sensor in self._runner.outbox.inputs_written()
        ]  # fmt: skip
