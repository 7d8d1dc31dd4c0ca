"""Read Parquet. Each row becomes a JSON object. This module needs the `parquet` extra."""

import contextlib
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from faust_sketch.errors import InputError
from faust_sketch.runtime.files.blocks import BLOCK_BYTES
from faust_sketch.runtime.files.rows import LONGEST_ROW, TOO_LONG, Rows, in_batches, name_columns

_MOST_ROWS = 512  # at a time: a file's stated size hides long values that are repeated

_encode = msgspec.json.Encoder(decimal_format="number").encode  # NaN and infinity become null


def read_parquet(
    source: Path | Iterable[bytes], fields: Collection[str], show: Callable[[float], None]
) -> Iterator[Rows]:
    """Read a file in place, or else a copy of its blocks: the index is at the end.

    `show` is told what share of the rows has been read.
    """
    with contextlib.ExitStack() as stack:
        try:
            stored: Any = source
            if not isinstance(source, Path):
                stored = stack.enter_context(tempfile.TemporaryFile())
                stored.writelines(source)
            file = pq.ParquetFile(stored, buffer_size=BLOCK_BYTES, pre_buffer=False)
            stack.enter_context(file)
            names = name_columns(file.schema_arrow.names, fields)
            yield from in_batches(enumerate(_read_rows(file, names, show), 1), names, "row")
        except (pa.ArrowException, OSError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(f"cannot be read as Parquet ({cause}); copy it again") from None


def _read_rows(file: Any, names: list[str], show: Callable[[float], None]) -> Iterator[bytes | str]:
    total, done = file.metadata.num_rows, 0
    for group in range(file.num_row_groups):
        stated = file.metadata.row_group(group)
        fitting = BLOCK_BYTES * stated.num_rows // max(stated.total_byte_size, 1)
        size = min(max(fitting, 1), _MOST_ROWS)
        for batch in file.iter_batches(size, [group], use_threads=False):
            show((done := done + len(batch)) / total)
            yield from _as_json(batch, names)


def _as_json(batch: Any, names: list[str]) -> list[bytes | str]:
    """Give each row's JSON, or the reason why it has none."""
    try:
        columns = map(_values, batch.columns)
        rows = [_encode(dict(zip(names, row, strict=True))) for row in zip(*columns, strict=True)]
    except (ValueError, OverflowError, TypeError, KeyError) as error:
        if len(batch) == 1:
            return [f"has a value that JSON cannot hold ({error}); mend or remove it"]
        halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
        return [row for half in halves for row in _as_json(half, names)]
    return [TOO_LONG if len(row) > LONGEST_ROW else row for row in rows]


def _values(column: Any) -> list[Any]:
    # By way of text, so that a 32-bit 0.1 stays 0.1 and does not become 0.10000000149.
    by_text, wanted = (_readable(column.type, single) for single in (pa.string(), pa.float64()))
    column = column.cast(by_text, safe=False).cast(wanted)
    values: list[Any] = column.to_pylist(maps_as_pydicts="strict")
    spelt = str(column.type)
    return list(map(_plain, values)) if "binary" in spelt or "duration" in spelt else values


def _readable(kind: Any, single: Any) -> Any:
    """Give a type that Python can hold, with `single` in place of 32-bit floats."""
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us" if kind.unit == "ns" else kind.unit, kind.tz and "UTC")
    if kind == pa.time64("ns"):
        return pa.time64("us")
    if kind == pa.duration("ns"):
        return pa.duration("us")
    if pa.types.is_struct(kind):
        return pa.struct([each.with_type(_readable(each.type, single)) for each in kind])
    if pa.types.is_map(kind):
        return pa.map_(_readable(kind.key_type, single), _readable(kind.item_type, single))
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return pa.large_list(_readable(kind.value_type, single))
    return single if kind == pa.float32() else kind


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        try:
            return value.decode()  # many writers store their text as binary
        except UnicodeDecodeError:
            return value.decode("latin-1")
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {_plain(key): _plain(inner) for key, inner in value.items()}
    return value.total_seconds() if isinstance(value, timedelta) else value
