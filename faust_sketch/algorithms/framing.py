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
from dataclasses import dataclass
from typing import Generic, TypeVar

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

    def pack(self, value: Body) -> bytes:
        """Serialise a value."""
        body = bytes(cramjam.zstd.compress(msgspec.msgpack.encode(value), level=1))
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
            return msgspec.msgpack.decode(cramjam.zstd.decompress(body), type=self.body)
        except (cramjam.DecompressionError, msgspec.DecodeError) as error:
            raise StateError(f"the {self.name} is damaged: {error}") from None
