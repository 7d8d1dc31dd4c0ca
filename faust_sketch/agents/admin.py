"""Create, grow, trim and delete a pipeline's topics."""

import asyncio
import logging
from collections.abc import Mapping
from typing import Any

from aiokafka import errors
from aiokafka.protocol import admin

from faust_sketch.agents.connection import Connection, check, is_denial, is_passing, persist
from faust_sketch.agents.survey import settings_of
from faust_sketch.errors import BrokerError
from faust_sketch.runtime.needs import TopicNeed, changelog_need, operator_needs
from faust_sketch.runtime.topics import TopicNames

logger = logging.getLogger(__name__)

_BROKER_DEFAULT = -1
_TIMEOUT_MS = 30_000
_BEFOREHAND = "make it beforehand, as `faust-sketch topics` prints it, or allow Create"


class Admin:
    """Replication is always the broker's default."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._existing: set[str] | None = None

    async def declare(self, topics: TopicNames) -> None:
        """Make sure that an operator has every topic that it needs."""
        widths: dict[str, int] = {}
        for name in [need.name for need in operator_needs(topics, widths)]:
            # Asked afresh, since a topic's width follows from those before it.
            need = next(need for need in operator_needs(topics, widths) if need.name == name)
            if need.role == "input" and not await self.exists(name):
                logger.warning("Topic %s does not exist yet; creating it", name)
            widths[name] = await self.provide(need)

    async def existing(self) -> set[str]:
        """List the topics, since asking for one by name could create it."""
        if self._existing is None:
            metadata = await persist("list topics", self._connection.client.fetch_all_metadata)
            self._existing = set(metadata.topics())
        return self._existing

    async def exists(self, topic: str) -> bool:
        """Look a topic up."""
        return topic in await self.existing()

    async def ensure(
        self, topic: str, partitions: int | None = None, config: Mapping[str, str] = {}
    ) -> int:
        """Create a topic unless it exists. Return its number of partitions."""
        if not await self.exists(topic):
            await self.create(topic, partitions, config)
            (await self.existing()).add(topic)
        return await self._connection.partitions(topic)

    async def provide(self, need: TopicNeed) -> int:
        """Create or grow a topic, or refuse one that is unsafe. Return its number of partitions."""
        # It was made beforehand, or by a broker when a running worker asked for a deleted one.
        is_suspect = need.essential and await self.exists(need.name)
        if is_suspect and (fault := need.fault(await settings_of(self._connection, need.name))):
            raise BrokerError(fault)
        width = await self.ensure(need.name, need.partitions, need.config)
        if need.grows and need.partitions and width < need.partitions:
            await self.grow(need.name, need.partitions)
            while (width := await self._connection.partitions(need.name)) < need.partitions:
                await asyncio.sleep(0.1)
        return width

    async def ensure_changelog(self, topic: str, partitions: int) -> None:
        """Create or grow a changelog, which needs a partition for each of its source's."""
        await self.provide(changelog_need(topic, partitions))

    async def create(
        self, topic: str, partitions: int | None, config: Mapping[str, str], pretend: bool = False
    ) -> None:
        """Create a topic, or with `pretend` only learn whether the broker would."""
        entry: Any = topic, partitions or _BROKER_DEFAULT, _BROKER_DEFAULT, [], list(config.items())
        request = admin.CreateTopicsRequest([entry], _TIMEOUT_MS, pretend)
        try:
            await self._ask(f"create {topic}", request, errors.TopicAlreadyExistsError)
        except BrokerError as error:
            if is_denial(error.__cause__):
                raise BrokerError(f"may not create {topic}; {_BEFOREHAND}") from error
            # The embedded broker knows no such request, and creates a topic on first mention.
            if not isinstance(error.__cause__, errors.IncompatibleBrokerVersion):
                raise

    async def grow(self, topic: str, partitions: int, pretend: bool = False) -> None:
        """Add partitions, or with `pretend` only learn whether the broker would."""
        request = admin.CreatePartitionsRequest([(topic, (partitions, None))], _TIMEOUT_MS, pretend)
        what = f"grow {topic} to {partitions} partitions"
        try:
            await self._ask(what, request, errors.InvalidPartitionsError)
        except BrokerError as error:
            if is_denial(error.__cause__):
                raise BrokerError(f"may not {what}; have them added, or allow Alter") from error
            raise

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
