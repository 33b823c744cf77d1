"""Compiles the layout of a sensor's message into a few `struct` calls: the codec's fast path.

A message is cut into runs at its texts and arrays, whose lengths change from report to report.
Within a run everything has a fixed place, given where the run starts modulo eight. So a layout
compiles at most eight variants of each run, whatever lengths it meets. The runs are also
joined for each set of lengths, of which a sensor has few, to write or read it in one call.
"""

import struct
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple

from fusion_core.clock import SECOND_NS
from fusion_core.data.bounded_cache import BoundedCache
from fusion_core.data.container import DataContainer, assemble
from fusion_core.data.limits import MAX_REPORT_BYTES
from fusion_core.data.origin import BYTES_PER_CAUSE, OriginFields
from fusion_core.data.shape import Shape, ValueType
from fusion_core.data.values import BYTES_PER_OBJECT
from fusion_core.wire.causes import read_causes, with_causes
from fusion_core.wire.parser import HEADER_SIZE, LITTLE_ENDIAN

_UINT32 = struct.Struct("<I")
# Seconds, nanoseconds, run id, the two sequence numbers and the expiry come before the values.
_ENVELOPE_FIELDS = 6
# Looking up an enum's member is slow.
_TEXT, _ARRAY = ValueType.TEXT, ValueType.ARRAY


class _Joined(NamedTuple):
    """A whole message up to its causes, for one set of lengths: constants and values in turn."""

    fields: struct.Struct
    template: list[Any]
    """With the values left open."""
    constants: tuple[bytes, ...]
    nbytes: int


# By layout and lengths, and by layout and the size of a message that had those lengths. Weighed
# like shapes: room for some five thousand.
_by_lengths: BoundedCache[tuple[object, ...], _Joined] = BoundedCache(4 * 2**20)
_by_size: BoundedCache[tuple[object, int], _Joined] = BoundedCache(4 * 2**20)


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
        shape, count = self.shape, fields[-1]
        causes = read_causes(data, run.size, count) if count else ()
        return assemble(
            shape,
            fields[0] * SECOND_NS + fields[1],
            fields[_ENVELOPE_FIELDS:-1],
            (self.source, fields[2], fields[3], fields[4], fields[5], causes),
            shape.nbytes + BYTES_PER_CAUSE * count if count else shape.nbytes,
        )


class VariableLayout(Layout):
    """Writes and reads the messages of one shape and source that hold texts or arrays."""

    def __init__(self, shape: Shape, source: str, runs: list[_Variants]) -> None:
        super().__init__(shape, source, runs)
        # Stands for it in the caches, which would else keep it alive after its codec has let it go.
        self._token = object()
        self._has_texts = _TEXT in shape.types
        self._is_sized = [each in (_TEXT, _ARRAY) for each in shape.types]

    def encode(self, report: DataContainer, origin: OriginFields) -> bytes:
        _, run_id, sequence, sensor_sequence, expires_ns, causes = origin
        values: Sequence[Any] = report._values
        if self._has_texts:
            values = [each.encode() if type(each) is str else each for each in values]
        fields, template, _, _ = self._joined(values)
        sec, nanosec = divmod(report.stamp_ns, SECOND_NS)
        arguments = template.copy()
        arguments[1::2] = (
            sec, nanosec, run_id, sequence, sensor_sequence, expires_ns, *values, len(causes),
        )  # fmt: skip
        data = fields.pack(*arguments)
        return with_causes(data, causes) if causes else data

    def _joined(self, values: Sequence[Any]) -> _Joined:
        key = (self._token, *map(len, compress(values, self._is_sized)))
        return _by_lengths.get(key) or _by_lengths.keep(key, self._join(key[1:]), self.shape.nbytes)

    def _join(self, lengths: tuple[Any, ...]) -> _Joined:
        """Compiles the runs into one, for texts and arrays of these lengths in bytes."""
        sizes = iter(lengths)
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
        nbytes = self.shape.nbytes + BYTES_PER_OBJECT * len(lengths) + sum(lengths)
        return _Joined(struct.Struct("".join(formats)), template, tuple(template[::2]), nbytes)

    def decode(self, data: bytes) -> DataContainer | None:
        joined = _by_size.get((self._token, len(data)))
        if joined is None or (read := joined.fields.unpack_from(data))[::2] != joined.constants:
            return self._decode_by_runs(data)
        return self._report(data, read[1::2], joined.fields.size, joined.nbytes)

    def _decode_by_runs(self, data: bytes) -> DataContainer | None:
        fields: list[Any] = []
        position, nbytes, is_plain = 0, self.shape.nbytes, not self._has_texts
        for variants in self._runs:
            run = variants[position & 7]
            if run.between(data, position) != run.fillers:
                if not run.matches_except_padding(data, position):
                    return None
                is_plain = False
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
                fields[-1] = b""
                if length:
                    start = position + ((HEADER_SIZE - position) & 7)
                    position = start + 8 * length
                    fields[-1] = data[start:position]
                nbytes += BYTES_PER_OBJECT + 8 * length
        if nbytes > MAX_REPORT_BYTES:
            return None
        if is_plain:
            joined = self._joined(fields[_ENVELOPE_FIELDS:-1])
            _by_size.keep((self._token, len(data)), joined, self.shape.nbytes)
        return self._report(data, tuple(fields), position, nbytes)

    def _report(
        self, data: bytes, fields: tuple[Any, ...], position: int, nbytes: int
    ) -> DataContainer:
        causes = read_causes(data, position, fields[-1]) if fields[-1] else ()
        return assemble(
            self.shape,
            fields[0] * SECOND_NS + fields[1],
            fields[_ENVELOPE_FIELDS:-1],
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
