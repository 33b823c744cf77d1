"""Fills a store as a recorded process did, and runs its plugins' steps on it."""

from collections.abc import Iterator, Mapping
from typing import Any

from fusion_core.clock import SimulatedClock
from fusion_core.data.container import DataContainer
from fusion_core.data.numbering import Numbering
from fusion_core.engine.exact.code import RecordedCode
from fusion_core.engine.exact.log_reader import LogReplay
from fusion_core.engine.exact.recorded_run import RecordedRun
from fusion_core.engine.exact.replayed_instance import ReplayedInstance
from fusion_core.engine.exact.verdict import OTHER_CAUSES, Verdict, difference
from fusion_core.engine.steps.format import Entry, Identity
from fusion_core.plugin.base import Plugin, parameters_of
from fusion_core.plugin.instance import Binding, Change, Step
from fusion_core.plugin.spec import PluginSpec
from fusion_core.plugin.system import Output


class PluginReplay(LogReplay):
    """The store gets the recorded results, so one plugin's difference does not spread to others."""

    def __init__(
        self, facts: dict[str, Any], recorded: RecordedRun, verdict: Verdict, code: RecordedCode
    ) -> None:
        super().__init__(facts, recorded, verdict)
        self.instances: dict[int, ReplayedInstance] = {}
        """Those that have not ended, by their numbers."""
        self._code = code
        self._store = self.profile.make_store(SimulatedClock())
        self._codes: list[dict[str, Any]] = []
        self._classes: dict[int, type[Plugin]] = {}
        self._bindings: dict[int, Binding] = {}
        self._instance_count = 0
        self._numberings: dict[tuple[str, int, bool], Numbering] = {}

    def compare(
        self, instance: ReplayedInstance, made: Output | None, sent: Identity | None
    ) -> DataContainer | None:
        name, how, report = instance.spec.name, "", None
        found = sent and self.recorded.find(sent, self.row)
        if made and sent:
            report = made.numbered(self._numbering(sent))
            if found:
                how = difference(report, found[1])
                self.verdict.same[made.topic] += not how
            else:
                self.recorded.add_unrecorded(made.topic, report)
            self.keep(sent, found[1] if found and how else report)
        elif made:
            report, how = (
                made.report,
                f"it sends '{made.report.sensor}', which the live run did not",
            )
            self.recorded.note_extra(self.row, made.topic, made.numbered(Numbering(name)))
        elif sent:
            sensor = found[1].sensor if found else "?"
            self._numbering(sent).next(sensor)
            how = f"it does not send '{sensor}', which the live run did"
        if found:
            self.recorded.note_remade(found[0], report)
        if how:
            self.note_difference(instance, how)
        return found[1] if found and how == OTHER_CAUSES else report

    def note_difference(self, instance: ReplayedInstance, how: str) -> None:
        self.verdict.note_difference(instance.spec.name, instance.step_name, how)

    def _take(self, kind: Entry, fields: list[Any]) -> Iterator[Identity]:
        if kind is Entry.STORED:
            self._store.put((yield from self._report(fields)))
        elif kind is Entry.LAP:
            self._store.begin_lap()
        elif kind is Entry.CODE:
            self._codes.append(fields[0])
        elif kind is Entry.INSTANCE:
            if fields[0]["name"] in self._code.wanted:
                self.instances[self._instance_count] = self._new_instance(fields[0])
            self._instance_count += 1
        else:
            number, *arguments = fields
            if kind is Entry.BEGIN:
                self.time_ns += arguments[-1]
            elif kind is Entry.SENT:
                arguments = [self.referred_to(*arguments)]
            if number in self.instances:
                self._pass_on(number, kind, arguments)

    def _pass_on(self, number: int, kind: Entry, arguments: list[Any]) -> None:
        instance = self.instances[number]
        if kind is Entry.BEGIN:
            method = instance.begin(Step(arguments[0]), arguments[1], self.time_ns)
            self.verdict.steps[instance.spec.name] += 1
            count = self.verdict.steps[instance.spec.name]
            instance.step_name = f"its step {count:,}, {method} at {self.when}"
        elif kind is not Entry.CHANGE:
            instance.resume(kind, *arguments)
        elif (change := Change(arguments[0])) is Change.SET_PARAMETERS:
            declared = parameters_of(instance.spec.cls)
            given = self._parameters(instance.spec.name, arguments[1])
            instance.apply(change, {key: declared[key].check(each) for key, each in given.items()})
        else:
            instance.apply(change, arguments[1])
            if change is Change.FINISH:
                self._store.unlisten(instance.inbox)
                self.instances.pop(number).close()

    def _new_instance(self, facts: dict[str, Any]) -> ReplayedInstance:
        name, code = facts["name"], facts["code"]
        if code not in self._classes:
            files = self._code.files_of(name, self._codes[code])
            self._classes[code] = self.state.load(self._codes[code], files)
        settings = self._parameters(name, facts["parameters"]), facts["inputs"], facts["results"]
        spec = PluginSpec(name, self._classes[code], *settings, shadow=facts["shadow"])
        if facts["binding"] not in self._bindings:
            self._bindings[facts["binding"]] = Binding(spec, self.profile, self._store)
        return ReplayedInstance(spec, self._bindings[facts["binding"]], self)

    def _parameters(self, plugin: str, noted: Mapping[str, Any]) -> dict[str, Any]:
        secret = self._code.secret
        return {key: secret(plugin, key) if each is None else each for key, each in noted.items()}

    def _numbering(self, sent: Identity) -> Numbering:
        sender, sequence, _ = sent
        if sequence == 1 or sender not in self._numberings:
            self._numberings[sender] = Numbering(*sender[:2])
        return self._numberings[sender]
