"""Every use of a private part of Faust or aiokafka. Their versions are bounded for these."""

import asyncio
import struct
from collections.abc import Collection, Iterator, Mapping
from typing import Any, cast

import faust
from aiokafka import TopicPartition
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.structs import OffsetAndMetadata
from faust.transport.drivers.aiokafka import credentials_to_aiokafka_auth, server_list
from mode.utils.queues import FlowControlEvent, ThrowableQueue

_DEFAULT_PORT = 9092
_BATCH_START = struct.Struct(">qi")  # its first offset, and the length of the rest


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


class OpenChannel(faust.Channel[Any]):
    """Faust empties its own queues at a rebalance, which would leave a reader waiting."""

    @property
    def queue(self) -> ThrowableQueue[Any]:
        if self._queue is None:
            always_open = FlowControlEvent(initially_suspended=False)
            self._queue = ThrowableQueue(flow_control=always_open, maxsize=self.maxsize or 0)
        return self._queue


def lenient_batches(data: bytes) -> Iterator[Any]:
    """Split a fetch into slow record batches that take header names which are not UTF-8."""
    start = 0
    while start + _BATCH_START.size <= len(data):
        end = start + _BATCH_START.size + _BATCH_START.unpack_from(data, start)[1]
        if end <= len(data):
            yield _LenientBatch(data[start:end])
        start = end


class _LenientBytes(bytearray):
    def __getitem__(self, place: Any) -> Any:
        found = super().__getitem__(place)
        return _LenientBytes(found) if isinstance(place, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _LenientBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    def __iter__(self) -> Any:
        super().__iter__()
        self._buffer: bytearray = _LenientBytes(self._buffer)
        return self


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
        if (consumer := self._thread._consumer) is not None:  # else it is yet to join
            self._thread.thread_loop.call_soon_threadsafe(consumer._client.force_metadata_update)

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
        return {key: note for key, (_, note) in (await self.committed(topic, partitions)).items()}

    async def committed(self, topic: str, partitions: int) -> dict[int, tuple[int, str]]:
        """Read a topic's committed offsets, with their notes."""
        wanted = [TopicPartition(topic, partition) for partition in range(partitions)]
        coordinator = self._thread._consumer._coordinator
        committed = await self._call(coordinator.fetch_committed_offsets, wanted)
        return {key.partition: (entry.offset, entry.metadata) for key, entry in committed.items()}

    async def _call(self, method: Any, *arguments: Any) -> Any:
        # Faust's own way into the thread has two lanes, and these calls can wait for long.
        future = asyncio.run_coroutine_threadsafe(method(*arguments), self._thread.thread_loop)
        return await asyncio.wrap_future(future)
