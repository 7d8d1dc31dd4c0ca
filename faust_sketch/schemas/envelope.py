"""Fields that come from a record's key and headers: `$key`, `$key.id` and `$headers.name`."""

from collections.abc import Sequence
from functools import reduce

from faust_sketch.algorithms.packed import Packed
from faust_sketch.schemas.parcel import Envelope
from faust_sketch.schemas.rows import decode_rows

KEY, HEADERS = "$key", "$headers"


def is_in_envelope(field: str) -> bool:
    """Tell whether a field names the key, a part of it, or a header."""
    return field == KEY or field.startswith((f"{KEY}.", f"{HEADERS}."))


def read_envelopes(field: str, envelopes: Sequence[Envelope]) -> tuple[Packed, list[int]]:
    """Give a field's values, and the rows whose key has no parts though one was asked for."""
    part, _, name = field.partition(".")
    if part == HEADERS:
        return Packed.of([_as_text(dict(headers).get(name)) for _, headers in envelopes]), []
    if not name:
        return Packed.of([_as_text(key) for key, _ in envelopes]), []
    outer, *path = name.split(".")
    keys = decode_rows(frozenset([outer]), [key or b"{}" for key, _ in envelopes])
    return reduce(Packed.member, path, keys.columns[outer]), list(keys.problems)


def _as_text(data: bytes | None) -> str | None:
    """Spell binary data, such as a number or an Avro key, in hexadecimal."""
    if not data:
        return None
    try:
        return data.decode() if data[0] else f"0x{data.hex()}"
    except UnicodeDecodeError:
        return f"0x{data.hex()}"
