"""Fields that come from a record's key and headers: `$key`, `$key.id` and `$headers.name`."""

from collections.abc import Sequence
from typing import Any

import msgspec

from faust_sketch.schemas.parcel import Headers

KEY, HEADERS = "$key", "$headers"

Envelope = tuple[bytes | None, Headers]


def is_in_envelope(field: str) -> bool:
    """Tell whether a field names the key, a part of it, or a header."""
    return field == KEY or field.startswith((f"{KEY}.", f"{HEADERS}."))


def read_envelopes(field: str, envelopes: Sequence[Envelope]) -> tuple[list[Any], list[int]]:
    """Give a field's values, and the rows whose key has no parts though one was asked for."""
    part, _, name = field.partition(".")
    if part == HEADERS:
        return [_as_text(dict(headers).get(name)) for _, headers in envelopes], []
    if not name:
        return [_as_text(key) for key, _ in envelopes], []
    values: list[Any] = [None] * len(envelopes)
    unreadable = []
    for row, (key, _) in enumerate(envelopes):
        if key:
            try:
                values[row] = _decode_object(key)
            except (ValueError, RecursionError):
                unreadable.append(row)
    return reach(values, name.split(".")), unreadable


def reach(values: list[Any], path: list[str]) -> list[Any]:
    """Go down into each object. Where that is not possible there is no value."""
    for key in path:
        values = [value.get(key) if type(value) is dict else None for value in values]
    return values


_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


def _as_text(data: bytes | None) -> str | None:
    """Spell binary data, such as a number or an Avro key, in hexadecimal."""
    if not data:
        return None
    try:
        return data.decode() if data[0] else f"0x{data.hex()}"
    except UnicodeDecodeError:
        return f"0x{data.hex()}"
