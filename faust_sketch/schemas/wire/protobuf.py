"""Protobuf into JSON, with fields named as in the .proto file.

The library's own JSON form is several times slower, spells 64-bit numbers as text, and fails on an
`Any` of a type that it has not been given.
"""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

# For its effect: it loads the files that a schema may import without a reference.
import confluent_kafka.schema_registry.protobuf  # noqa: F401
import msgspec
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from faust_sketch.schemas.wire import Codec

_encode = msgspec.json.Encoder().encode

_WRAPPERS = "google/protobuf/wrappers.proto"
_OWN_JSON_FORM = {f"google/protobuf/{name}.proto" for name in ("timestamp", "duration", "struct")}


def protobuf_codec(schema: str, references: Mapping[str, str]) -> Codec:
    """Read payloads of any message in a file. Schemas are file descriptors in Base64."""
    pool = descriptor_pool.DescriptorPool()
    added: set[str] = set()

    def add(name: str, text: str | None) -> None:
        added.add(name)
        file = descriptor_pb2.FileDescriptorProto.FromString(
            base64.b64decode(text)
            if text
            else descriptor_pool.Default().FindFileByName(name).serialized_pb
        )
        file.name = name
        for dependency in file.dependency:
            if dependency not in added:
                add(dependency, references.get(dependency))
        pool.Add(file)

    add("<schema>", schema)
    top = list(pool.FindFileByName("<schema>").message_types_by_name.values())

    def translate(payload: bytes) -> bytes:
        stream = io.BytesIO(payload)
        message_class = message_factory.GetMessageClass(_message_type(top, stream))
        return _encode(_plain(message_class.FromString(stream.read())))

    return translate


def _message_type(top: Sequence[Any], stream: io.BytesIO) -> Any:
    """Follow the path that leads a payload. An empty one stands for the first message."""
    found, choices = top[0], top
    for _ in range(_read_index(stream)):
        found = choices[_read_index(stream)]
        choices = found.nested_types
    return found


def _read_index(stream: io.BytesIO) -> int:
    """Read a zigzag varint that is not negative."""
    number = 0
    for shift in range(0, 35, 7):
        byte = stream.read(1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80 and not number & 1:
            return number >> 1
    raise ValueError("bad message index")


def _plain(message: Any) -> Any:
    descriptor = message.DESCRIPTOR
    if (file := descriptor.file.name) == _WRAPPERS:
        return message.value
    if file in _OWN_JSON_FORM:
        return json_format.MessageToDict(message)
    # A zero is not on the wire, yet it is a value unless the field can tell that it was not set.
    return {
        field.name: _field(field, getattr(message, field.name))
        for field in descriptor.fields
        if not field.has_presence or message.HasField(field.name)
    }


def _field(field: Any, value: Any) -> Any:
    if not field.is_repeated:
        return _single(field, value)
    if field.message_type and field.message_type.GetOptions().map_entry:
        entry = field.message_type.fields_by_name["value"]
        return {_key(key): _single(entry, item) for key, item in value.items()}
    return [_single(field, item) for item in value]


def _key(key: object) -> object:
    return str(key).lower() if isinstance(key, bool) else key


def _single(field: Any, value: Any) -> Any:
    if field.message_type:
        return _plain(value)
    if field.enum_type and (named := field.enum_type.values_by_number.get(value)):
        return named.name
    return value
