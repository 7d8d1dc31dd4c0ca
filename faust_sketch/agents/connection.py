"""Requests to Kafka's brokers that aiokafka's consumer does not make in the form we need."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from datetime import UTC
from typing import Any, TypeVar

from aiokafka import AIOKafkaClient, TopicPartition, errors
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.offset import OffsetRequest

from faust_sketch.agents.batches import KafkaFetch
from faust_sketch.errors import BrokerError
from faust_sketch.schemas.times import from_iso

logger = logging.getLogger(__name__)

Answer = TypeVar("Answer")

_READ_COMMITTED = 1
_PARTITION_BYTES = 1 << 20
_RESPONSE_BYTES = 8 << 20
_SPECIAL_TIMES = {"latest": -1, "earliest": -2}
_COMPLAIN_AFTER = 10.0
_DENIALS = (
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
)

GRANT = "grant the ACLs that `faust-sketch topics` prints"


async def persist(what: str, attempt: Callable[[], Awaitable[Answer]]) -> Answer:
    """Try until it works, for as long as Kafka calls the fault a passing one."""
    delay, complain_at = 0.05, time.monotonic() + _COMPLAIN_AFTER
    while True:
        try:
            return await attempt()
        except errors.KafkaError as error:
            if not is_passing(error):
                raise refusal(what, error) from error
            if time.monotonic() > complain_at:
                logger.warning("Still trying to %s: %s", what, error)
                complain_at += 6 * _COMPLAIN_AFTER
        await asyncio.sleep(delay)
        delay = min(2 * delay, 1)


def is_passing(error: Exception) -> bool:
    """Tell a fault that goes away by itself from one that needs a person."""
    also = errors.KafkaTimeoutError, errors.UnknownError, errors.CorruptRecordException
    return getattr(error, "retriable", False) or isinstance(error, also)


def is_denial(error: BaseException | None) -> bool:
    """Tell whether an ACL is missing."""
    return isinstance(error, _DENIALS)


def refusal(what: str, error: Exception) -> BrokerError:
    """Put a fault that will not pass into words."""
    cause = f"Kafka does not allow it; {GRANT}" if is_denial(error) else error
    return BrokerError(f"cannot {what}: {cause}")


def check(error_code: int, subject: object) -> None:
    """Raise what an error code of a response stands for."""
    if error_code:
        raise errors.for_code(error_code)(subject)


class Connection:
    """A socket to each broker. A broker answers in order, so long polls need one of their own."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.client = AIOKafkaClient(**options)
        self._servers = ", ".join(options["bootstrap_servers"])

    async def start(self) -> None:
        """Connect."""
        try:
            await self.client.bootstrap()
        except errors.KafkaError as error:
            problem = f"cannot reach Kafka at {self._servers}; check the address and the broker"
            raise BrokerError(problem) from error

    async def stop(self) -> None:
        """Disconnect."""
        await self.client.close()

    async def partitions(self, topic: str) -> int:
        """Ask how many partitions a topic has now."""

        async def attempt() -> int:
            self.client.add_topic(topic)
            await self.client.force_metadata_update()
            if topic in self.client.cluster.unauthorized_topics:
                raise errors.TopicAuthorizationFailedError(topic)
            if not (partitions := self.client.cluster.partitions_for_topic(topic)):
                raise errors.UnknownTopicOrPartitionError(topic)
            return len(partitions)

        return await persist(f"describe {topic}", attempt)

    def leader(self, topic: str, partition: int) -> int | None:
        """Give the broker that led a partition when last heard of."""
        node = self.client.cluster.leader_for_partition(TopicPartition(topic, partition))
        return None if node == -1 else node

    async def offset(self, topic: str, partition: int, at: str) -> int:
        """Find the offset at "earliest", "latest" or an ISO time."""
        stamp = _SPECIAL_TIMES.get(at) or max(from_iso(at, UTC), 0)

        async def attempt(node: int) -> int:
            request = OffsetRequest(-1, _READ_COMMITTED, [(topic, [(partition, stamp)])])
            response = await self.client.send(node, request)
            _, error_code, _, offset, *_ = response.topics[0][1][0]
            check(error_code, topic)
            return int(offset)

        offset = await self.ask_leader(topic, partition, attempt)
        return offset if offset >= 0 else await self.offset(topic, partition, "latest")

    async def fetch(
        self, node: int, topic: str, offsets: Mapping[int, int], wait: float = 0, least: int = 1
    ) -> dict[int, KafkaFetch | int]:
        """Fetch once, waiting for `least` bytes. A partition may get an error code instead."""
        wanted = [(partition, offset, _PARTITION_BYTES) for partition, offset in offsets.items()]
        request = FetchRequest(
            int(wait * 1000), least, _RESPONSE_BYTES, _READ_COMMITTED, [(topic, wanted)]
        )
        # Read first, so that a pause cannot make an old answer pass for a fresh one.
        now = time.time_ns() // 1_000_000
        response = await self.client.send(node, request)
        fetches: dict[int, KafkaFetch | int] = {}
        for _, answers in response.topics:
            for partition, error_code, _, stable_end, *details, data in answers:
                fetches[partition] = error_code or KafkaFetch(
                    values=[],
                    topic=topic,
                    partition=partition,
                    now=now,
                    start=offsets[partition],
                    next_offset=offsets[partition],
                    end_offset=stable_end,
                    data=data or b"",
                    aborted=next((item for item in details if isinstance(item, list)), []),
                )
        return fetches

    async def fetch_one(
        self, topic: str, partition: int, offset: int, wait: float = 0
    ) -> KafkaFetch | None:
        """Fetch and unpack one partition. `None` if the offset is outside it."""

        async def attempt(node: int) -> KafkaFetch | None:
            fetch = (await self.fetch(node, topic, {partition: offset}, wait))[partition]
            if isinstance(fetch, int):
                if fetch != errors.OffsetOutOfRangeError.errno:
                    check(fetch, topic)
                return None
            fetch.unpack()
            return fetch

        return await self.ask_leader(topic, partition, attempt)

    async def read(
        self, topic: str, partition: int, start: int, end: int
    ) -> AsyncIterator[KafkaFetch]:
        """Read from `start` to `end` or a little beyond, skipping what has been removed."""
        while start < end:
            if (fetch := await self.fetch_one(topic, partition, start)) is not None:
                yield fetch
                start = fetch.next_offset
            elif (earliest := await self.offset(topic, partition, "earliest")) > start:
                start = earliest
            else:
                raise BrokerError(f"{topic} partition {partition} was cut short while being read")

    async def ask_leader(
        self,
        topic: str,
        partition: int,
        ask: Callable[[int], Awaitable[Answer]],
        verb: str = "read",
    ) -> Answer:
        """Put a request to whichever broker leads a partition, until it is answered."""

        async def attempt() -> Answer:
            try:
                if (node := self.leader(topic, partition)) is None:
                    raise errors.LeaderNotAvailableError(topic)
                return await ask(node)
            except errors.KafkaError:
                await self.partitions(topic)
                raise

        return await persist(f"{verb} {topic} partition {partition}", attempt)
