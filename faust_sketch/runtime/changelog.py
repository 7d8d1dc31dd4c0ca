"""Write and restore one partition's checkpoints, safely beside an owner that has gone stale."""

import zlib
from collections.abc import Mapping

from faust_sketch.errors import StateError
from faust_sketch.operators.base import Parts
from faust_sketch.runtime.broker import Broker, Record
from faust_sketch.runtime.manifest import (
    CHUNK_BYTES,
    CLAIM,
    MANIFEST,
    Chunk,
    Contents,
    Manifest,
    MissingChunkError,
    Position,
    check_fingerprint,
    spell_fingerprint,
)


class FencedError(Exception):
    """Someone else wrote to the changelog, so what is in memory may not be the truth."""


class Changelog:
    """One epoch of ownership: `restore` once, then `save` until fenced."""

    def __init__(
        self, broker: Broker, topic: str, partition: int, fingerprint: Mapping[str, object]
    ) -> None:
        self._broker = broker
        self.topic = topic
        self._partition = partition
        self._fingerprint = spell_fingerprint(fingerprint)
        self._epoch = self._sequence = 0
        self._restored_from: tuple[int, int] | None = None
        self._parts: dict[str, list[Chunk]] = {}
        self._live: set[bytes] = set()
        self._superseded: set[bytes] = set()
        self.end_offset = 0

    async def restore(self) -> tuple[Position, dict[str, bytes]] | None:
        """Claim the partition, then read its newest checkpoint, if it ever had one."""
        # Claiming after the read would let a stale owner complete a checkpoint in between.
        self.end_offset = await self._append([Record(CLAIM, b"")])
        self._epoch = self.end_offset - 1
        try:
            return await self._read()
        except StateError:
            # A later owner's clean-up looks like damage.
            if await self._broker.offset(self.topic, self._partition, "latest") > self.end_offset:
                raise FencedError from None
            raise

    async def peek(self, retries: int = 2) -> tuple[Position, dict[str, bytes]] | None:
        """Read the newest checkpoint and claim nothing. Its owner is not disturbed."""
        self._epoch = await self._broker.offset(self.topic, self._partition, "latest")
        try:
            return await self._read()
        except MissingChunkError:
            if not retries:
                raise
        return await self.peek(retries - 1)  # what the owner superseded meanwhile may be gone

    async def save(self, position: Position, parts: Parts) -> None:
        """Write a checkpoint. Once this returns, every later owner continues from it."""
        manifest = Manifest(
            epoch=self._epoch,
            sequence=self._sequence,
            restored_from=self._restored_from,
            fingerprint=self._fingerprint,
            position=position,
            parts={},
        )
        # 1. Delete what the checkpoint before this one superseded.
        records = [Record(key, None) for key in sorted(self._superseded)]
        # 2. Write the changed parts under new keys, so that compaction cannot touch the old ones.
        for name, data in parts.items():
            if data is None:
                manifest.parts[name] = self._parts[name]
                continue
            chunks = manifest.parts[name] = []
            for start in range(0, len(data), CHUNK_BYTES):
                piece = data[start : start + CHUNK_BYTES]
                chunks.append(Chunk(manifest.key(len(records)), zlib.crc32(piece)))
                records.append(Record(chunks[-1].key, piece))
        # 3. Write the manifest last: a reader that sees it can see every chunk.
        records.append(Record(manifest.key(), MANIFEST.pack(manifest)))
        expected_end = self.end_offset + len(records)
        self.end_offset = await self._append(records)
        # 4. Offsets without a gap since the claim prove that nobody else has claimed.
        if self.end_offset > expected_end:
            raise FencedError
        if self.end_offset < expected_end:
            raise StateError("it was deleted or cut short while in use")
        self._superseded, self._live = self._live - manifest.keys(), manifest.keys()
        self._parts = manifest.parts
        self._sequence += 1

    async def _read(self) -> tuple[Position, dict[str, bytes]] | None:
        contents = Contents()
        start = await self._broker.offset(self.topic, self._partition, "earliest")
        async for fetch in self._broker.read(self.topic, self._partition, start, self._epoch):
            contents.take(entry for entry in fetch.records() if entry[0] < self._epoch)
        self._live = set(contents.records)
        if (manifest := contents.newest()) is None:
            if start > 0:
                raise StateError(f"the records before offset {start} have been deleted")
            return None
        check_fingerprint(manifest.fingerprint, self._fingerprint)
        self._restored_from, self._parts = manifest.id, manifest.parts
        parts = {name: contents.take_part(chunks) for name, chunks in manifest.parts.items()}
        return manifest.position, parts

    async def _append(self, records: list[Record]) -> int:
        return await self._broker.append(self.topic, self._partition, records)
