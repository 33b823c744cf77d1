"""Makes an OpenSCENARIO file ready for our truck: its parameters, its ego, and its rehearsal."""

import math
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fusion_core import UserError
from fusion_core.adapters import Document, Vehicle, choices
from fusion_sim.openscenario import weather
from fusion_sim.openscenario.constraints import broken_constraint
from fusion_sim.openscenario.esmini import Esmini, library_path
from fusion_sim.openscenario.opendrive import RoadNetwork
from fusion_sim.openscenario.parameters import CATALOGS, DECLARATIONS, elements_in
from fusion_sim.openscenario.rehearsal import Rehearsal
from fusion_sim.openscenario.xml_files import read_xml
from fusion_sim.scenario.schema import MAX_DURATION_S, Scenario

_EGO_NAMES = ("ego", "hero", "vut", "ego_vehicle", "egovehicle")
# If a function keeps the stop trigger from firing, the run ends after so many rehearsals' time.
_LIMIT_FACTOR, _LIMIT_MORE_S = 2.0, 30.0
_MAX_REMARKS = 5


class Production:
    """All that is known of an OpenSCENARIO file before a run. Raises UserError."""

    def __init__(self, scenario: Scenario, document: Document, vehicle: Vehicle, seed: int) -> None:
        self.vehicle = vehicle
        self._file, self._seed = Path(scenario.openscenario or ""), seed
        root = read_xml(self._file)
        if root.find("Storyboard") is None:
            raise UserError(f"{self._file} has no Storyboard. Give a scenario that uses it.")
        self.description = "".join(e.get("description", "") for e in root.iterfind("FileHeader"))
        names = [each.get("name", "") for each in root.iterfind("Entities/ScenarioObject")]
        self._ego = self._ego_among(names, scenario.ego, document)
        self.road_users = [each for each in names if not self.is_of_ego(each)]
        _set_parameters(root, scenario, document)
        _remove_controllers(root, self._ego)
        _make_paths_absolute(root, self._file.parent)
        _check_constraints(root, self._file)
        try:
            self.visibility = weather.visibility_in(root, scenario)
            weather.check_grip(root, scenario)
        except ValueError as error:
            raise UserError(f"{self._file}: {error} in {self._file.stem}.yaml beside it.") from None
        road_file = root.find("RoadNetwork/LogicFile[@filepath]")
        self.network = RoadNetwork(None if road_file is None else road_file.get("filepath"))
        self._xml = ElementTree.tostring(root, "utf-8")
        esmini, ego = self.start()
        try:
            self.rehearsal = Rehearsal(esmini, ego, scenario.duration or MAX_DURATION_S)
        except ValueError as error:
            raise UserError(f"{self._file}: {error}, which the driver cannot follow.") from None
        finally:
            errors = esmini.close()
        if not (self.rehearsal.is_ended or scenario.duration):
            raise UserError(
                f"{self._file}: it does not stop within {MAX_DURATION_S / 3600:g} hours. Give it a "
                f"StopTrigger, or write a 'duration' into {self._file.stem}.yaml beside it."
            )
        self._check_way()
        self.expected_s = max(self.rehearsal.duration_s, 1.0)
        self.limit_s = scenario.duration or _LIMIT_FACTOR * self.expected_s + _LIMIT_MORE_S
        self.remarks = [f"esmini says: {each}" for each in errors[:_MAX_REMARKS]]
        _open_what_esmini_reads(root)

    def is_of_ego(self, name: str) -> bool:
        """Whether an object is the ego, or its trailer."""
        return name.rstrip("+") == self._ego

    def start(self) -> tuple[Esmini, int]:
        """Returns a simulation at its first step, and its ego's number."""
        esmini = Esmini(self._xml, self._file, self._seed)
        for number in esmini.objects():
            if esmini.name_of(number) == self._ego:
                return esmini, number
        esmini.close()
        raise UserError(f"{self._file}: its Init does not place '{self._ego}'.")

    def _check_way(self) -> None:
        """The truck would pass through an object of the road file, and the run would pass."""
        size = self.vehicle.width, self.vehicle.height
        for each in self.rehearsal.driven:
            if name := self.network.obstacle_at(each.road, each.s, each.t, *size):
                raise UserError(
                    f"{self._file}: its road file has '{name}' in the truck's way, at s = "
                    f"{each.s:.0f} m of road {each.road}. Make it an entity, so that it is seen."
                )

    def _ego_among(self, names: list[str], given: str | None, document: Document) -> str:
        if given and given not in names:
            raise document.error(("ego",), f"there is no entity '{given}'. {choices(given, names)}")
        usual = [each for each in names if each.lower() in _EGO_NAMES]
        if not (given or usual or len(names) == 1):
            raise UserError(
                f"{self._file}: no entity is named Ego. Say which the truck stands for, with "
                f"'ego: NAME' in {self._file.stem}.yaml beside it. {choices('', names)}"
            )
        return given or (usual or names)[0]


def _set_parameters(root: Element, scenario: Scenario, document: Document) -> None:
    declared = {e.get("name", ""): e for e in root.iterfind(DECLARATIONS)}
    for name, value in scenario.parameters.items():
        if name not in declared:
            problem = f"the scenario has no parameter '{name}'. {choices(name, declared)}"
            raise document.error(("parameters", name), problem)
        text, kind = str(value), declared[name].get("parameterType", "").lower()
        if kind == "boolean":
            text = text.lower()
        if kind in ("double", "int", "integer", "unsignedint", "unsignedshort") and "$" not in text:
            try:
                if not math.isfinite(float(text)):
                    raise ValueError(text)
                text = repr(float(text)) if kind == "double" else str(round(float(text)))
            except ValueError:
                problem = f"'{text}' is no number. A parameter has no unit but the file's own."
                raise document.error(("parameters", name), problem) from None
        declared[name].set("value", text)


def _check_constraints(root: Element, file: Path) -> None:
    """esmini does not, and would run what the scenario's author has ruled out."""
    try:
        for element, parameters in elements_in(root):
            declares = element.find(DECLARATIONS) is not None
            if declares and (broken := broken_constraint(parameters)):
                raise UserError(f"{file}: {broken}. Give a value that meets its constraints.")
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file}: its constraints cannot be checked: {error}.") from None


def _remove_controllers(root: Element, ego: str) -> None:
    """They stand for the system under test. Without them, the ego does as the storyboard says."""
    for entity in root.iterfind("Entities/ScenarioObject"):
        for each in entity.findall("ObjectController") if entity.get("name") == ego else ():
            entity.remove(each)
    for private in root.iterfind("Storyboard/Init/Actions/Private"):
        for action in list(private) if private.get("entityRef") == ego else ():
            if action.find(".//AssignControllerAction") is not None:
                private.remove(action)


def _make_paths_absolute(root: Element, folder: Path) -> None:
    """esmini would look in the working folder first, and for catalogs nowhere else."""
    values = {f"${e.get('name')}": e.get("value", "") for e in root.iterfind(DECLARATIONS)}
    for place, attribute in (CATALOGS, "path"), ("RoadNetwork/LogicFile", "filepath"):
        for each in root.iterfind(place):
            if given := each.get(attribute):
                each.set(attribute, str(folder / values.get(given, given).replace("\\", "/")))


def _open_what_esmini_reads(root: Element) -> None:
    """An evaluation's cache learns what a run rests on from the files that Python opens."""
    files = [Path(library_path())]
    for each in root.iterfind(CATALOGS):
        with suppress(OSError):
            files += Path(each.get("path", "")).iterdir()
    for file in files:
        with suppress(OSError):
            file.open("rb").close()
