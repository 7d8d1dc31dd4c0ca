"""Avro into JSON. Logical times become ISO 8601, decimals numerals, and bytes Base64."""

import io
import json
from collections.abc import Mapping
from typing import Any

import fastavro
import msgspec

from faust_sketch.schemas.wire import Codec

_encode = msgspec.json.Encoder().encode


def avro_codec(schema: str, references: Mapping[str, str]) -> Codec:
    """Read payloads by the schema that they were written with."""
    named: dict[str, Any] = {}
    for text in references.values():
        fastavro.parse_schema(json.loads(text), named)
    # A union at the top would lose its references when fastavro parses it again for a record.
    field = {"name": "value", "type": json.loads(schema)}
    parsed = fastavro.parse_schema({"type": "record", "name": "_Whole", "fields": [field]}, named)

    def translate(payload: bytes) -> bytes:
        stream = io.BytesIO(payload)
        whole: Any = fastavro.schemaless_reader(stream, parsed)
        if stream.tell() < len(payload):
            raise ValueError("bytes are left over")
        return _encode(whole["value"])

    return translate
