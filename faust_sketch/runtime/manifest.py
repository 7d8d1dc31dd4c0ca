"""The records of a changelog. docs/state-format.md describes them."""

import re
import zlib
from collections.abc import Iterable, Mapping

import msgspec

from faust_sketch.algorithms.framing import Format
from faust_sketch.errors import StateError
from faust_sketch.runtime.broker import Record
from faust_sketch.schemas.times import NEVER

CLAIM = b"claim"
CHUNK_BYTES = 480_000

_KEY = re.compile(rb"(\d+)\.(\d+)\.(manifest|\d+)")


class Position(msgspec.Struct, kw_only=True):
    """Where a partition stands. It is in the manifest, so it never parts from the state."""

    offset: int  # of the next record to read
    watermark: int = NEVER
    # Random, and drawn when the partition started with no state.
    origin: int = 0
    # Each partition count that the source has had, with the watermark when it was first seen.
    widths: list[tuple[int, int]] = []
    # For each gather partition, the number of the next record to relay to it.
    relayed: list[int] = []
    # A recent record's offset, timestamp and CRC-32, by which to know the topic again.
    landmark: tuple[int, int, int] | None = None


class Chunk(msgspec.Struct, frozen=True, array_like=True):
    """A changelog record that holds a piece of a part."""

    key: bytes
    checksum: int


class Manifest(msgspec.Struct, kw_only=True):
    """A checkpoint's table of contents, written after its chunks."""

    epoch: int  # the offset of its writer's claim
    sequence: int
    restored_from: tuple[int, int] | None  # the checkpoint with which the epoch began
    fingerprint: dict[str, str]
    position: Position
    parts: dict[str, list[Chunk]]

    @property
    def id(self) -> tuple[int, int]:
        """Orders checkpoints: the highest is the one that counts."""
        return self.epoch, self.sequence

    def key(self, suffix: int | str = "manifest") -> bytes:
        """Give a key that no other checkpoint uses."""
        return f"{self.epoch}.{self.sequence}.{suffix}".encode()

    def keys(self) -> set[bytes]:
        """List the records that this checkpoint consists of."""
        return {self.key(), *(chunk.key for chunks in self.parts.values() for chunk in chunks)}


MANIFEST = Format("checkpoint manifest", b"FSCM", 1, Manifest)


class MissingChunkError(StateError):
    """A manifest names a record that is not there."""


class Contents:
    """The live records among those read from a changelog partition."""

    def __init__(self) -> None:
        self.records: dict[bytes, bytes] = {}
        self._newest: tuple[tuple[int, int], bytes] | None = None
        self._highest_sequence = 0

    def take(self, records: Iterable[tuple[int, Record]]) -> None:
        """Read on."""
        for offset, (key, value, _) in records:
            if key == CLAIM:
                continue
            if key is None or not (match := _KEY.fullmatch(key)):
                raise StateError(f"the record at offset {offset} is not part of a checkpoint")
            checkpoint = int(match[1]), int(match[2])
            self._highest_sequence = max(self._highest_sequence, checkpoint[1])
            if value is None:
                self.records.pop(key, None)
            else:
                self.records[key] = value
            if match[3] == b"manifest" and (self._newest is None or checkpoint > self._newest[0]):
                self._newest = checkpoint, key

    def newest(self) -> Manifest | None:
        """Give the checkpoint that counts, or `None` if there never was one."""
        if self._newest is None and not self._highest_sequence:
            return None
        if self._newest is None or self._newest[1] not in self.records:
            raise MissingChunkError("the newest checkpoint's manifest is missing")
        return MANIFEST.unpack(self.records[self._newest[1]])

    def take_part(self, chunks: list[Chunk]) -> bytes:
        """Join a part, and let go of its chunks."""
        pieces = []
        for chunk in chunks:
            if (piece := self.records.pop(chunk.key, None)) is None:
                raise MissingChunkError(f"chunk {chunk.key.decode()} is missing")
            if zlib.crc32(piece) != chunk.checksum:
                raise StateError(f"chunk {chunk.key.decode()} does not match its checksum")
            pieces.append(piece)
        return b"".join(pieces)


def spell_fingerprint(settings: Mapping[str, object]) -> dict[str, str]:
    """Turn a stage's fingerprint into what is stored."""
    return {key: msgspec.json.encode(value).decode() for key, value in settings.items()}


def check_fingerprint(stored: Mapping[str, str], current: Mapping[str, str]) -> None:
    """Refuse a changed setting. One that was added or removed, such as a measure, is fine."""
    for key, value in current.items():
        if stored.get(key, value) != value:
            raise StateError(
                f"it was made with {key} = {stored[key]}, which is now {value}; change that back"
            )
