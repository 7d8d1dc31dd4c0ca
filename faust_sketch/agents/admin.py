"""Create, grow, trim and delete a pipeline's topics."""

import asyncio
import logging
from collections.abc import Mapping
from typing import Any

from aiokafka import errors
from aiokafka.protocol import admin

from faust_sketch.agents.connection import Connection, check, is_passing, persist
from faust_sketch.errors import BrokerError
from faust_sketch.runtime.topics import TopicNames

logger = logging.getLogger(__name__)

_BROKER_DEFAULT = -1
_TIMEOUT_MS = 30_000
_TOPIC = 2  # as a kind of resource
# Compaction leaves the newest segment alone, and a restore has to read it: keep segments small.
_CHANGELOG = {
    "cleanup.policy": "compact",
    "segment.bytes": str(32 << 20),
    "segment.ms": "3600000",
    "min.cleanable.dirty.ratio": "0.3",
    "delete.retention.ms": "3600000",
}
# Trimmed after each checkpoint, never by age: workers may be off for longer than any retention.
_RELAY = {
    "cleanup.policy": "delete",
    "retention.ms": "-1",
    "retention.bytes": "-1",
    "segment.bytes": str(64 << 20),
}


class Admin:
    """Replication is always the broker's default."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._existing: set[str] | None = None

    async def declare(self, topics: TopicNames) -> None:
        """Make sure that an operator has every topic that it needs."""
        operator = topics.operator
        for topic, config in operator.side_topics.items():  # first, since a stage may read one
            await self.ensure(topic, config=config)
        for stage in operator.sources:
            if not await self.exists(stage.topic):
                logger.warning("Topic %s does not exist yet; creating it", stage.topic)
        widths = {stage.name: await self.ensure(stage.topic) for stage in operator.sources}
        for stage in operator.sources:
            await self.ensure_changelog(topics.changelog(stage), widths[stage.name])
        if gather := operator.gather:
            senders = max(widths[stage.name] for stage in operator.sources if stage.forwards)
            width = await self.ensure(topics.relay, min(senders, gather.max_partitions), _RELAY)
            await self.ensure_changelog(topics.changelog(gather), width)
            if gather.passes_on:
                await self.ensure_changelog(topics.receipts, width)
        await self.ensure(operator.settings.output)
        await self.ensure(topics.dead_letters, 1)

    async def exists(self, topic: str) -> bool:
        """Look a topic up without asking for it by name, which could create it."""
        if self._existing is None:
            metadata = await persist("list topics", self._connection.client.fetch_all_metadata)
            self._existing = set(metadata.topics())
        return topic in self._existing

    async def ensure(
        self, topic: str, partitions: int = _BROKER_DEFAULT, config: Mapping[str, str] = {}
    ) -> int:
        """Create a topic unless it exists. Return its number of partitions."""
        if not await self.exists(topic):
            entry: Any = topic, partitions, _BROKER_DEFAULT, [], list(config.items())
            request = admin.CreateTopicsRequest([entry], _TIMEOUT_MS, False)
            try:
                await self._ask(f"create {topic}", request, errors.TopicAlreadyExistsError)
            except BrokerError as error:
                # The embedded broker knows no such request, and creates a topic on first mention.
                if not isinstance(error.__cause__, errors.IncompatibleBrokerVersion):
                    raise
            self._existing = {*(self._existing or ()), topic}
        return await self._connection.partitions(topic)

    async def ensure_changelog(self, topic: str, partitions: int) -> None:
        """Create or grow a changelog, which needs a partition for each of its source's."""
        if await self.exists(topic) and "delete" in await self._cleanup_policy(topic):
            # As when a broker makes a deleted topic again, because a running worker asked for it.
            raise BrokerError(
                f"{topic} holds state, which Kafka would delete by age; "
                "set its cleanup.policy to compact"
            )
        if await self.ensure(topic, partitions, _CHANGELOG) < partitions:
            request = admin.CreatePartitionsRequest(
                [(topic, (partitions, None))], _TIMEOUT_MS, False
            )
            what = f"grow {topic} to {partitions} partitions"
            await self._ask(what, request, errors.InvalidPartitionsError)
            while await self._connection.partitions(topic) < partitions:
                await asyncio.sleep(0.1)

    async def trim(self, topic: str, partition: int, offset: int) -> None:
        """Delete the records before an offset. One attempt."""
        request = admin.DeleteRecordsRequest([(topic, [(partition, offset)])], _TIMEOUT_MS)
        try:
            if (node := self._connection.leader(topic, partition)) is not None:
                response = await self._connection.client.send(node, request)
                check(response.topics[0][1][0][2], topic)
        except errors.KafkaError as error:
            # The embedded broker knows no such request, and evicts old records by itself.
            if not (is_passing(error) or isinstance(error, errors.IncompatibleBrokerVersion)):
                logger.warning("Cannot trim %s, which will keep growing: %s", topic, error)

    async def reset(self, topics: TopicNames) -> None:
        """Delete an operator's state, provided that no worker runs."""
        client = self._connection.client

        async def count_members() -> int:
            node = await client.coordinator_lookup(0, topics.pipeline)
            response = await client.send(node, admin.DescribeGroupsRequest([topics.pipeline]))
            error_code, _, _, _, _, members, *_ = response.groups[0]
            check(error_code, topics.pipeline)
            return len(members)

        if members := await persist("describe the consumer group", count_members):
            raise BrokerError(
                f"{topics.pipeline} still has {members} worker(s); stop them and try again "
                "(one that was killed stays listed until its session times out)"
            )
        for topic in topics.state:
            request = admin.DeleteTopicsRequest([topic], _TIMEOUT_MS)
            await self._ask(f"delete {topic}", request, errors.UnknownTopicOrPartitionError)

    async def _cleanup_policy(self, topic: str) -> str:
        """Give nothing if the broker will not say: a worker needs no right to ask."""
        client = self._connection.client
        request = admin.DescribeConfigsRequest([(_TOPIC, topic, ["cleanup.policy"])])
        try:
            response = await client.send(client.get_random_node(), request)
        except errors.KafkaError:
            return ""
        return "".join(value for _, value, *_ in response.resources[0][-1])

    async def _ask(self, what: str, request: Any, harmless: Any) -> None:
        client = self._connection.client

        async def attempt() -> None:
            await client.force_metadata_update()
            controller = client.cluster.controller
            node = controller.nodeId if controller else client.get_random_node()
            response = await client.send(node, request)
            answers = getattr(response, "topic_errors", None) or response.topic_error_codes
            _, error_code, *message = answers[0]
            if error_code != harmless.errno:
                check(error_code, " ".join(filter(None, message)))

        await persist(what, attempt)
