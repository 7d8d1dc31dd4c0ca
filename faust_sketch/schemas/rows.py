"""Decode each record's value into columns, of the wanted keys alone."""

import functools
from collections.abc import Callable
from itertools import filterfalse
from typing import Any, NamedTuple

import msgspec
import numpy as np

from faust_sketch.algorithms.packed import DEEPEST, TOO_DEEP, Packed, encode, encode_huge
from faust_sketch.errors import InputError
from faust_sketch.schemas.batch import Translate
from faust_sketch.schemas.wire import is_framed

_FRAMED = (
    "looks like the Confluent wire format, not JSON; "
    'set format = "avro", "protobuf" or "json_schema"'
)
_TOO_DEEP = f"field {{!r}} is nested over {DEEPEST} levels deep"


class Decoded(NamedTuple):
    """A column for each key, and the reasons for the rows that could not be decoded."""

    size: int
    columns: dict[str, Packed]
    problems: dict[int, str]


def decode_rows(
    keys: frozenset[str], values: list[bytes | None], translate: Translate | None = None
) -> Decoded:
    """Decode each value by itself, so that a broken one cannot touch its neighbours."""
    decode, empty_row = _row_decoder(keys)
    problems: dict[int, str] = {}
    if translate:
        values = _translated(values, translate, problems)
    problems |= _not_utf8(values)
    rows: list[bytes] = []
    remaining = iter(values)
    while len(rows) < len(values):
        try:
            try:
                # Each row's objects are freed at once, so they never leave the processor's cache.
                rows.extend(map(encode, map(decode, remaining)))  # keeps the rows before an error
            except OverflowError:
                rows.append(encode_huge(decode(values[len(rows)])))
        except (msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
            value = values[len(rows)]
            if value and is_framed(value):
                problems[len(rows)] = _FRAMED
            reason = "no value (a tombstone)" if value is None else f"not a JSON object: {error}"
            problems.setdefault(len(rows), reason)
            rows.append(empty_row)
    columns = dict(zip(sorted(keys), Packed.of_rows(rows, len(keys)), strict=True))
    for key, column in columns.items():
        if len(deep := np.flatnonzero(column.kinds == TOO_DEEP)):
            problems = dict.fromkeys(deep.tolist(), _TOO_DEEP.format(key)) | problems
            columns[key] = column.without(deep)
    return Decoded(len(values), columns, problems)


@functools.lru_cache(256)
def _row_decoder(keys: frozenset[str]) -> tuple[Callable[[Any], Any], bytes]:
    names = {f"field{number}": key for number, key in enumerate(sorted(keys))}
    row_type = msgspec.defstruct(
        "Row", [(name, Any, None) for name in names], rename=names, gc=False
    )
    return msgspec.json.Decoder(row_type).decode, encode(row_type())


def _translated(
    values: list[bytes | None], translate: Translate, problems: dict[int, str]
) -> list[bytes | None]:
    documents = list(values)
    for row, value in enumerate(values):
        if value and is_framed(value):
            try:
                documents[row] = translate(value)
            except InputError as error:
                documents[row], problems[row] = b"{}", str(error)
    return documents


def _not_utf8(values: list[bytes | None]) -> dict[int, str]:
    """Check what the JSON decoder does not: the fields that it skips."""
    problems = {}
    try:
        all(map(bytes.decode, filterfalse(bytes.isascii, filter(None, values))))
    except UnicodeDecodeError:
        for row, value in enumerate(values):
            try:
                (value or b"").decode()
            except UnicodeDecodeError as error:
                problems[row] = f"not UTF-8 at byte {error.start}"
    return problems
