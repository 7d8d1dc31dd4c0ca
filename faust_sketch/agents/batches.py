"""Turn the bytes of a partition's fetch into a batch, with no Python code run per record."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from operator import attrgetter
from typing import Any

import numpy as np
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords

from faust_sketch.agents.internals import lenient_batches
from faust_sketch.algorithms.arrays import Int64s
from faust_sketch.errors import BrokerError
from faust_sketch.runtime.broker import Fetch, Record
from faust_sketch.schemas.parcel import Parcel

# A fetch that unpacks to more is cut short, and the rest is fetched again.
_MOST_BYTES = 16_000_000
_MOST_RECORDS = 100_000

_PARTS = "value", "key", "headers", "timestamp"
_value = attrgetter("value")


@dataclass
class KafkaFetch(Fetch):
    """A fetch as the broker sent it."""

    data: bytes
    aborted: list[tuple[int, int]]  # producer id and first offset of each aborted transaction
    lenient: bool = False

    def unpack(self, whole: bool = True) -> None:
        """Fill in `values` and `next_offset`. Unless `whole`, all else costs a second pass."""
        try:
            self._unpack(whole)
        except UnicodeDecodeError:  # a header's name, which brokers do not check
            self.values, self.next_offset, self.lenient = [], self.start, True
            self._unpack(whole)

    def _unpack(self, whole: bool) -> None:
        size, parts = 0, []
        for batch, records in self._batches():
            if not batch.validate_crc():
                place = f"{self.topic} partition {self.partition} offset {batch.base_offset}"
                raise BrokerError(f"the records at {place} fail their checksum; check the broker")
            if whole:
                parts += _parts_of(records)
                values = parts[len(self) * len(_PARTS) :: len(_PARTS)]
            else:
                values = list(map(_value, records))
            self.values += values
            self.next_offset = max(self.next_offset, batch.next_offset)
            size += sum(map(len, filter(None, values)))
            if size > _MOST_BYTES or len(self.values) > _MOST_RECORDS:
                break
        self.memo = {"parts": parts} if whole else {}

    def offsets(self) -> Int64s:
        if len(self) == self.next_offset - self.start:  # no gaps, so no need to unpack again
            return np.arange(self.start, self.next_offset)
        return np.fromiter(map(attrgetter("offset"), self._records()), np.int64, len(self))

    def timestamps(self) -> Int64s:
        stamps = self._part("timestamp")
        try:
            return np.fromiter(stamps, np.int64, len(self))
        except TypeError:
            return np.array([-1 if stamp is None else stamp for stamp in stamps], np.int64)

    def whole(self) -> Parcel:
        keys, headers = self._part("key"), self._part("headers")
        return Parcel(
            self.values,
            self.timestamps().tobytes(),
            keys if keys.count(None) < len(keys) else (),
            headers if any(headers) else (),
        )

    def records(self) -> Iterator[tuple[int, Record]]:
        records = map(Record, self._part("key"), self.values, self._part("headers"))
        return zip(self.offsets().tolist(), records, strict=True)

    def pick(self, rows: Iterable[int]) -> Iterator[tuple[int, int, Record]]:
        records, passed = self._records(), 0
        for row in rows:
            record, passed = next(islice(records, row - passed, None)), row + 1
            stamp = -1 if record.timestamp is None else record.timestamp
            yield record.offset, stamp, Record(record.key, record.value, record.headers)

    def _part(self, name: str) -> list[Any]:
        return self._parts()[_PARTS.index(name) : len(self) * len(_PARTS) : len(_PARTS)]

    def _parts(self) -> list[Any]:
        if "parts" not in self.memo:
            self.memo["parts"] = _parts_of(islice(self._records(), len(self)))
        parts: list[Any] = self.memo["parts"]
        return parts

    def _records(self) -> Iterator[Any]:
        return chain.from_iterable(records for _, records in self._batches())

    def _batches(self) -> Iterator[tuple[Any, Iterator[Any]]]:
        """Pair each record batch with those of its records that are committed and wanted."""
        upcoming = sorted(self.aborted, key=lambda entry: -entry[1])
        aborting = set()
        for batch in (lenient_batches if self.lenient else _fast_batches)(self.data):
            if batch.producer_id is None:
                raise BrokerError(f"{self.topic} has records older than Kafka 0.11; mirror it")
            while upcoming and upcoming[-1][1] < batch.next_offset:
                aborting.add(upcoming.pop()[0])
            if batch.is_control_batch:  # ends its producer's transaction
                aborting.discard(batch.producer_id)
            if batch.is_control_batch or (batch.is_transactional and batch.producer_id in aborting):
                yield batch, iter(())
            elif batch.base_offset < self.start:
                # `chain` puts off unpacking, after which the checksum can no longer be checked.
                yield batch, dropwhile(lambda record: record.offset < self.start, chain(batch))
            else:
                yield batch, batch


def as_fetch(topic: str, partition: int, records: Parcel, now: int) -> KafkaFetch:
    """Give records as a worker would fetch them, had they been written. It may be cut short."""
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2 * _MOST_BYTES)
    columns = records.times().tolist(), records.keys, records.values, records.headers
    for offset, (stamp, key, value, headers) in enumerate(zip(*columns, strict=True)):
        builder.append(offset, now if stamp < 0 else stamp, key, value, headers)
    fetch = KafkaFetch([], partition, now, 0, 0, 0, bytes(builder.build()), [], topic=topic)
    fetch.unpack()
    return fetch


def _parts_of(records: Iterator[Any]) -> list[Any]:
    """One flat list, since keeping an object for each record would cost far more."""
    return list(chain.from_iterable(map(attrgetter(*_PARTS), records)))


def _fast_batches(data: bytes) -> Iterator[Any]:
    return iter(MemoryRecords(data).next_batch, None)
