"""Compiles the layout of a sensor's message into a few `struct` calls: the codec's fast path.

A message is cut into runs at its texts and arrays, whose lengths change from report to report.
Within a run everything has a fixed place, given where the run starts modulo eight. So a layout
compiles at most eight variants of each run, whatever lengths it meets. For writing, the runs are
joined for each set of lengths, of which a sensor has few.
"""

import struct
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fusion_core.clock import SECOND_NS
from fusion_core.data.bounded_cache import BoundedCache
from fusion_core.data.container import DataContainer, assemble
from fusion_core.data.limits import MAX_REPORT_BYTES
from fusion_core.data.origin import BYTES_PER_CAUSE, OriginFields
from fusion_core.data.shape import Shape, ValueType
from fusion_core.data.values import BYTES_PER_OBJECT, FLOAT64, NO_FLOATS
from fusion_core.wire.causes import read_causes, with_causes
from fusion_core.wire.parser import HEADER_SIZE, LITTLE_ENDIAN

_UINT32 = struct.Struct("<I")
# Seconds, nanoseconds, run id, the two sequence numbers and the expiry come before the values.
_ENVELOPE_FIELDS = 6
# Looking up an enum's member is slow.
_TEXT, _ARRAY = ValueType.TEXT, ValueType.ARRAY

# What packs a whole message, and its arguments with every second one left open.
_Packer = tuple[Callable[..., bytes], list[Any]]
# By layout and lengths. Weighed like shapes: room for some five thousand.
_packers: BoundedCache[tuple[object, ...], _Packer] = BoundedCache(4 * 2**20)


class _Field(NamedTuple):
    """One field of a message: constant bytes or, if `code` is set, a number that changes."""

    alignment: int
    constant: bytes = b""
    code: str = ""


class _Run:
    """Reads and writes fields at fixed offsets. The last is the length of what follows them."""

    __slots__ = (
        "_check", "_constants", "between", "fillers", "format", "read", "size", "template", "write",
    )  # fmt: skip

    def __init__(self, fields: list[_Field], start: int) -> None:
        read, check, write, between = "<", ["<"], "<", "<"
        constants: list[bytes] = []
        self.template: list[Any] = []
        position, filler, adjoins = start, b"", False
        for field in fields:
            padding = (HEADER_SIZE - position) % field.alignment
            size = struct.calcsize(field.code) if field.code else len(field.constant)
            position += padding + size
            filler += bytes(padding) + field.constant
            if field.code:
                read += f"{len(filler)}x{field.code}"
                write += f"{len(filler)}s{field.code}"
                between += f"{len(filler)}s{size}x"
                self.template += [filler, None]
                check.append(f"{padding + size}x")
                filler, adjoins = b"", False
                continue
            if adjoins and not padding:
                constants[-1] += field.constant
                check.pop()
            else:
                constants.append(field.constant)
                check.append(f"{padding}x")
            check.append(f"{len(constants[-1])}s")
            adjoins = True
        self.size = position - start
        self._constants = tuple(constants)
        self._check = struct.Struct("".join(check)).unpack_from
        # The bytes between the numbers as we write them, with zeros for padding: a quicker check.
        self.fillers = tuple(self.template[::2])
        self.between = struct.Struct(between).unpack_from
        self.read = struct.Struct(read).unpack_from
        self.write, self.format = struct.Struct(write).pack, write[1:]

    def matches_except_padding(self, data: bytes, position: int) -> bool:
        """Checks the constant bytes but not the padding, where other senders leave anything."""
        return self._check(data, position) == self._constants


class _Variants(dict[int, _Run]):
    """One run's compiled forms, by where it starts modulo eight."""

    def __init__(self, fields: list[_Field], followed_by: ValueType | None) -> None:
        super().__init__()
        self._fields = fields
        self.followed_by = followed_by
        # How many of the run's numbers are not the length at its end.
        self.numbers = sum(1 for field in fields if field.code) - 1

    def __missing__(self, start: int) -> _Run:
        run = self[start] = _Run(self._fields, start)
        return run


class Layout:
    """Writes and reads the messages of one shape and source, if they hold no text or array."""

    def __init__(self, shape: Shape, source: str, runs: list[_Variants]) -> None:
        self.shape = shape
        self.source = source
        self._runs = runs
        self._first = runs[0][0]

    def encode(self, report: DataContainer, origin: OriginFields) -> bytes:
        _, run_id, sequence, sensor_sequence, expires_ns, causes = origin
        sec, nanosec = divmod(report.stamp_ns, SECOND_NS)
        run = self._first
        arguments = run.template.copy()
        arguments[1::2] = (
            sec, nanosec, run_id, sequence, sensor_sequence, expires_ns,
            *report._values, len(causes),
        )  # fmt: skip
        data = run.write(*arguments)
        return with_causes(data, causes) if causes else data

    def decode(self, data: bytes) -> DataContainer | None:
        """Decodes a message, or gives None if it has another layout.

        It may also raise struct.error or ValueError for such a message.
        """
        run = self._first
        if run.between(data) != run.fillers and not run.matches_except_padding(data, 0):
            return None
        fields = run.read(data)
        causes = read_causes(data, run.size, fields[-1]) if fields[-1] else ()
        return assemble(
            self.shape,
            fields[0] * SECOND_NS + fields[1],
            fields[_ENVELOPE_FIELDS:-1],
            (self.source, fields[2], fields[3], fields[4], fields[5], causes),
            self.shape.nbytes + BYTES_PER_CAUSE * fields[-1] if causes else self.shape.nbytes,
        )


class VariableLayout(Layout):
    """Writes and reads the messages of one shape and source that hold texts or arrays."""

    def __init__(self, shape: Shape, source: str, runs: list[_Variants]) -> None:
        super().__init__(shape, source, runs)
        # Stands for it in `_packers`, which would else keep it alive after its codec has let it go.
        self._token = object()
        self._texts, self._arrays = (
            [position for position, each in enumerate(shape.types) if each is kind]
            for kind in (_TEXT, _ARRAY)
        )

    def encode(self, report: DataContainer, origin: OriginFields) -> bytes:
        _, run_id, sequence, sensor_sequence, expires_ns, causes = origin
        values = list(report._values)
        key: list[object] = [self._token]
        for position in self._texts:
            values[position] = content = values[position].encode()
            key.append(len(content))
        for position in self._arrays:
            values[position] = content = values[position].tobytes()
            key.append(len(content))
        write, template = _packers.get(tuple(key)) or self._join(tuple(key), values)
        sec, nanosec = divmod(report.stamp_ns, SECOND_NS)
        arguments = template.copy()
        arguments[1::2] = (
            sec, nanosec, run_id, sequence, sensor_sequence, expires_ns, *values, len(causes),
        )  # fmt: skip
        data = write(*arguments)
        return with_causes(data, causes) if causes else data

    def _join(self, key: tuple[object, ...], values: list[Any]) -> _Packer:
        """Compiles the runs into one packer, for texts and arrays of these lengths."""
        sizes = iter([len(each) for each in values if isinstance(each, bytes)])
        formats, template, position = ["<"], [], 0
        for variants in self._runs:
            run, size = variants[position & 7], next(sizes, 0)
            position += run.size
            if variants.followed_by is None:
                formats.append(run.format)
                template += run.template
                break
            # The length joins the constant bytes before it. Packing adds a text's closing NUL.
            if variants.followed_by is _TEXT:
                size += 1
                lead = _UINT32.pack(size)
            else:
                lead = _UINT32.pack(size // 8) + bytes((HEADER_SIZE - position) & 7 if size else 0)
            *before, filler, _ = run.template
            formats.append(run.format.removesuffix(f"{len(filler)}sI"))
            formats.append(f"{len(filler) + len(lead)}s{size}s")
            template += (*before, filler + lead, None)
            position += len(lead) - 4 + size
        packer = struct.Struct("".join(formats)).pack, template
        return _packers.keep(key, packer, self.shape.nbytes)

    def decode(self, data: bytes) -> DataContainer | None:
        fields: list[Any] = []
        position, nbytes = 0, self.shape.nbytes
        for variants in self._runs:
            run = variants[position & 7]
            is_ours = run.between(data, position) == run.fillers
            if not is_ours and not run.matches_except_padding(data, position):
                return None
            fields += run.read(data, position)
            position += run.size
            # A length past the message's end fails the next run's check.
            length = fields[-1]
            if variants.followed_by is _TEXT:
                if data.find(0, position) != position + length - 1:
                    return None
                fields[-1] = data[position : position + length - 1].decode()
                position += length
                nbytes += BYTES_PER_OBJECT + length - 1
            elif variants.followed_by is _ARRAY:
                fields[-1] = NO_FLOATS
                if length:
                    start = position + ((HEADER_SIZE - position) & 7)
                    position = start + 8 * length
                    fields[-1] = np.frombuffer(data[start:position], FLOAT64)
                nbytes += BYTES_PER_OBJECT + 8 * length
        if nbytes > MAX_REPORT_BYTES:
            return None
        causes = read_causes(data, position, fields[-1]) if fields[-1] else ()
        return assemble(
            self.shape,
            fields[0] * SECOND_NS + fields[1],
            tuple(fields[_ENVELOPE_FIELDS:-1]),
            (self.source, fields[2], fields[3], fields[4], fields[5], causes),
            nbytes + BYTES_PER_CAUSE * fields[-1] if causes else nbytes,
        )


def compile_layout(shape: Shape, source: str, frame_id: str = "") -> Layout:
    """Makes the layout of the messages that have this shape, source and frame id."""
    runs, fields = [], []
    for field in _message(shape, source, frame_id):
        if isinstance(field, _Field):
            fields.append(field)
        else:
            runs.append(_Variants([*fields, _Field(4, code="I")], field))
            fields = []
    return (Layout if len(runs) == 1 else VariableLayout)(shape, source, runs)


def _message(shape: Shape, source: str, frame_id: str) -> Iterator[_Field | ValueType | None]:
    """The fields in order. A type stands for a text or an array, and None for the causes."""
    yield _Field(1, LITTLE_ENDIAN)
    # The header's two option bytes, which say nothing that matters here, pass as padding.
    yield from (_Field(4, code="i"), _Field(4, code="I"))
    yield from (_string(frame_id), _string(shape.sensor), _string(source))
    yield from (_Field(8, code=code) for code in "QQQq")
    yield _Field(4, _UINT32.pack(len(shape.keys)))
    zero = _Field(8, bytes(8))
    for key, unit, kind in zip(shape.keys, shape.units, shape.types, strict=True):
        yield from (_string(key), _string(unit), _Field(1, bytes([kind])))
        yield _Field(8, code="d") if kind is ValueType.FLOAT else zero
        if kind is ValueType.BOOL:
            yield from (_Field(8, code="?"), _Field(1, bytes(7)))
        else:
            yield _Field(8, code="q") if kind is ValueType.INT else zero
        yield kind if kind is ValueType.TEXT else _string("")
        yield kind if kind is ValueType.ARRAY else _Field(4, bytes(4))
    yield None


def _string(text: str) -> _Field:
    content = text.encode() + b"\0"
    return _Field(4, _UINT32.pack(len(content)) + content)
