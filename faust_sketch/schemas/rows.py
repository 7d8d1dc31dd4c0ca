"""Decode each record's value into columns, of the wanted keys alone."""

import functools
from collections.abc import Mapping
from itertools import filterfalse
from typing import Any, NamedTuple

import msgspec
import numpy as np

from faust_sketch.algorithms.packed import DEEPEST, FLOAT, TOO_DEEP, Packed, encode
from faust_sketch.errors import InputError
from faust_sketch.schemas.batch import Translate
from faust_sketch.schemas.wire import is_framed

_FRAMED = (
    "looks like the Confluent wire format, not JSON; "
    'set format = "avro", "protobuf" or "json_schema"'
)
_TOO_DEEP = f"nested over {DEEPEST} levels deep"
_ROWS_AT_ONCE = 256  # so that their objects never leave the processor's cache


class Decoded(NamedTuple):
    """A column for each key, and the reasons for the rows that could not be decoded."""

    size: int
    columns: dict[str, Packed]
    problems: dict[int, str]


def decode_rows(
    keys: frozenset[str], values: list[bytes | None], translate: Translate | None = None
) -> Decoded:
    """Decode each value by itself, so that a broken one cannot touch its neighbours."""
    decoder, problems = _row_decoder(keys), dict[int, str]()
    if translate:
        values = _translated(values, translate, problems)
    lists = [
        _repack(decoder, values[first : first + _ROWS_AT_ONCE], first, problems)
        for first in range(0, len(values), _ROWS_AT_ONCE)
    ]
    columns = Packed.of_rows(lists, len(values), len(keys))
    return _within_depth(len(values), dict(zip(sorted(keys), columns, strict=True)), problems)


def take_rows(keys: frozenset[str], rows: list[Mapping[str, Any]]) -> Decoded:
    """Read Python's own objects as they would be read had they been sent as JSON."""
    columns = {key: Packed.of(_as_json([row.get(key) for row in rows])) for key in keys}
    for key, column in columns.items():
        is_finite = np.isfinite(column.words.view(np.float64))
        columns[key] = column.without((column.kinds == FLOAT) & ~is_finite)
    return _within_depth(len(rows), columns, {})


def _listed(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")


_as_json = functools.partial(msgspec.to_builtins, str_keys=True, enc_hook=_listed)


@functools.lru_cache(256)
def _row_decoder(keys: frozenset[str]) -> msgspec.json.Decoder[Any]:
    names = {f"field{number}": key for number, key in enumerate(sorted(keys))}
    fields = [(name, Any, None) for name in names]
    return msgspec.json.Decoder(msgspec.defstruct("Row", fields, rename=names, gc=False))


def _repack(
    decoder: msgspec.json.Decoder[Any], values: list[Any], first: int, problems: dict[int, str]
) -> bytes:
    """Turn JSON into one list of MessagePack, with an empty row for each that has a problem."""
    _check_utf8(values, first, problems)
    rows: list[Any] = []
    remaining = iter(values)
    while len(rows) < len(values):
        try:
            rows.extend(map(decoder.decode, remaining))  # keeps the rows before an error
        except (msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
            value = values[len(rows)]
            if value and is_framed(value):
                problems[first + len(rows)] = _FRAMED
            reason = "no value (a tombstone)" if value is None else f"not a JSON object: {error}"
            problems.setdefault(first + len(rows), reason)
            rows.append(decoder.type())
    try:
        return encode(rows)
    except RecursionError:  # a row that only just decoded
        if len(rows) == 1:
            problems[first] = f"is {_TOO_DEEP}"
            return encode([decoder.type()])
    return b"".join(
        _repack(decoder, [each], row, problems) for row, each in enumerate(values, first)
    )


def _within_depth(size: int, columns: dict[str, Packed], problems: dict[int, str]) -> Decoded:
    for key, column in columns.items():
        if len(deep := np.flatnonzero(column.kinds == TOO_DEEP)):
            problems = dict.fromkeys(deep.tolist(), f"field {key!r} is {_TOO_DEEP}") | problems
            columns[key] = column.without(deep)
    return Decoded(size, columns, problems)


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


def _check_utf8(values: list[bytes | None], first: int, problems: dict[int, str]) -> None:
    """Check what the JSON decoder does not: the fields that it skips."""
    try:
        all(map(bytes.decode, filterfalse(bytes.isascii, filter(None, values))))
    except UnicodeDecodeError:
        for row, value in enumerate(values, first):
            try:
                (value or b"").decode()
            except UnicodeDecodeError as error:
                problems[row] = f"not UTF-8 at byte {error.start}"
