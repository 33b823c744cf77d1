"""Reports of every kind, and the same as another library's message objects."""

import numpy as np
from hypothesis import strategies as st

from fusion_core import DataContainer
from fusion_core.data.container import with_origin
from fusion_core.data.origin import Cause, Origin

characters = st.characters(exclude_categories=["Cs"], exclude_characters="\0")
names = st.text(characters, min_size=1, max_size=9)
texts = st.text(characters, max_size=9)
signed = st.integers(-(2**63), 2**63 - 1)
unsigned = st.integers(0, 2**64 - 1)
kinds = [st.floats(), signed, st.booleans(), texts, st.lists(st.floats(), max_size=3)]
causes = st.lists(st.builds(Cause, names, signed, unsigned, signed, unsigned), max_size=2).map(
    tuple
)


@st.composite
def series(draw):
    """Reports of one layout, so that all but the first take the fast path."""
    sensor, source = draw(names), draw(texts)
    keys = draw(st.dictionaries(names, st.sampled_from(kinds), max_size=5))
    units = {key: draw(texts) for key in keys}
    reports = []
    for _ in range(3):
        stamp_ns = draw(st.integers(-(2**31) * 10**9, 2**31 * 10**9 - 1))
        values = {key: draw(kind) for key, kind in keys.items()}
        numbers = (draw(unsigned), draw(unsigned), draw(unsigned), draw(signed))
        origin = Origin(source, *numbers, draw(causes))
        reports.append(with_origin(DataContainer(sensor, stamp_ns, values, units), origin))
    return reports


def as_message(report, make, make_array, frame_id=""):
    """`make(type_name, **fields)` builds one of the library's messages."""
    values = []
    for key, value in report.items():
        kind = [float, int, bool, str, np.ndarray].index(type(value))
        fields = {
            "number": value if kind == 0 else 0.0,
            "integer": int(value) if kind in (1, 2) else 0,
            "text": value if kind == 3 else "",
            "array": make_array(value if kind == 4 else []),
        }
        unit = report.units.get(key, "")
        values.append(make("fusion_msgs/msg/KeyValue", key=key, unit=unit, type=kind, **fields))
    sec, nanosec = divmod(report.stamp_ns, 10**9)
    stamp = make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    origin = report.origin._asdict()
    origin["causes"] = [
        make("fusion_msgs/msg/Cause", **each._asdict()) for each in origin["causes"]
    ]
    header = make("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)
    return make(
        "fusion_msgs/msg/DataContainer",
        header=header,
        sensor=report.sensor,
        values=values,
        **origin,
    )


def assert_same(got, expected):
    assert (got, got.origin, got.nbytes) == (expected, expected.origin, expected.nbytes)
