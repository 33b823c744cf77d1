"""esmini's C interface, as of its version 3. It holds one simulation in a process."""

import ctypes
import locale
import os
import re
import tempfile
from collections.abc import Sequence
from ctypes import POINTER, Structure, byref, c_bool, c_char_p, c_double, c_int, c_uint32
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from fusion_core import UserError

VARIABLE = "ESMINI_LIB"
_WHERE = (
    "Get version 3 from https://github.com/esmini/esmini/releases, or build its target esminiLib, "
    f"and set {VARIABLE} to the library's file, such as bin/libesminiLib.so."
)
_FILE_NAMES = ("libesminiLib.so", "libesminiLib.dylib", "esminiLib.dll")
NO_JUNCTION = 2**32 - 1
_INDICATORS = {1: 8, -1: 9}
_LIGHT_IS_ON = (1, 2)
_AT_OWN_OFFSET = 2
_ERROR = re.compile(r"^.*\[error\] (?!Failed to initialize)(.+)", re.MULTILINE)


def _fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class ObjectState(Structure):
    """SE_ScenarioObjectState, with room at its end for what a later version may add."""

    _fields_ = _fields(
        (c_int, "id model_id controller"),
        (c_double, "timestamp x y z heading pitch roll"),
        (c_uint32, "road_id junction_id"),
        (c_double, "t"),
        (c_int, "lane_id"),
        (c_double, "lane_offset s speed centre_x centre_y centre_z width length height"),
        (c_int, "type category"),
        (c_double, "wheel_angle wheel_rotation"),
        (c_int, "visibility"),
        (c_double * 32, "spare"),
    )


class RoadInfo(Structure):
    """SE_RoadInfo, likewise."""

    _fields_ = _fields(
        (c_double, "x y z local_x local_y local_z angle heading pitch roll trail_heading"),
        (c_double, "curvature speed_limit"),
        (c_uint32, "road_id junction_id"),
        (c_int, "lane_id"),
        (c_double, "lane_offset s t"),
        (c_double * 32, "spare"),
    )


_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "SE_InitWithArgs": (c_int, [c_int, POINTER(c_char_p)]),
    "SE_SetOptionPersistent": (c_int, [c_char_p]),
    "SE_ClearPaths": (None, []),
    "SE_CloseLogFile": (None, []),
    "SE_StepDT": (c_int, [c_double]),
    "SE_Close": (None, []),
    "SE_GetQuitFlag": (c_int, []),
    "SE_GetNumberOfObjects": (c_int, []),
    "SE_GetId": (c_int, [c_int]),
    "SE_GetObjectName": (c_char_p, [c_int]),
    "SE_GetObjectState": (c_int, [c_int, POINTER(ObjectState)]),
    "SE_GetObjectVelocityGlobalXYZ": (c_int, [c_int, *[POINTER(c_double)] * 3]),
    "SE_GetObjectAcceleration": (c_double, [c_int]),
    "SE_GetObjectLightState": (c_int, [c_int, c_int, POINTER(c_int * 8)]),
    "SE_ReportObjectPosXYH": (c_int, [c_int, c_double, c_double, c_double]),
    "SE_ReportObjectSpeed": (c_int, [c_int, c_double]),
    "SE_GetRoadInfoAlongRoute": (c_int, [c_int, c_double, POINTER(RoadInfo), c_int, c_bool]),
    "SE_GetRoadInfoAtDistance": (c_int, [c_int, c_double, POINTER(RoadInfo), c_int, c_bool]),
    "SE_GetRoadIdString": (c_char_p, [c_uint32]),
}


def library_path() -> str:
    """Returns the file that ESMINI_LIB names, itself or by its folder. Empty if it is not set."""
    given = os.environ.get(VARIABLE, "")
    if not given:
        return ""
    path = Path(given).expanduser().absolute()
    inside = (path / folder / name for folder in ("", "bin") for name in _FILE_NAMES)
    return str(next(filter(Path.is_file, inside), path))


@cache
def _load(path: str) -> Any:
    try:
        library = ctypes.CDLL(path)
        for name, (result, arguments) in _SIGNATURES.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, arguments
    except OSError as error:
        raise UserError(f"{VARIABLE} names no library that loads: {error}. {_WHERE}") from None
    except AttributeError:
        # Version 2 has no lights, and floats where version 3 has doubles.
        raise UserError(f"{path} is not version 3 of esminiLib. {_WHERE}") from None
    library.SE_SetOptionPersistent(b"disable_stdout")
    return library


class Esmini:
    """One simulation, from its start until it is closed. Raises UserError."""

    _running: ClassVar["Esmini | None"] = None

    def __init__(self, xml: bytes, file: Path, seed: int) -> None:
        """Takes a scenario's text, and the file that it is made from."""
        path = library_path()
        if not path:
            raise UserError(f"{file.name} is OpenSCENARIO, which needs esmini. {_WHERE}")
        self._library = library = _load(path)
        if Esmini._running:
            Esmini._running.close()
        handle, self._log = tempfile.mkstemp(prefix="esmini-", suffix=".log")
        os.close(handle)
        Esmini._running = self
        library.SE_ClearPaths()
        arguments = [
            *(b"esmini", b"--headless", b"--disable_stdout", b"--seed", b"%d" % (seed % 2**31)),
            *(b"--logfile_path", os.fsencode(self._log), b"--log_level", b"error"),
            *(b"--path", os.fsencode(file.parent), b"--osc_str", xml),
        ]
        if not self._initialise(arguments):
            errors = " ".join(self.close()) or "It gives no reason."
            raise UserError(f"{file}: esmini cannot load it. {errors}")
        self._state, self._info = ObjectState(), RoadInfo()
        self._velocity = c_double(), c_double(), c_double()

    def close(self) -> list[str]:
        """Ends the simulation, and returns the errors that esmini has logged."""
        if Esmini._running is not self:
            return []
        Esmini._running = None
        self._library.SE_Close()
        self._library.SE_CloseLogFile()
        text = Path(self._log).read_text(errors="replace")
        os.unlink(self._log)
        errors = map(str.strip, _ERROR.findall(text))
        return list(dict.fromkeys(f"{each.rstrip('.')}." for each in errors))

    def step(self, duration_s: float) -> bool:
        """Advances, and returns whether the scenario's stop trigger has fired."""
        if Esmini._running is not self:
            raise UserError("esmini runs one scenario at a time, and another has been started.")
        self._library.SE_StepDT(duration_s)
        return bool(self._library.SE_GetQuitFlag())

    def objects(self) -> list[int]:
        return list(map(self._library.SE_GetId, range(self._library.SE_GetNumberOfObjects())))

    def name_of(self, number: int) -> str:
        return _text(self._library.SE_GetObjectName(number))

    def state(self, number: int) -> ObjectState:
        """Returns an object's state, which holds until the next call."""
        if self._library.SE_GetObjectState(number, self._state):
            raise UserError("The scenario has removed its ego.")
        return self._state

    def velocity(self, number: int) -> complex:
        east, north, up = self._velocity
        self._library.SE_GetObjectVelocityGlobalXYZ(number, byref(east), byref(north), byref(up))
        return complex(east.value, north.value)

    def acceleration(self, number: int) -> float:
        return float(self._library.SE_GetObjectAcceleration(number))

    def turn_signal(self, number: int) -> int:
        light, signal = (c_int * 8)(), 0
        for side, kind in _INDICATORS.items():
            self._library.SE_GetObjectLightState(number, kind, light)
            signal += side * (light[0] in _LIGHT_IS_ON)
        return signal

    def place(self, number: int, position: complex, heading: float, speed: float) -> None:
        """Says where an object is, which esmini then does not move itself."""
        self._library.SE_ReportObjectPosXYH(number, position.real, position.imag, heading)
        self._library.SE_ReportObjectSpeed(number, speed)

    def road_ahead(self, number: int, distance: float) -> RoadInfo | None:
        """Returns the road at a distance before an object, on its route. None past its end."""
        for look in self._library.SE_GetRoadInfoAlongRoute, self._library.SE_GetRoadInfoAtDistance:
            if look(number, distance, self._info, _AT_OWN_OFFSET, False) >= 0:
                return self._info
        return None

    def road_name(self, road_id: int) -> str:
        return _text(self._library.SE_GetRoadIdString(road_id))

    def _initialise(self, arguments: Sequence[bytes]) -> bool:
        # esmini sets the whole process's locale.
        before = locale.setlocale(locale.LC_ALL)
        try:
            array = (c_char_p * len(arguments))(*arguments)
            return not self._library.SE_InitWithArgs(len(arguments), array)
        finally:
            locale.setlocale(locale.LC_ALL, before)


def _text(given: bytes | None) -> str:
    return os.fsdecode(given or b"")
