"""The runtime's `Broker`, on aiokafka."""

import asyncio
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import UnknownTopicOrPartitionError

from faust_sketch.agents.connection import Connection, persist
from faust_sketch.agents.greeting import greet
from faust_sketch.agents.transactions import KafkaTransactions
from faust_sketch.runtime.broker import Record

_BATCH_BYTES = 500_000


class Kafka(Connection):
    """Reads and writes. The app's own producer is left to the app's own settings."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._options = options
        # Not idempotent: a repeated record does no harm here, and a failed batch can be retried.
        # Snappy, because aiokafka runs lz4 at a level that costs a tenth of a busy worker's time.
        self._producer = AIOKafkaProducer(
            **options, acks="all", compression_type="snappy", max_batch_size=_BATCH_BYTES
        )

    async def start(self) -> None:
        await greet(self._options)
        await super().start()
        await persist("connect", self._producer.start)

    async def stop(self) -> None:
        await super().stop()
        await self._producer.stop()

    async def append(self, topic: str, partition: int, records: Sequence[Record]) -> int:
        """Write records in order, at least once. Return the offset after the last."""
        written = end_offset = 0

        async def attempt() -> tuple[int, int]:
            if partition not in await self._producer.partitions_for(topic):
                await self._producer.client.force_metadata_update()  # the topic has grown
                raise UnknownTopicOrPartitionError(topic)
            batch = self._producer.create_batch()
            for key, value, headers in _from(records, written):
                if not batch.append(timestamp=None, key=key, value=value, headers=list(headers)):
                    break
            delivery = await self._producer.send_batch(batch, topic, partition=partition)
            return (await delivery).offset, batch.record_count()

        while written < len(records):
            first_offset, count = await persist(f"write to {topic}", attempt)
            written, end_offset = written + count, first_offset + count
        return end_offset

    async def store(self, topic: str, value: bytes) -> tuple[int, int]:
        """Write one value to any partition, batched with others. Return where it went."""
        place = await persist(
            f"write to {topic}", partial(self._producer.send_and_wait, topic, value)
        )
        return place.partition, place.offset

    async def transactions(self, name: str) -> KafkaTransactions:
        """Take a transactional id, once its last holder's transaction has ended either way."""
        transactions = KafkaTransactions(self, name)
        await transactions.start()
        return transactions

    async def publish(self, topic: str, pairs: Sequence[tuple[bytes, bytes]]) -> None:
        """Write keys and values at least once, each to its key's partition."""
        known = self.client.cluster.partitions_for_topic(topic)
        count = len(known) if known else await self.partitions(topic)
        shares: dict[int, list[Any]] = defaultdict(list)
        for key, value in pairs:
            shares[zlib.crc32(key) % count].append((key, value, ()))
        await asyncio.gather(*(self.append(topic, *share) for share in shares.items()))


def _from(records: Sequence[Record], start: int) -> Iterator[Record]:
    return map(records.__getitem__, range(start, len(records)))
