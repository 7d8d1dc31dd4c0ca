"""The envelope of every stored format: what it is, which version, and a checksum.

| bytes | holds                                              |
|-------|----------------------------------------------------|
| 4     | the format's tag, in ASCII                         |
| 1     | its version                                        |
| 4     | CRC-32 of the body, little-endian                  |
| rest  | the body: MessagePack, compressed with Zstandard   |
"""

import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import cramjam
import msgspec

from faust_sketch.errors import StateError

Body = TypeVar("Body")

_HEADER = struct.Struct("<4sBI")


@dataclass(frozen=True)
class Format(Generic[Body]):
    """A versioned way to store one type.

    >>> pairs = Format("pair", b"PAIR", 1, tuple[int, str])
    >>> pairs.unpack(pairs.pack((1, "a")))
    (1, 'a')
    """

    name: str
    tag: bytes
    version: int
    body: type[Body]
    # For parts of the body that MessagePack has no form for, as msgspec takes them.
    enc_hook: Callable[[Any], Any] | None = None
    dec_hook: Callable[[type, Any], Any] | None = None

    def pack(self, value: Body) -> bytes:
        """Serialise a value."""
        encoded = msgspec.msgpack.encode(value, enc_hook=self.enc_hook)
        body = memoryview(cramjam.zstd.compress(encoded, level=1))
        return _HEADER.pack(self.tag, self.version, zlib.crc32(body)) + body

    def unpack(self, data: bytes) -> Body:
        """Read a value back, refusing anything but intact bytes of this format and version."""
        if len(data) < _HEADER.size or not data.startswith(self.tag):
            raise StateError(f"these bytes are not a {self.name}")
        _, version, checksum = _HEADER.unpack_from(data)
        if version != self.version:
            raise StateError(
                f"the {self.name} has format version {version} and this release reads version "
                f"{self.version}; upgrade faust-sketch"
            )
        body = memoryview(data)[_HEADER.size :]
        if zlib.crc32(body) != checksum:
            raise StateError(f"the {self.name} is damaged: its checksum does not match")
        try:
            encoded = cramjam.zstd.decompress(body)
            return msgspec.msgpack.decode(encoded, type=self.body, dec_hook=self.dec_hook)
        except (cramjam.DecompressionError, msgspec.DecodeError) as error:
            raise StateError(f"the {self.name} is damaged: {error}") from None
