"""Parquet, a few hundred rows at a time."""

from collections.abc import Iterator
from typing import Any

from tagstream.readers.columns import FIELDS, Columns
from tagstream.readers.nesting import plain
from tagstream.readers.table import Row, Table
from tagstream.readers.unpacking import Source, check_expansion, damage


def parquet_table(source: Source, columns: Columns) -> Table:
    import pyarrow.parquet

    def opened() -> Any:
        return pyarrow.parquet.ParquetFile(source.path, buffer_size=2**20, pre_buffer=False)

    with damage(source.name, "Parquet file"), opened() as file:
        headers = list(file.schema_arrow.names)
        flat = {field.name for field in file.schema_arrow if _is_flat(field.type)}
        check_expansion(source, sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
    paths = [path for paths in columns.paths(headers, FIELDS).values() for path in paths]
    starts = {plain(start) for path in paths for start in (path, path.partition(".")[0])}
    # Vectors and pictures would take most of the time. A flat column may hold a tag, or text that is worth a word.
    used = [header for header in headers if header in flat or plain(header) in starts]

    def rows() -> Iterator[Row]:
        number = 0
        with damage(source.name, "Parquet file"), opened() as file:
            for batch in file.iter_batches(256, columns=used, use_threads=False):
                for cells in zip(*map(_values, batch.columns), strict=True):
                    number += 1
                    yield f"row {number}", dict(zip(batch.schema.names, cells, strict=True))

    return Table(source.name, headers, rows)


def _is_flat(kind: Any) -> bool:
    from pyarrow import types

    checks = (types.is_string, types.is_large_string, types.is_dictionary, types.is_integer, types.is_floating)
    return types.is_boolean(kind) or any(check(kind) for check in checks)


def _values(column: Any) -> Any:
    import pyarrow

    if pyarrow.types.is_timestamp(column.type):
        # Python's datetime has no nanoseconds. Arrow keeps zoned times in UTC, so the zone can go.
        column = column.cast(pyarrow.timestamp("us"), safe=False)
    elif pyarrow.types.is_binary(column.type):
        # Hive and Impala do not mark their strings as text.
        return [value and value.decode(errors="surrogateescape") for value in column.to_pylist()]
    return column.to_pylist()
