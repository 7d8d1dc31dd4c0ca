"""Kafka's transactions, request by request.

aiokafka's transactional producer needs its own sockets and an orderly stop. A task can be dropped
at any moment, so this one shares the worker's connection and holds nothing but numbers.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import count, repeat, takewhile
from typing import Any

import numpy as np
from aiokafka import errors
from aiokafka.client import CoordinationType
from aiokafka.protocol import transaction
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from faust_sketch.agents.connection import Connection, check, persist
from faust_sketch.algorithms.arrays import Int64s
from faust_sketch.errors import BrokerError
from faust_sketch.runtime.changelog import FencedError
from faust_sketch.schemas.parcel import Headers, Parcel

logger = logging.getLogger(__name__)

_TIMEOUT_MS = 30_000  # the longest that a dead worker's transaction holds consumers up
_BATCH_BYTES = 500_000
_RECORD_FORMAT = 2
_ALL_REPLICAS = -1
_SEQUENCES = 1 << 31
_INVALID_RECORD, _PRODUCER_FENCED = 87, 90  # aiokafka has no names for these
# Another producer has taken the name, or the broker has given up on this one.
_SUPERSEDED = {
    errors.OutOfOrderSequenceNumber.errno,
    errors.InvalidProducerEpoch.errno,
    errors.InvalidTxnState.errno,
    errors.InvalidProducerIdMapping.errno,
    errors.UnknownProducerId.errno,
    _PRODUCER_FENCED,
}


class _BusyError(errors.KafkaError):  # type: ignore[misc]
    """The transaction before this one is still being completed."""

    retriable = True


class KafkaTransactions:
    """The runtime's `Transactions`. Every request can safely be repeated, so all are retried."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self._name = name
        self._coordinator: int | None = None
        self._producer = -1, -1  # its id and its epoch
        self._sequences: Counter[tuple[str, int]] = Counter()
        self._enlisted: set[tuple[str, int]] = set()

    async def start(self) -> None:
        """Take the name. Kafka answers once the last holder's transaction has ended."""
        request = transaction.InitProducerIdRequest(self._name, _TIMEOUT_MS)
        response = await self._ask_coordinator(request, lambda answer: answer.error_code)
        self._producer = response.producer_id, response.producer_epoch

    async def write(self, topic: str, partition: int, records: Parcel) -> int:
        """Add records to the transaction. Return the offset of the last."""
        known = self._connection.client.cluster.partitions_for_topic(topic)
        partition %= len(known) if known else await self._connection.partitions(topic)
        if (topic, partition) not in self._enlisted:
            places = [(topic, [partition])]
            request = transaction.AddPartitionsToTxnRequest(self._name, *self._producer, places)
            await self._ask_coordinator(request, lambda answer: answer.errors[0][1][0][1])
            self._enlisted.add((topic, partition))
        offset, start, now = -1, 0, time.time_ns() // 1_000_000
        own = np.where(records.times() < 0, now, records.times())
        # A topic may refuse times far from the present, and one record must not stop the rest.
        choices = [own, np.minimum(own, now), np.full(len(own), now)]
        while start < len(records):
            batch, size = self._pack(records, choices[0], start, self._sequences[topic, partition])
            if (first := await self._produce(topic, partition, batch)) is not None:
                self._sequences[topic, partition] += size
                offset, start = first + size - 1, start + size
            elif choices := choices[1:]:
                logger.warning("%s refuses some records' timestamps; they get the present", topic)
            else:
                raise BrokerError(f"{topic} refuses the present as a timestamp; check the clocks")
        return offset

    async def commit(self) -> None:
        """End the transaction. The next write begins another."""
        request = transaction.EndTxnRequest(self._name, *self._producer, True)
        await self._ask_coordinator(request, lambda answer: answer.error_code)
        self._enlisted.clear()

    def _pack(self, records: Parcel, times: Int64s, start: int, sequence: int) -> tuple[bytes, int]:
        builder = DefaultRecordBatchBuilder(
            _RECORD_FORMAT,
            DefaultRecordBatch.CODEC_SNAPPY,
            True,
            *self._producer,
            sequence % _SEQUENCES,
            _BATCH_BYTES,
        )
        keys = records.keys[start:] or repeat(None)
        headers: Iterable[Headers] = records.headers[start:] or repeat([])
        columns = times[start:].tolist(), keys, records.values[start:], headers
        size = len(list(takewhile(bool, map(builder.append, count(), *columns))))
        return bytes(builder.build()), size

    async def _produce(self, topic: str, partition: int, batch: bytes) -> int | None:
        """Give the batch's first offset, or `None` if a timestamp was refused."""
        request = ProduceRequest(
            self._name, _ALL_REPLICAS, _TIMEOUT_MS, [(topic, [(partition, batch)])]
        )

        async def attempt(node: int) -> int | None:
            response = await self._connection.client.send(node, request)
            _, error_code, offset, *_ = response.topics[0][1][0]
            if error_code == errors.InvalidTimestampError.errno:
                return None
            if error_code == _INVALID_RECORD:
                raise BrokerError(
                    f"{topic} refuses a record; if it has no key, turn compaction off"
                )
            _check(error_code, topic)
            return int(offset)

        return await self._connection.ask_leader(topic, partition, attempt, "write to")

    async def _ask_coordinator(self, request: Any, error_of: Callable[[Any], int]) -> Any:
        client = self._connection.client

        async def attempt() -> Any:
            # Kept only after a success, since most faults mean that it has moved.
            node, self._coordinator = self._coordinator, None
            if node is None:
                node = await client.coordinator_lookup(CoordinationType.TRANSACTION, self._name)
            response = await client.send(node, request)
            _check(error_of(response), self._name)
            self._coordinator = node
            return response

        return await persist(f"run the transaction {self._name}", attempt)


def _check(error_code: int, subject: str) -> None:
    if error_code in _SUPERSEDED:
        raise FencedError
    if error_code == errors.ConcurrentTransactions.errno:
        raise _BusyError(subject)
    check(error_code, subject)
