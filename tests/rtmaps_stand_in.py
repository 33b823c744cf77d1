"""Just those parts of RTMaps' Python API that the vendor's examples use, around our real component.

Anything else that the component called would raise. This is no RTMaps.
"""

import importlib.util
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from commands import until

import rtmaps_bridge.link

COMPONENT = Path(rtmaps_bridge.link.__file__).with_name("fusion_link.py")


class Diagram:
    def __init__(self, port, **properties):
        self.written, self.warnings = [], []
        self._launched = time.monotonic() - 100
        self._properties = {"port": port, **properties}
        api = SimpleNamespace(
            core=SimpleNamespace(current_time=self.time_us, report_warning=self.warnings.append),
            reading_policy=SimpleNamespace(REACTIVE="reactive"),
            types=SimpleNamespace(ANY="any", FLOAT64="float64"),
            base_component=SimpleNamespace(BaseComponent=self._base()),
        )
        spec = importlib.util.spec_from_file_location("fusion_link", COMPONENT)
        self.module = importlib.util.module_from_spec(spec)
        parts = {f"rtmaps.{name}": part for name, part in vars(api).items()}
        with patch.dict(sys.modules, rtmaps=api, **parts):
            spec.loader.exec_module(self.module)
        self.component = self.module.rtmaps_python()
        # RTMaps does this whenever the diagram is edited.
        self.component.Dynamic()
        self.component.Dynamic()

    def _base(self):
        diagram, sizes = self, {}

        class BaseComponent:
            def __init__(self):
                self.inputs = {}

            def force_reading_policy(self, policy):
                assert policy == "reactive"

            def add_property(self, name, default):
                diagram._properties.setdefault(name, default)

            def get_property(self, name):
                return diagram._properties[name]

            def add_input(self, name, kind):
                self.inputs[name] = SimpleNamespace(ioelt=None)

            def add_output(self, name, kind, size):
                sizes[name] = size

            def write(self, name, data):
                assert len(data) <= sizes[name]
                diagram.written.append((name, data))

        return BaseComponent

    def time_us(self):
        return round((time.monotonic() - self._launched) * 1e6)

    def put(self, port, data, stamp_us=None):
        self.component.inputs[port].ioelt = SimpleNamespace(
            data=data, ts=stamp_us or self.time_us()
        )
        self.component.Core()

    def wait_for_link(self):
        until(lambda: self.component.is_authenticated, lambda: self.warnings)

    def __enter__(self):
        self.component.Birth()
        return self

    def __exit__(self, *_):
        self.component.Death()
