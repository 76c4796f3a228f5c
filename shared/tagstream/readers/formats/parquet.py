"""Parquet, a few hundred rows at a time."""

from collections.abc import Iterator
from typing import Any

from tagstream.readers.columns import FIELDS, NUMBERED_TAG, Columns, plain
from tagstream.readers.table import Row, Table
from tagstream.readers.unpacking import Source, check_expansion, damage


def parquet_table(source: Source, columns: Columns) -> Table:
    import pyarrow.parquet

    def opened() -> Any:
        return pyarrow.parquet.ParquetFile(source.path, buffer_size=2**20, pre_buffer=False)

    with damage(source.name, "Parquet file"), opened() as file:
        headers = list(file.schema_arrow.names)
        check_expansion(source, sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
    used = {*columns.locate(headers, FIELDS).values(), *(h for h in headers if NUMBERED_TAG.fullmatch(plain(h)))}

    def rows() -> Iterator[Row]:
        number = 0
        with damage(source.name, "Parquet file"), opened() as file:
            for batch in file.iter_batches(256, columns=[h for h in headers if h in used], use_threads=False):
                for cells in zip(*map(_values, batch.columns), strict=True):
                    number += 1
                    yield f"row {number}", dict(zip(batch.schema.names, cells, strict=True))

    return Table(source.name, headers, rows)


def _values(column: Any) -> Any:
    import pyarrow

    if pyarrow.types.is_timestamp(column.type):
        # Python's datetime has no nanoseconds. Arrow keeps zoned times in UTC, so the zone can go.
        column = column.cast(pyarrow.timestamp("us"), safe=False)
    elif pyarrow.types.is_binary(column.type):
        # Hive and Impala do not mark their strings as text.
        return [value and value.decode(errors="surrogateescape") for value in column.to_pylist()]
    return column.to_pylist()
