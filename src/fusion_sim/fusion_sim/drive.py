"""One scenario's closed loop: the sensors report, and the truck obeys the gate."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import count

from fusion_core import DataContainer
from fusion_core.adapters import (
    ACTUATOR_PREFIX,
    SECOND_NS,
    Arrival,
    Drive,
    Profile,
    Verdict,
)
from fusion_sim.judging.judge import Criteria, Judge
from fusion_sim.judging.measures import MEASURES, SAMPLE_PERIOD_S
from fusion_sim.judging.remarks import remarks_on_run
from fusion_sim.openscenario.production import Production
from fusion_sim.openscenario.stage import EsminiStage
from fusion_sim.scenario.checks import check_names
from fusion_sim.scenario.concrete import ConcreteScenario, ScenarioFile
from fusion_sim.scenario.files import remarks_on
from fusion_sim.sensors.installed import fittings, model_of
from fusion_sim.world import truth
from fusion_sim.world.stage import ScriptedStage, Stage
from fusion_sim.world.truck import STEP_S
from fusion_sim.world.world import Commands, World

# Made up: the first second of 2026.
START_NS = 1_767_225_600 * SECOND_NS
STEP_NS = round(STEP_S * SECOND_NS)
_SAMPLE_STEPS = round(SAMPLE_PERIOD_S / STEP_S)
_OBJECTS_STEPS = 2 * _SAMPLE_STEPS
_ACTUATORS = (("acceleration", "demand"), ("steer", "curvature"), ("warning", "level"))
_NO_COMMANDS = Commands()


class SimulatedDrive(Drive):
    """Steps the world through one scenario, yields its sensors' reports, and judges the run."""

    world: World
    """That of the pass which is under way, or was last."""

    def __init__(self, scenario: str, profile: Profile, seed: int) -> None:
        file = ScenarioFile(scenario)
        concrete = self._concrete = ConcreteScenario(file, seed)
        self.scenario = own = concrete.scenario
        super().__init__(file.path, own.description, own.needs)
        self.name, self.varied = concrete.name, concrete.varied
        self._make_stage: Callable[[], Stage] = partial(ScriptedStage, own)
        self._duration_s = self._expected_s = own.duration or 0.0
        road_users = list(own.traffic)
        if own.openscenario:
            production = Production(own, file.document, profile.vehicle, concrete.seed)
            self._make_stage, road_users = partial(EsminiStage, production), production.road_users
            self._duration_s, self._expected_s = production.limit_s, production.expected_s
            self.description = own.description or production.description
            self.scenario = own = own.model_copy(update={"visibility": production.visibility})
            for remark in *remarks_on(file.path), *production.remarks:
                self.findings.note(f"{self.name}: {remark}")
        check_names(own, file.document, road_users)
        self._profile = profile
        self._fittings = fittings(profile, own, file.document, road_users)
        self.sensors = {each.sensor.name for each in self._fittings}
        self._criteria = Criteria(own, file.document)
        self._named = self._criteria.road_users_named(road_users)
        self.is_observing = bool(self._criteria.compiled)
        self._judge = Judge(self._criteria, self.name, profile, START_NS)
        self._decisions: dict[str, DataContainer] = {}
        self._now_ns = START_NS

    def obey(self, decision: DataContainer) -> None:
        self._decisions[decision.sensor] = decision

    def observe(self, topic: str, report: DataContainer) -> None:
        self._judge.observe(topic, self._now_ns, report)

    def verdicts(self) -> list[Verdict]:
        return self._judge.verdicts()

    def impact_speed(self) -> float | None:
        return MEASURES["impact_speed"].of(self._judge.samples)

    def as_plain_scenario(self) -> str:
        return self._concrete.as_text()

    def __iter__(self) -> Iterator[Arrival]:
        """Yields the reports in the order in which they arrive, each after its sensor's delay."""
        with closing(self._make_stage()) as stage:
            self.world = World(self.scenario, stage, self._profile.vehicle, self._concrete.seed)
            self._judge = Judge(self._criteria, self.name, self._profile, START_NS)
            self._decisions = {}
            yield from self._arrivals(self.world)
            for remark in remarks_on_run(self.scenario, self._judge.samples, self.world.triggered):
                self.findings.note(f"{self.name}: {remark}")
            if self.scenario.openscenario and not (stage.is_over or self.scenario.duration):
                remark = f"its stop trigger had not fired after {self._duration_s:.0f} s."
                self.findings.note(f"{self.name}: {remark} To end it yourself, give a duration.")

    def _arrivals(self, world: World) -> Iterator[Arrival]:
        seed, order = self._concrete.seed, count()
        sensors = [model_of(each.sensor)(each, seed) for each in self._fittings]
        schedule = [(each.period_steps, each.first_step, each) for each in sensors]
        in_transit: list[tuple[int, int, DataContainer]] = []
        # It leaves with the next input, so that it adds no instant to those of a replay of its bag.
        untold: list[DataContainer] = []
        for step in range(round(self._duration_s / STEP_S) + 1):
            now_ns = self._now_ns = START_NS + step * STEP_NS
            while in_transit and in_transit[0][0] <= now_ns:
                arrival_ns, _, arrived = heapq.heappop(in_transit)
                yield arrival_ns, arrived
                while untold and untold[0].stamp_ns <= arrival_ns and self.on_truth:
                    self.on_truth(untold.pop(0))
            for period_steps, first_step, sensor in schedule:
                if step % period_steps == first_step and (report := sensor.report(world, now_ns)):
                    heapq.heappush(in_transit, (now_ns + sensor.delay_ns, next(order), report))
            world.commands = self._commands(now_ns) if self._decisions else _NO_COMMANDS
            if step % _SAMPLE_STEPS == 0:
                untold += self._sample(world, now_ns, with_objects=step % _OBJECTS_STEPS == 0)
                if world.stage.is_over:
                    break
            world.step()

    def _sample(self, world: World, now_ns: int, *, with_objects: bool) -> list[DataContainer]:
        """Gives the judge the truth, and returns those of its reports that are to be told."""
        judge, sample = self._judge, truth.sample_of(world)
        judge.samples.append(sample)
        self.progress = min(world.time_s / self._expected_s, 1.0)
        if not (self.on_truth or self.is_observing):
            return []
        reports = list(truth.scalar_reports(world, sample, now_ns, self._named))
        if with_objects:
            reports.append(truth.objects_report(world, now_ns))
        if self.is_observing:
            judge.observe_truth(now_ns, reports)
        return reports if self.on_truth else []

    def _commands(self, now_ns: int) -> Commands:
        """Returns the commands in force. One that is not renewed expires, as at any actuator."""
        values: list[float | None] = []
        cause, is_asked, demanded_by, warned_by = "", False, "", ""
        for actuator, key in _ACTUATORS:
            decision = self._decisions.get(ACTUATOR_PREFIX + actuator)
            if decision is None or now_ns >= decision.origin.expires_ns:
                values.append(None)
                continue
            values.append(decision[key] if decision["winner"] else None)
            if actuator == "acceleration":
                is_asked = bool(decision["winner"]) or decision["override"] == "accelerator"
                demanded_by = decision["winner"]
            elif actuator == "warning" and decision["winner"]:
                cause, warned_by = decision.get("cause", ""), decision["winner"]
        demand, curvature, warning = values
        return Commands(demand, curvature, warning, cause, is_asked, demanded_by, warned_by)
