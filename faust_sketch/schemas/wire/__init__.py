"""The Confluent wire format: a zero byte, a schema's id in four bytes, and then the payload.

A payload is translated into JSON, so that every format's fields are read by the same rules.
"""

from collections.abc import Callable, Iterable, Mapping
from operator import itemgetter
from typing import Literal

Format = Literal["json", "avro", "protobuf", "json_schema"]

FRAME_BYTES = 5

# Turns a payload into JSON. What it raises for a damaged one is its library's choice.
Codec = Callable[[bytes], bytes]
# Makes one from a schema and those that it refers to, by name, each after its own references.
MakeCodec = Callable[[str, Mapping[str, str]], Codec]


def is_framed(value: bytes) -> bool:
    """Tell a value in the wire format from plain JSON, which cannot begin with a zero byte."""
    return len(value) >= FRAME_BYTES and value[0] == 0


def schema_id(value: bytes) -> int:
    """Read the id from a framed value."""
    return int.from_bytes(value[1:FRAME_BYTES])


def schema_ids(values: Iterable[bytes | None]) -> set[int]:
    """Collect the ids that some values name."""
    frames = set(map(itemgetter(slice(FRAME_BYTES)), filter(None, values)))
    return set(map(schema_id, filter(is_framed, frames)))


def codec_maker(format: Format) -> MakeCodec:
    """Import a format's library, or raise `ImportError`."""
    if format == "avro":
        from faust_sketch.schemas.wire.avro import avro_codec

        return avro_codec
    if format == "protobuf":
        from faust_sketch.schemas.wire.protobuf import protobuf_codec

        return protobuf_codec
    return lambda schema, references: bytes  # the payload is JSON already
