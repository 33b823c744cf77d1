"""Sensor fusion for trucks: the names that plugins, adapters and tools import."""

import fusion_libraries

fusion_libraries.add_libraries()

from fusion_core.clock import Clock, SimulatedClock
from fusion_core.data.container import DataContainer
from fusion_core.data.roles import Kind
from fusion_core.errors import UserError
from fusion_core.plugin.base import Plugin, every, on
from fusion_core.plugin.compiling import compiled, compiled_part
from fusion_core.plugin.input import Input
from fusion_core.plugin.parameter import Parameter
from fusion_core.plugin.preparing import prepared
from fusion_core.plugin.shapes import Box, Line, Points, Polygon, Text
from fusion_core.plugin.system import SystemFunctions
from fusion_core.store.answer import Answer, Status
from fusion_core.store.dcdb import DCDB
from fusion_core.store.restriction import DataRestriction

__all__ = [
    "DCDB",
    "Answer",
    "Box",
    "Clock",
    "DataContainer",
    "DataRestriction",
    "Input",
    "Kind",
    "Line",
    "Parameter",
    "Plugin",
    "Points",
    "Polygon",
    "SimulatedClock",
    "Status",
    "SystemFunctions",
    "Text",
    "UserError",
    "compiled",
    "compiled_part",
    "every",
    "on",
    "prepared",
]
