"""Every use of a private part of Faust or aiokafka. Their versions are bounded for these."""

import asyncio
from collections.abc import Collection, Mapping
from typing import Any, cast

import faust
from aiokafka import TopicPartition
from aiokafka.structs import OffsetAndMetadata
from faust.transport.drivers.aiokafka import credentials_to_aiokafka_auth, server_list

_DEFAULT_PORT = 9092


def client_options(app: faust.App) -> dict[str, Any]:
    """Give aiokafka the app's brokers and credentials."""
    conf: Any = app.conf
    return {
        "bootstrap_servers": server_list(conf.broker, _DEFAULT_PORT),
        "client_id": conf.broker_client_id,
        "request_timeout_ms": int(conf.broker_request_timeout * 1000),
        **credentials_to_aiokafka_auth(conf.broker_credentials, conf.ssl_context),
    }


def exempt_from_recovery(app: faust.App, changelog: str) -> None:
    """Have Faust assign a table's changelog, but neither read it nor give it standbys.

    Its recovery cannot start with a claim, reports success when a rebalance interrupts it, and
    would keep a second copy of all state.
    """
    tables: Any = app.tables
    del tables._changelogs[changelog]


class Group:
    """The app's membership of its consumer group, which lives in Faust's consumer thread."""

    def __init__(self, app: faust.App, changelogs: Collection[str]) -> None:
        self._app = cast(Any, app)
        self._thread = self._app.consumer._thread
        verify = self._app.consumer.verify_event_path
        # Faust would call a partition that it never fetches stuck.
        self._app.consumer.verify_event_path = lambda now, tp: (
            None if tp.topic in changelogs else verify(now, tp)
        )

    def is_read_by_app(self, topic: str) -> bool:
        """Whether one of the app's own agents reads a topic, and so commits its offsets."""
        return bool(self._app.topics.acks_enabled_for(topic))

    async def stop_fetching(self, topic: str, partitions: Collection[int]) -> None:
        """Keep Faust's consumer off assigned partitions until the next rebalance."""
        assigned = [TopicPartition(topic, partition) for partition in partitions]
        await self._thread.call_thread(self._thread._consumer.pause, *assigned)

    def notice_new_partitions(self) -> None:
        """Rebalance now if a changelog has grown, instead of when the metadata next expires."""
        client = self._thread._consumer._client
        self._thread.thread_loop.call_soon_threadsafe(client.force_metadata_update)

    async def commit(self, offsets: Mapping[tuple[str, int], tuple[int, str]]) -> None:
        """Commit offsets with their notes, whether or not their topics are subscribed to."""
        consumer = self._thread._consumer
        entries = {
            TopicPartition(*key): OffsetAndMetadata(*entry) for key, entry in offsets.items()
        }
        assignment = consumer._subscription.subscription.assignment
        await self._call(consumer._coordinator.commit_offsets, assignment, entries)

    async def notes(self, topic: str, partitions: int) -> dict[int, str]:
        """Read the notes that were committed with a topic's offsets."""
        wanted = [TopicPartition(topic, partition) for partition in range(partitions)]
        coordinator = self._thread._consumer._coordinator
        committed = await self._call(coordinator.fetch_committed_offsets, wanted)
        return {key.partition: entry.metadata for key, entry in committed.items()}

    async def _call(self, method: Any, *arguments: Any) -> Any:
        # Faust's own way into the thread has two lanes, and these calls can wait for long.
        future = asyncio.run_coroutine_threadsafe(method(*arguments), self._thread.thread_loop)
        return await asyncio.wrap_future(future)
