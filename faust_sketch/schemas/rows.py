"""Decode each record's value into a row that holds only the wanted keys."""

import functools
from collections.abc import Callable
from typing import Any

import msgspec

from faust_sketch.errors import InputError
from faust_sketch.schemas.batch import Translate
from faust_sketch.schemas.wire import is_framed

_FRAMED = (
    "looks like the Confluent wire format, not JSON; "
    'set format = "avro", "protobuf" or "json_schema"'
)

# Rows, and the reasons for those that are empty because they could not be decoded.
Decoded = tuple[list[Any], dict[int, str]]


def attribute(key: str) -> str:
    """Name a key's attribute, which is the same in every type of row."""
    return f"field{key.encode().hex()}"


def decode_rows(
    keys: frozenset[str], values: list[bytes | None], translate: Translate | None = None
) -> Decoded:
    """Decode each value by itself, so that a broken one cannot touch its neighbours."""
    decode, empty_row = _row_decoder(keys)
    problems: dict[int, str] = {}
    if translate:
        values = _translated(values, translate, problems)
    problems |= _not_utf8(values)
    rows: list[Any] = []
    remaining = iter(values)
    while len(rows) < len(values):
        try:
            rows.extend(map(decode, remaining))  # keeps the rows before an error
        except (msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
            value = values[len(rows)]
            if value and is_framed(value):
                problems[len(rows)] = _FRAMED
            reason = "no value (a tombstone)" if value is None else f"not a JSON object: {error}"
            problems.setdefault(len(rows), reason)
            rows.append(empty_row)
    return rows, problems


@functools.lru_cache(256)
def _row_decoder(keys: frozenset[str]) -> tuple[Callable[[Any], Any], Any]:
    names = {attribute(key): key for key in sorted(keys)}
    row_type = msgspec.defstruct(
        "Row", [(name, Any, None) for name in names], rename=names, gc=False
    )
    return msgspec.json.Decoder(row_type).decode, row_type()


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
    if not all(map(bytes.isascii, filter(None, values))):
        for row, value in enumerate(values):
            try:
                (value or b"").decode()
            except UnicodeDecodeError as error:
                problems[row] = f"not UTF-8 at byte {error.start}"
    return problems
