"""Writes reports as a Parquet file, a batch at a time, with the columns of `frame_of`."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fusion_core.analysis.frames import OBJECT, STAMP, TIME, FrameLayout
from fusion_core.cli.export_formats import json_value
from fusion_core.cli.report_spool import ReportSpool
from fusion_core.data.container import DataContainer
from fusion_core.data.shape import ValueType

# A batch is one row group.
_BATCH_BYTES = 32 * 2**20
# A key of several types is text.
_TYPES = {
    ValueType.FLOAT: pa.float64(),
    ValueType.INT: pa.int64(),
    ValueType.BOOL: pa.bool_(),
    ValueType.TEXT: pa.string(),
    ValueType.ARRAY: pa.list_(pa.float64()),
    None: pa.string(),
}


def write_parquet(
    reports: Iterable[DataContainer], origin_ns: Callable[[], int], sensor: str, file: Path
) -> None:
    """`origin_ns` is asked once the reports have been read."""
    with ReportSpool() as spool:
        layout = FrameLayout(spool.keep(reports))
        schema = _schema(layout, sensor, origin_ns())
        with pq.ParquetWriter(file, schema, compression="zstd") as writer:
            for batch in _batches(spool, layout):
                frame = layout.frame(batch, origin_ns())
                for name in (each.name for each in layout.columns if each.type is None):
                    frame[name] = [_as_text(cell) for cell in frame[name]]
                # Within a list, NaN stays a number.
                columns = [
                    pa.array(
                        frame[each.name], each.type, from_pandas=not pa.types.is_list(each.type)
                    )
                    for each in schema
                ]
                writer.write_table(pa.Table.from_arrays(columns, schema=schema))


def _schema(layout: FrameLayout, sensor: str, origin_ns: int) -> Any:
    types = {TIME: pa.float64(), STAMP: pa.int64()}
    types |= {OBJECT: pa.int64()} if layout.is_object_list else {}
    types |= {each.name: _TYPES[each.type] for each in layout.columns}
    units = layout.units
    fields = [
        pa.field(name, kind, metadata={"unit": units[name]} if name in units else None)
        for name, kind in types.items()
    ]
    # With these two, pandas reads back its own types for columns with gaps, and the frame's attrs.
    of_pandas = pa.Schema.from_pandas(layout.frame([], origin_ns), preserve_index=False).metadata
    metadata = {"pandas": of_pandas[b"pandas"], "PANDAS_ATTRS": json.dumps({"units": units})}
    metadata |= {"units": json.dumps(units), "sensor": sensor, "origin_ns": str(origin_ns)}
    return pa.schema(fields, metadata)


def _batches(
    reports: Iterable[DataContainer], layout: FrameLayout
) -> Iterator[list[DataContainer]]:
    # What is not of one object is repeated in each object's row.
    has_long_cells = any(e.type in (ValueType.TEXT, ValueType.ARRAY, None) for e in layout.columns)
    batch, nbytes = [], 0
    for report in reports:
        batch.append(report)
        row_bytes = 8 * len(layout.columns) + (report.nbytes if has_long_cells else 0)
        nbytes += report.nbytes + layout.rows_of(report) * row_bytes
        if nbytes > _BATCH_BYTES:
            yield batch
            batch, nbytes = [], 0
    if batch:
        yield batch


def _as_text(cell: Any) -> str | None:
    return cell if cell is None or isinstance(cell, str) else json_value(cell)
