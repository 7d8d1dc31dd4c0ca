"""Read the end of a topic, and at each later call whatever has been added."""

import asyncio
import time
from collections.abc import Callable

from faust_sketch.runtime.broker import BrokerReader, Fetch
from faust_sketch.schemas.times import NEVER

_MOST_BYTES = 64_000_000  # in one call, going by the size of the newest records
_SAMPLE = 20


class Tail:
    """Skips ahead rather than read more than `most_records` in one call."""

    def __init__(self, topic: str, most_records: int, take: Callable[[Fetch], None]) -> None:
        # Of the records written after this time, none has been skipped or removed.
        self.whole_after = NEVER
        self._topic = topic
        self._most_records = most_records
        self._take = take
        self._offsets: dict[int, int] = {}
        self._gaps: set[int] = set()  # partitions with a gap before the next record

    async def catch_up(self, broker: BrokerReader) -> None:
        """Read to the end. After a cancellation, the next call goes on from where it was."""
        partitions = await broker.partitions(self._topic)
        await asyncio.gather(*(self._read(broker, each, partitions) for each in range(partitions)))

    async def _read(self, broker: BrokerReader, partition: int, partitions: int) -> None:
        start = self._offsets.get(partition, 0)
        end = await broker.offset(self._topic, partition, "latest")
        if end < start:  # the topic was made anew
            start = self._offsets[partition] = 0
        if end - start > _SAMPLE:
            start = max(start, end - await self._share(broker, partition, end, partitions))
        async for fetch in broker.read(self._topic, partition, start, end):
            self._note(fetch)
        if self._offsets.get(partition, 0) < end:  # all that was new has been removed
            self.whole_after, self._offsets[partition] = time.time_ns() // 1_000_000, end

    async def _share(self, broker: BrokerReader, partition: int, end: int, partitions: int) -> int:
        sample = await broker.fetch_one(self._topic, partition, end - _SAMPLE)
        sizes = [len(value or b"") for value in sample.values] if sample else []
        affordable = _MOST_BYTES * (len(sizes) or 1) // (sum(sizes) or 1)
        return max(min(self._most_records, affordable) // partitions, 1)

    def _note(self, fetch: Fetch) -> None:
        if fetch.start != self._offsets.get(fetch.partition, 0):
            self._gaps.add(fetch.partition)
        if len(fetch) and fetch.partition in self._gaps:
            self._gaps.remove(fetch.partition)
            self.whole_after = max(self.whole_after, int(fetch.timestamps()[0]))
        self._take(fetch)
        self._offsets[fetch.partition] = fetch.next_offset
