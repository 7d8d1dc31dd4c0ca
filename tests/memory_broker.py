"""Kafka in memory, for tests that must stop or interleave writers at an exact record."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from faust_sketch.metrics import Metrics
from faust_sketch.runtime.broker import Fetch, Record
from faust_sketch.runtime.task import Context
from faust_sketch.runtime.topics import TopicNames


class CrashError(Exception):
    pass


@dataclass
class MemoryFetch(Fetch):
    entries: list

    def offsets(self):
        return np.array([offset for offset, _ in self.entries])

    def timestamps(self):
        return np.full(len(self), self.now)

    def records(self):
        return iter(self.entries)

    def pick(self, rows):
        assert list(rows) == sorted(rows)
        return ((self.entries[row][0], self.now, self.entries[row][1]) for row in rows)


class MemoryTransactions:
    """What is not committed is never seen."""

    def __init__(self, broker):
        self._broker = broker
        self._pending = defaultdict(list)

    async def write(self, topic, partition, records):
        self._broker._spend()
        self._pending[topic] += [Record(None, value) for value in records.values]
        return self._broker.ends[topic] + len(self._pending[topic]) - 1

    async def commit(self):
        self._broker._spend()
        while self._pending:
            self._broker.write(*self._pending.popitem())
        self._broker._spend()  # committed, but not acknowledged


class MemoryBroker:
    """Every topic has one partition. `writes_left` counts down to a crash."""

    def __init__(self, fetch_size=1000):
        self.logs = defaultdict(dict)
        self.ends = defaultdict(int)
        self.writes_left = float("inf")
        self.fetch_size = fetch_size
        self.now = time.time_ns() // 1_000_000

    def context(self, operator):
        async def no_notes(_):
            return {}

        return Context(operator, TopicNames("test", operator), self, Metrics(), no_notes)

    def write(self, topic, records):
        for record in records:
            self.logs[topic][self.ends[topic]] = record
            self.ends[topic] += 1

    def values(self, topic):
        return [record.value for record in self.logs[topic].values()]

    def compact(self, topic):
        newest = {record.key: offset for offset, record in self.logs[topic].items()}
        log = self.logs[topic].items()
        self.logs[topic] = {o: r for o, r in log if newest[r.key] == o and r.value is not None}

    async def partitions(self, topic):
        return 1

    async def offset(self, topic, partition, at):
        return 0 if at == "earliest" else self.ends[topic]

    async def fetch_one(self, topic, partition, offset, wait=0):
        entries = [entry for entry in self.logs[topic].items() if entry[0] >= offset]
        cut, end = self.fetch_size, self.ends[topic]
        next_offset = entries[cut][0] if len(entries) > cut else end
        values = [record.value for _, record in entries[:cut]]
        return MemoryFetch(
            values, 0, self.now, offset, next_offset, end, entries[:cut], topic=topic
        )

    async def read(self, topic, partition, start, end):
        while start < end:
            fetch = await self.fetch_one(topic, partition, start)
            yield fetch
            start = fetch.next_offset

    async def append(self, topic, partition, records):
        for record in records:
            self._spend()
            self.write(topic, [record])
        self._spend()  # written, but not acknowledged
        await asyncio.sleep(0)
        return self.ends[topic]

    async def publish(self, topic, pairs):
        await self.append(topic, 0, [Record(*pair) for pair in pairs])

    async def transactions(self, name):
        return MemoryTransactions(self)

    def _spend(self):
        self.writes_left -= 1
        if self.writes_left < 0:
            self.writes_left = float("inf")
            raise CrashError
