"""Makes one concrete scenario of a file, which may have ranges or be a distribution."""

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from fusion_core import UserError
from fusion_core.adapters import Document, existing_file
from fusion_sim.openscenario import xml_files
from fusion_sim.openscenario.constraints import broken_constraint
from fusion_sim.openscenario.distribution import Distribution
from fusion_sim.openscenario.parameters import Parameters
from fusion_sim.scenario import ranges
from fusion_sim.scenario.checks import check
from fusion_sim.scenario.files import find_scenario, read_document, split_permutations
from fusion_sim.scenario.schema import Scenario

# Without other criteria, an OpenSCENARIO file fails on a collision.
_NO_COLLISION = [
    {"measure": "clearance", "at_least": "0.01 m"},
    {"measure": "impact_speed", "at_most": 0},
]


class ScenarioFile:
    """What a name stands for: a scenario, and which of its permutations. Raises UserError."""

    def __init__(self, name: str) -> None:
        name, asked = split_permutations(name)
        self.document, self.path = read_document(find_scenario(name))
        self.openscenario = self._file_at(("openscenario",)) if self.is_openscenario else None
        self.distribution = Distribution.read(self.openscenario) if self.openscenario else None
        count = len(self.distribution) if self.distribution else 1
        self.permutations = range(1, count + 1) if asked is None else asked
        """They count from 1."""
        if not self.permutations or self.permutations[0] < 1 or self.permutations[-1] > count:
            numbers = f"the permutations #1 to #{count}" if count > 1 else "no permutations"
            raise UserError(f"{self.path} has {numbers}.")

    @property
    def is_openscenario(self) -> bool:
        return self.document.data.get("openscenario") is not None

    def allowed(self) -> Iterator[int]:
        """Yields its permutations, but for those that the constraints on parameters rule out.

        If that leaves none it yields the first, whose run is then refused with the reason.
        """
        is_any = False
        if self.openscenario and self.distribution and len(self.permutations) > 1:
            root = xml_files.read_xml(xml_files.base_of(self.openscenario))
            own = self.document.data.get("parameters")
            for each in self.permutations:
                given = self.distribution.values(each - 1) | (own if isinstance(own, dict) else {})
                # What cannot be told yet, such as a range's value, is checked before its run.
                with suppress(ValueError):
                    if broken_constraint(Parameters(root, given)):
                        continue
                is_any = True
                yield each
        if not is_any:
            yield self.permutations[0]

    def suffix(self, permutation: int) -> str:
        """What tells a permutation from the others, after the file's name."""
        return f"#{permutation}" if self.distribution and len(self.distribution) > 1 else ""

    def _file_at(self, key: ranges.Key) -> Path:
        try:
            return existing_file(self.document.data[str(key[0])])
        except ValueError as error:
            raise self.document.error(key, str(error)) from None


class ConcreteScenario:
    """A file's first permutation, with a value for each range. Raises UserError."""

    def __init__(self, file: ScenarioFile, seed: int) -> None:
        document, permutation = file.document, next(file.allowed())
        self.document: Document = document
        self.name = file.path.stem + file.suffix(permutation)
        self.varied: dict[str, float | str] = {}
        """The value that each range, and each parameter that its distribution varies, has got."""
        found, data = ranges.ranges_in(document), document.data
        if file.openscenario:
            data = {"criteria": _NO_COLLISION} | data
            data["openscenario"] = str(xml_files.base_of(file.openscenario))
        # The ends first, so that whether a file is refused does not depend on the seed.
        for share in (0.0, 1.0) if found else ():
            self._validated(ranges.with_values(data, found, [each.at(share) for each in found]))
        shares = ranges.shares(len(found), seed)
        values = [each.at(share) for each, share in zip(found, shares, strict=True)]
        data = ranges.with_values(data, found, values)
        self.scenario = self._validated(data)
        if file.distribution:
            own = self.scenario.parameters
            given = file.distribution.values(permutation - 1)
            self.varied = {k: _figure(given[k]) for k in file.distribution.varied if k not in own}
            data = data | {"parameters": given | own}
            self.scenario = self._validated(data)
        self.varied |= {each.name: value for each, value in zip(found, values, strict=True)}
        self.seed = seed + self.scenario.first_seed - 1
        self._data = data

    def as_text(self) -> str:
        """Returns it as a file of its own, which gives this very run with the default seed."""
        data = self._data | {"first_seed": self.seed}
        for number, each in enumerate(self.scenario.criteria):
            if each.function:
                file, name = function_of(each.function)
                data = ranges.replaced(data, ("criteria", number, "function"), f"{file}:{name}")
        yaml, text = YAML(typ="safe", pure=True), io.StringIO()
        yaml.sort_base_mapping_type_on_output, yaml.width = False, 100  # type: ignore[assignment]
        # JSON makes plain text and numbers of what remembers where it was read.
        yaml.dump(json.loads(json.dumps(data, default=str)), text)
        return text.getvalue()

    def _validated(self, data: dict[str, Any]) -> Scenario:
        scenario = self.document.validate(Scenario, data)
        check(scenario, self.document)
        return scenario


def function_of(given: Any) -> tuple[Path, str]:
    """Returns the file and the name in a criterion's FILE:NAME. Raises ValueError."""
    file, _, name = given.rpartition(":")
    # A part of a text no longer knows the folder of the scenario that it stood in.
    located = type(given)(file)
    vars(located).update(vars(given))
    return existing_file(located), name


def _figure(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
